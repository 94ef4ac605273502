// Package mcpserver is the MCP server that the benchmark calls.
package mcpserver

import (
	"context"
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/belay-go/belay/bench/internal/workload"
)

// Tool is the server's one tool.
const Tool = "read_text_file"

// New returns a server whose tool gives size bytes of text.
func New(size int) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "bench", Version: "1"}, nil)
	text := workload.Result(size)
	server.AddTool(&mcp.Tool{Name: Tool, InputSchema: json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"}}}`)},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil
		})
	return server
}
