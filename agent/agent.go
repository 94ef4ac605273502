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
	"time"

	"github.com/belay-go/belay/agent/internal/role"
	"github.com/belay-go/belay/agent/internal/turn"
	"github.com/belay-go/belay/internal/declared"
	"github.com/belay-go/belay/internal/gate"
	"github.com/belay-go/belay/internal/inbox"
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/secret"
	"github.com/belay-go/belay/tool"
)

// An Agent runs sessions. It is safe for concurrent use.
type Agent struct {
	cfg     *Config // with its defaults filled in; a pointer, so that fmt does not print it
	team    *role.Team
	inbox   Inbox // nil if the store is none
	watcher *inbox.Watcher

	// The middleware. Each is nil if nothing wraps it.
	runHandler   RunHandler
	modelHandler llm.Handler
	toolHandler  tool.Handler
}

// New checks and copies cfg. It does no I/O.
func New(cfg Config) (*Agent, error) {
	if err := cfg.check(); err != nil {
		return nil, err
	}
	a := &Agent{cfg: cfg.withDefaults()}
	var err error
	a.team, err = a.cfg.newTeam()
	if err != nil {
		return nil, err
	}
	a.inbox, _ = a.cfg.Store.(Inbox)
	a.watcher = inbox.NewWatcher(a.inbox)
	for _, m := range slices.Backward(cfg.Middleware) {
		a.runHandler = wrap(m.WrapRun, a.runHandler, a.runSession)
		a.modelHandler = wrap(m.WrapModel, a.modelHandler, turn.Generate)
		a.toolHandler = wrap(m.WrapTool, a.toolHandler, gate.Send)
	}
	agents.Add(a)
	return a, nil
}

// wrap puts wrapper, if there is one, around next, or around innermost if next is nil.
func wrap[H ~func(context.Context, In) (Out, error), In, Out any](wrapper func(H) H, next, innermost H) H {
	switch {
	case wrapper == nil:
		return next
	case next == nil:
		return wrapper(innermost)
	}
	return wrapper(next)
}

// Store returns where the agent keeps its sessions.
func (a *Agent) Store() Store { return a.cfg.Store }

// Run runs the session until it has an answer, needs a person, or cannot go on.
// It always returns the result so far. A pause is no error: the result then has
// [StatusPaused] and lists what is pending.
func (a *Agent) Run(ctx context.Context, in Input) (*Result, error) {
	return a.start(ctx, in, &runOptions{})
}

// Stream is Run with its events as they happen. The last pair has [EventDone]
// and the run's error. Leaving the loop early cancels the run.
func (a *Agent) Stream(ctx context.Context, in Input) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		stream := &eventStream{events: make(chan Event), closed: make(chan struct{})}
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
			res, _ = a.start(ctx, in, &runOptions{events: stream})
		}()
		defer func() {
			cancel()
			close(stream.closed)
			<-done
			if crash != "" {
				panic(crash) // in the caller's goroutine, as from Run, so that it can be recovered
			}
		}()
		seq := 0
		stamp := func(ev Event) Event {
			seq++
			ev.Seq = seq
			ev.Time = time.Now().UTC()
			return ev
		}
		for {
			select {
			case ev := <-stream.events:
				if ev.Kind != "" && !yield(stamp(ev), nil) {
					return
				}
			case <-done:
				if res != nil {
					yield(stamp(Event{Kind: EventDone, Result: res}), res.Err)
				}
				return
			}
		}
	}
}

// runOptions is what a run needs beside its input. It travels in the context,
// so that middleware which makes a new input cannot lose it.
type runOptions struct {
	events    *eventStream
	decode    func(answer []byte) error // checks a typed answer, beyond its schema
	outer     *loop                     // in one of whose tools this one runs
	masker    *secret.Masker
	submitted *submission // what the input was given of earlier calls of Submit
	steering  *steering   // set if the input is only to be queued
}

type runOptionsKey struct{}

// start takes the input through the middleware to [Agent.runSession].
func (a *Agent) start(ctx context.Context, in Input, opts *runOptions) (*Result, error) {
	if scope := ScopeOf(ctx); scope != nil && scope.inTool {
		opts.outer = scope.loop
	}
	opts.masker = newMasker(ctx) // models and tool sets add to it as they are used
	opts.masker.Include(a.team.Masker)
	declared.AddHolders(opts.masker, in.Tools)
	ctx = secret.NewContext(ctx, opts.masker)
	ctx = context.WithValue(ctx, runOptionsKey{}, opts)

	var res *Result
	err := in.assignSession()
	switch {
	case err != nil:
	case a.runHandler == nil:
		res, err = a.runSession(ctx, in)
	case opts.steering != nil:
		res, err = a.runHandler(ctx, in)
	default:
		res, err = a.runWrapped(ctx, in, opts)
	}
	if res == nil {
		res = a.newResult(in.Session)
	}
	if err != nil {
		res.Status = statusOf(ctx, err)
	}
	res.Err = opts.masker.Error(err)
	return res, res.Err
}
