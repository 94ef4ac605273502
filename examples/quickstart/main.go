// Quickstart answers a question with the tools of a public MCP server.
// It needs ANTHROPIC_API_KEY.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/mcphub"
	"github.com/belay-go/belay/provider"
	"github.com/belay-go/belay/tool"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	hub, err := mcphub.New(mcphub.Config{Servers: []mcphub.Server{
		{Name: "wiki", URL: "https://mcp.deepwiki.com/mcp", Approval: tool.Approve},
	}})
	if err != nil {
		return err
	}
	defer hub.Close()
	model, err := provider.New("claude-sonnet-5-5", provider.Config{})
	if err != nil {
		return err
	}
	a, err := agent.New(agent.Config{Model: model, Tools: []tool.Set{hub}})
	if err != nil {
		return err
	}
	res, err := a.Run(ctx, agent.Prompt("Which transports does MCP define?"))
	fmt.Println(res.Output, res.ToolsUsed, res.Cost)
	return err
}
