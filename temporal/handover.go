package temporal

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/tool"
)

var errHandover = errors.New("the worker is handing the session over")

// A handover ends a run between steps. Once it has begun, new calls and model
// requests are held back, and the run is interrupted when nothing else is in
// flight. What was held back stays due for the next worker.
type handover struct {
	interrupt context.CancelCauseFunc

	mu       sync.Mutex
	begun    bool
	holding  bool
	inFlight int
}

func (h *handover) begin() { h.update(func() { h.begun = true }) }

func (h *handover) update(change func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if change(); h.holding && h.inFlight == 0 {
		h.interrupt(errHandover)
	}
}

// around returns the middleware with the handover's own outermost.
func (h *handover) around(inner []agent.Middleware) []agent.Middleware {
	delegates := slices.ContainsFunc(inner, func(m agent.Middleware) bool { return len(m.Subagents) > 0 })
	return append([]agent.Middleware{{
		WrapModel: func(next llm.Handler) llm.Handler {
			return func(ctx context.Context, req *llm.Request) (*llm.Response, error) { return admit(ctx, h, next, req) }
		},
		WrapTool: func(next tool.Handler) tool.Handler {
			return func(ctx context.Context, call *tool.Call) (*tool.Result, error) {
				if delegates && call.Name == "task" {
					return next(ctx, call) // only waits for a sub-agent, whose own steps come through here
				}
				return admit(ctx, h, next, call)
			}
		},
	}}, inner...)
}

func admit[In, Out any](ctx context.Context, h *handover, next func(context.Context, In) (*Out, error), in In) (*Out, error) {
	var held bool
	h.update(func() {
		if held = h.begun; held {
			h.holding = true
		} else {
			h.inFlight++
		}
	})
	if held {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	defer h.update(func() { h.inFlight-- })
	return next(ctx, in)
}
