// Worker runs sessions with one model and one MCP server, whose calls need approval.
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/mcphub"
	"github.com/belay-go/belay/provider"
	"github.com/belay-go/belay/temporal"
	"github.com/belay-go/belay/temporal/example/internal/backend"
	"github.com/belay-go/belay/tool"
)

func main() {
	modelID := flag.String("model", "claude-sonnet-5-5", "the model")
	baseURL := flag.String("base-url", "", "replaces the provider's address")
	serverURL := flag.String("server", "", "the URL of an MCP server")
	flag.Parse()
	if *serverURL == "" {
		log.Fatal("name an MCP server with -server URL")
	}
	if err := run(*modelID, *baseURL, *serverURL); err != nil {
		log.Fatal(err)
	}
}

func run(modelID, baseURL, serverURL string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	model, err := provider.New(modelID, provider.Config{BaseURL: baseURL})
	if err != nil {
		return err
	}
	hub, err := mcphub.New(mcphub.Config{Servers: []mcphub.Server{{Name: "work", URL: serverURL, Approval: tool.Ask}}})
	if err != nil {
		return err
	}
	defer hub.Close()
	store, engine, err := backend.Connect(ctx)
	if err != nil {
		return err
	}

	return temporal.RunWorker(ctx, temporal.WorkerConfig{
		Temporal: engine,
		Store:    store,
		Setup: func(ctx context.Context, session *agent.Session) (temporal.Setup, error) {
			// A service would add the servers of session.Owner here.
			return temporal.Setup{Agent: agent.Config{Model: model, Tools: []tool.Set{hub}}}, nil
		},
	})
}
