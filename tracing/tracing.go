// Package tracing reports runs, model requests and tool calls to OpenTelemetry,
// following version 1.41 of the GenAI and MCP semantic conventions.
package tracing

import (
	"cmp"
	"errors"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/belay-go/belay/agent"
)

const scopeName = "github.com/belay-go/belay/tracing"

// The attributes that the conventions have no name for.
const (
	statusKey = attribute.Key("belay.run.status")
	costKey   = attribute.Key("belay.cost.usd")
	serverKey = attribute.Key("belay.server.name")
	pauseKey  = attribute.Key("belay.pause.kind")
)

// Config adjusts [New]. The zero Config uses the global providers.
type Config struct {
	Name string // the agent's; the default is "belay"

	TracerProvider trace.TracerProvider
	MeterProvider  metric.MeterProvider

	// Propagator writes context into the _meta of MCP calls. The default is W3C
	// trace context alone, so that baggage reaches no server unless you say so.
	Propagator propagation.TextMapPropagator

	// Content also records instructions, messages, arguments, results and the
	// text of errors. They may be large and private.
	Content bool
}

type observer struct {
	Config
	tracer trace.Tracer

	duration    metric.Float64Histogram
	mcpDuration metric.Float64Histogram
	tokens      metric.Int64Histogram
	cost        metric.Float64Counter
}

// New returns the middleware. List it first, so that its spans cover the others.
// It fails only if the meter provider refuses an instrument.
func New(cfg Config) (agent.Middleware, error) {
	cfg.Name = cmp.Or(cfg.Name, "belay")
	if cfg.TracerProvider == nil {
		cfg.TracerProvider = otel.GetTracerProvider()
	}
	if cfg.MeterProvider == nil {
		cfg.MeterProvider = otel.GetMeterProvider()
	}
	if cfg.Propagator == nil {
		cfg.Propagator = propagation.TraceContext{}
	}
	o := &observer{Config: cfg, tracer: cfg.TracerProvider.Tracer(scopeName, trace.WithSchemaURL(semconv.SchemaURL))}

	meter := cfg.MeterProvider.Meter(scopeName, metric.WithSchemaURL(semconv.SchemaURL))
	var errs [4]error
	o.duration, errs[0] = meter.Float64Histogram("gen_ai.client.operation.duration", metric.WithUnit("s"),
		metric.WithDescription("Time taken by a run, a model request or a tool call."), buckets(0.01, 2, 17))
	o.mcpDuration, errs[1] = meter.Float64Histogram("mcp.client.operation.duration", metric.WithUnit("s"),
		metric.WithDescription("Time taken by a call to an MCP server."),
		metric.WithExplicitBucketBoundaries(0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300))
	o.tokens, errs[2] = meter.Int64Histogram("gen_ai.client.token.usage", metric.WithUnit("{token}"),
		metric.WithDescription("Tokens of one model request."), buckets(1, 4, 14))
	o.cost, errs[3] = meter.Float64Counter("belay.cost", metric.WithUnit("{USD}"),
		metric.WithDescription("Cost of the model requests whose price is known."))
	if err := errors.Join(errs[:]...); err != nil {
		return agent.Middleware{}, err
	}
	return agent.Middleware{WrapRun: o.wrapRun, WrapModel: o.wrapModel, WrapTool: o.wrapTool}, nil
}

func buckets(first, factor float64, count int) metric.HistogramOption {
	bounds := make([]float64, count)
	for i := range bounds {
		bounds[i] = first
		first *= factor
	}
	return metric.WithExplicitBucketBoundaries(bounds...)
}
