package gate

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/belay-go/belay/internal/journal"
	"github.com/belay-go/belay/internal/ledger"
	"github.com/belay-go/belay/internal/stored"
	"github.com/belay-go/belay/internal/toolset"
	"github.com/belay-go/belay/policy"
	"github.com/belay-go/belay/tool"
)

// cancelGrace is how long a cancelled run waits for a call's real result.
const cancelGrace = 2 * time.Second

// ErrLostContext is the error for middleware that calls the next handler with a context of its own.
var ErrLostContext = errors.New("middleware must pass on its context, or one derived from it")

// An Attempt takes one call from the gate to its tool, at most once.
type Attempt struct {
	gate  *Gate
	call  *journal.Call
	offer *Offer
	tool  *toolset.Tool // nil if it is not offered

	runDone <-chan struct{} // of the context before any middleware

	reply Reply // for a client

	mu       sync.Mutex
	closed   bool // its outcome is being recorded, so nothing more may happen
	progress progress
}

// progress is how far an attempt came, as [Send] saw it. Middleware cannot change it.
type progress struct {
	sent    bool             // its start is in the journal
	paused  bool             // by the tool itself, so it may be called again
	unsent  error            // the tool's set says that it never reached the tool
	masked  bool             // a credential was taken out of what came back
	verdict *journal.Verdict // stopped it just before its start
	halt    error            // leaves the call unanswered
}

type attemptKey struct{}

// FromContext returns the attempt that a tool or middleware is serving, or nil.
func FromContext(ctx context.Context) *Attempt {
	a, _ := ctx.Value(attemptKey{}).(*Attempt)
	return a
}

// Call returns the call that is attempted.
func (a *Attempt) Call() *journal.Call { return a.call }

// Gate returns the gate, for a tool that makes calls of its own.
func (a *Attempt) Gate() *Gate { return a.gate }

// Alone reports whether the tool must not run beside others.
func (a *Attempt) Alone() bool { return a.tool.Spec.Alone }

// Interrupted reports whether the run has been told to stop. If a tool's context
// ends without that, it is middleware that has given up on this one call.
func (a *Attempt) Interrupted() bool {
	select {
	case <-a.runDone:
		return true
	default:
		return false
	}
}

// Offer returns what the caller can use.
func (a *Attempt) Offer() *Offer { return a.offer }

// Halt returns the error with which a resumable tool leaves its call
// unanswered, so that a later run takes it up. Unless cause is [ErrWaiting], it
// is also the error of [Gate.Run].
func Halt(cause error) error { return haltError{cause} }

type haltError struct{ error }

func (e haltError) Unwrap() error { return e.error }

// invoke runs the middleware and the tool. It gives up on those that ignore
// their context, so that a deadline holds.
func (a *Attempt) invoke(ctx context.Context) (*tool.Result, error) {
	type outcome struct {
		res *tool.Result
		err error
	}
	handler := a.gate.cfg.Handler
	if handler == nil {
		handler = Send
	}
	a.runDone = ctx.Done()
	call := a.request()
	done := make(chan outcome, 1)
	go func() {
		if a.offer.Client { // an agent may have thousands of calls in flight, on small stacks
			GrowStack()
		}
		o := outcome{err: errors.New("the tool ended without a result")}
		defer func() {
			if v := recover(); v != nil {
				a.gate.cfg.Logger.Error("tool panicked", "tool", a.call.Binding.Name, "stack", string(debug.Stack()))
				o.err = fmt.Errorf("the tool panicked: %v", v)
			}
			done <- o
		}()
		o.res, o.err = handler(context.WithValue(ctx, attemptKey{}, a), call)
	}()

	cancelled := ctx.Done()
	if a.tool.Binding.Resumable {
		cancelled = nil // the calls that it makes have their own grace
	}
	select {
	case o := <-done:
		return o.res, o.err
	case <-cancelled:
	}
	select {
	case o := <-done:
		return o.res, o.err
	case <-time.After(cancelGrace):
		return nil, ctx.Err()
	}
}

// request returns the call as its tool is given it.
func (a *Attempt) request() *tool.Call {
	cfg := &a.gate.cfg
	live := a.tool.Binding
	var owner string
	var created int64 // tells the session from a deleted one with the same id
	cfg.Ledger.Read(func(s *journal.State) {
		owner = s.Owner
		created = s.Created
	})
	key := sha256.Sum256(fmt.Appendf(nil, "%q %d %s", cfg.Ledger.ID(), created, a.call.Key))
	return &tool.Call{
		ID:          a.call.ID,
		Key:         hex.EncodeToString(key[:16]),
		Session:     cfg.Ledger.ID(),
		Owner:       owner,
		Name:        a.call.Binding.Name,
		Server:      live.Server,
		Tool:        live.Tool,
		Fingerprint: live.Fingerprint,
		Arguments:   slices.Clone(a.call.Arguments),
		Answer:      a.call.Answer(),
		Progress: func(p tool.Progress) {
			p.Message = cfg.Masker.Mask(p.Message)
			cfg.Observer.Progressed(a.call, p)
		},
	}
}

// Send is the innermost tool handler. It records the call's start, has its
// tool run it, and masks what comes back.
func Send(ctx context.Context, call *tool.Call) (*tool.Result, error) {
	a := FromContext(ctx)
	if a == nil {
		return nil, ErrLostContext
	}
	if err := a.start(ctx, call); err != nil {
		return nil, err
	}
	a.gate.cfg.Observer.Started(a.call, call.Arguments)

	// Even if middleware gives up on a resumable call, its result must wait for
	// the last entry of the calls that it makes.
	if a.tool.Binding.Resumable {
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.closed {
			return nil, ledger.ErrClosed
		}
		return a.receive(a.tool.Source.Call(ctx, call))
	}
	res, err := a.tool.Source.Call(ctx, call)
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.receive(res, err)
}

// start checks that call is still what the gate let through, asks the policy
// once more, and records the start.
func (a *Attempt) start(ctx context.Context, call *tool.Call) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.progress.sent || a.closed {
		return errors.New("a call is sent only once")
	}
	live := a.tool.Binding
	if call.Name != a.call.Binding.Name || call.Server != live.Server || call.Tool != live.Tool || call.Fingerprint != live.Fingerprint {
		return errors.New("the tool did not run: middleware changed which tool is called")
	}
	entry := a.call.Entry(journal.KindStart)
	if !bytes.Equal(call.Arguments, a.call.Arguments) {
		if err := a.checkChange(call); err != nil {
			return fmt.Errorf("the tool did not run: %w", err)
		}
		entry.Arguments = call.Arguments
	}
	entry.Verdict = a.decide(call.Arguments)
	if !a.permits(entry.Verdict) {
		// A person can be asked only about the arguments that the journal has.
		if entry.Arguments == nil || entry.Verdict.Decision == policy.Deny {
			a.progress.verdict = entry.Verdict
		}
		return errors.New("the tool did not run: " + entry.Verdict.Reason)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := a.gate.cfg.Ledger.Append(ctx, entry); err != nil {
		a.progress.halt = err
		return err
	}
	a.progress.sent = true
	a.progress.verdict = nil
	return nil
}

// checkChange judges arguments that middleware has changed.
func (a *Attempt) checkChange(call *tool.Call) error {
	if a.call.Approved() {
		return errors.New("middleware changed the arguments that a person approved")
	}
	err := stored.CheckJSON(call.Arguments)
	if err == nil {
		err = a.checkArguments(call.Arguments)
	}
	if err != nil {
		return fmt.Errorf("after middleware, %w", err)
	}
	return nil
}

// receive notes what the tool returned, and masks it before any middleware sees it.
func (a *Attempt) receive(res *tool.Result, err error) (*tool.Result, error) {
	masker := a.gate.cfg.Masker
	if err == nil {
		res = maskResult(masker, res)
		a.progress.masked = res.Masked
		return res, nil
	}
	if pause, ok := errors.AsType[*tool.Pause](err); ok {
		a.progress.paused = true
		return nil, maskPause(masker, pause)
	}
	if halt, ok := errors.AsType[haltError](err); ok && a.tool.Binding.Resumable {
		a.progress.halt = halt.error
	}
	err = masker.Error(err)
	// A Go function may pass on the error of a call of its own, after it has had other effects.
	if errors.Is(err, tool.ErrNotSent) && a.tool.Binding.Server != "" {
		a.progress.unsent = err
	}
	return nil, err
}

// close lets nothing more happen, and returns how far the attempt came.
func (a *Attempt) close() progress {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.closed = true
	return a.progress
}
