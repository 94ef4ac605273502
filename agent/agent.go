// Package agent runs a model with tools: it asks the model, gates and performs
// the calls, and goes on until there is an answer, a limit is reached or a
// person is needed. Every step is recorded in the session's journal first, so a
// run can stop anywhere and continue in another process.
package agent

import (
	"context"
	"fmt"
	"iter"
	"runtime/debug"
	"slices"

	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/tool"
)

// An Agent runs sessions. It is safe for concurrent use.
type Agent struct {
	cfg       *Config // with its defaults filled in; a pointer, so that fmt does not print it
	main      *role
	subagents []*role
	warnings  []string // that hold for every run
	masks     masks

	handle   RunHandler
	generate llm.Handler
	call     tool.Handler
}

// New checks and copies cfg. It does no I/O.
func New(cfg Config) (*Agent, error) {
	if err := cfg.check(); err != nil {
		return nil, err
	}
	a := &Agent{cfg: cfg.withDefaults(), masks: masksOf(&cfg)}
	a.handle, a.generate, a.call = a.runSession, generate, send
	for _, m := range slices.Backward(cfg.Middleware) {
		a.cfg.Summarize = a.cfg.Summarize || m.Summarize
		a.handle, a.generate, a.call = wrap(m.WrapRun, a.handle), wrap(m.WrapModel, a.generate), wrap(m.WrapTool, a.call)
	}
	if cfg.MaxCost > 0 && len(cfg.Hosted) > 0 {
		a.warnings = append(a.warnings, "with servers that the provider connects to, the cost limit is checked only between requests, and one request can pass it")
	}
	if err := a.addRoles(); err != nil {
		return nil, err
	}
	return a, nil
}

func wrap[H any](wrapper func(H) H, next H) H {
	if wrapper == nil {
		return next
	}
	return wrapper(next)
}

// Store returns where the agent keeps its sessions.
func (a *Agent) Store() Store { return a.cfg.Store }

// Run runs the session until it has an answer, needs a person, or cannot go on.
// It always returns the result so far. A pause is no error: the result then has
// [StatusPaused] and lists what is pending.
func (a *Agent) Run(ctx context.Context, in Input) (*Result, error) {
	return a.start(ctx, in, nil)
}

// Stream is Run with its events as they happen. The last pair has [EventDone]
// and the run's error. Leaving the loop early cancels the run.
func (a *Agent) Stream(ctx context.Context, in Input) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		out := &outlet{events: make(chan Event), closed: make(chan struct{})}
		done := make(chan struct{})
		var res *Result
		var crash string
		go func() {
			defer close(done)
			defer func() {
				if v := recover(); v != nil {
					crash = fmt.Sprintf("%v\n\n%s", v, debug.Stack())
				}
			}()
			res, _ = a.start(ctx, in, out)
		}()
		defer func() {
			cancel()
			close(out.closed)
			if <-done; crash != "" {
				panic(crash) // in the caller's goroutine, as from Run, so that it can be recovered
			}
		}()
		for {
			select {
			case ev := <-out.events:
				if ev.Kind != "" && !yield(ev, nil) {
					return
				}
			case <-done:
				if res != nil {
					yield(Event{Kind: EventDone, Result: res}, res.Err)
				}
				return
			}
		}
	}
}

func (a *Agent) start(ctx context.Context, in Input, out *outlet) (*Result, error) {
	var res *Result
	err := in.name()
	if err == nil {
		res, err = a.handle(context.WithValue(ctx, outletKey{}, out), in)
	}
	if res == nil {
		res = a.newResult(in.Session)
	}
	if res.Err = err; err != nil {
		res.Status = statusOf(ctx, err)
	}
	return res, err
}
