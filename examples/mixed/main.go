// Mixed gives one agent four kinds of tools: a Go function, a stdio server, a
// server behind OAuth, and a server that the provider connects to.
// It needs ANTHROPIC_API_KEY.
//
//	mixed PROMPT OAUTH_SERVER_URL COMMAND [ARG...]
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"time"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/mcphub"
	"github.com/belay-go/belay/oauth"
	"github.com/belay-go/belay/provider"
	"github.com/belay-go/belay/tool"
)

func main() {
	if len(os.Args) < 4 {
		log.Fatal("usage: mixed PROMPT OAUTH_SERVER_URL COMMAND [ARG...]")
	}
	dir, err := os.UserConfigDir()
	if err != nil {
		log.Fatal(err)
	}
	signIn := oauth.Config{
		Store: oauth.NewKeychainStore(filepath.Join(dir, "mixed")),
		OpenURL: func(_ context.Context, server, url string) error {
			log.Printf("To sign in to %s, open %s", server, url)
			return nil
		},
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	res, err := run(ctx, os.Args[1], os.Args[2], os.Args[3:], signIn, askUser)
	stop()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(res.Output, res.ToolsUsed, res.HostedCalls, res.Cost)
}

func run(ctx context.Context, prompt, url string, command []string, signIn oauth.Config, approver agent.Approver) (*agent.Result, error) {
	auth, err := oauth.New(signIn)
	if err != nil {
		return nil, err
	}
	hub, err := mcphub.New(mcphub.Config{Authorizer: auth, Servers: []mcphub.Server{
		{Name: "local", Command: command[0], Args: command[1:], Approval: tool.AskWrites, Required: true},
		{Name: "remote", URL: url, Required: true}, // its first 401 starts the sign-in
	}})
	if err != nil {
		return nil, err
	}
	defer hub.Close()
	today := tool.Func("today", "Returns today's date.", func(context.Context, struct{}) (string, error) {
		return time.Now().Format(time.DateOnly), nil
	})
	model, err := provider.New("claude-sonnet-5-5", provider.Config{})
	if err != nil {
		return nil, err
	}
	a, err := agent.New(agent.Config{
		Model:           model,
		Tools:           []tool.Set{today, hub},
		Hosted:          []llm.Hosted{{Label: "wiki", URL: "https://mcp.deepwiki.com/mcp"}}, // its calls bypass the approver
		Approver:        approver,
		DefaultApproval: tool.Approve, // for the Go function; servers have their own modes
		MaxCost:         0.50,
	})
	if err != nil {
		return nil, err
	}
	return a.Run(ctx, agent.Prompt(prompt))
}

func askUser(_ context.Context, item agent.Pending) (agent.Decision, error) {
	if item.Kind == tool.PauseApproval {
		fmt.Fprintf(os.Stderr, "Run %s with %q? [y/N] ", item.Name, item.Arguments)
		var answer string
		if _, err := fmt.Scanln(&answer); err == nil && answer == "y" {
			return agent.Decision{Action: agent.Approve}, nil
		}
	}
	return agent.Decision{Action: agent.Reject}, nil
}
