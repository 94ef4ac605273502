// Belay lets any model use any MCP server. Run "belay help" for its commands.
package main
