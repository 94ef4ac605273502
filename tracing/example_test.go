package tracing_test

import (
	"context"
	"fmt"
	"log"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/agenttest"
	"github.com/belay-go/belay/tracing"
)

func Example() {
	exporter := tracetest.NewInMemoryExporter()
	tracers := sdktrace.NewTracerProvider(sdktrace.WithSyncer(exporter))
	model := agenttest.NewModel(agenttest.Say("Hello."))

	traced, err := tracing.New(tracing.Config{Name: "support", TracerProvider: tracers})
	if err != nil {
		log.Fatal(err)
	}
	a, err := agent.New(agent.Config{Model: model, Middleware: []agent.Middleware{traced}})
	if err != nil {
		log.Fatal(err)
	}

	if _, err := a.Run(context.Background(), agent.Prompt("Hello?")); err != nil {
		log.Fatal(err)
	}
	for _, span := range exporter.GetSpans() {
		fmt.Println(span.Name)
	}
	// Output:
	// chat scripted
	// invoke_agent support
}
