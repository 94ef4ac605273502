package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/belay-go/belay/internal/inbox"
	"github.com/belay-go/belay/internal/journal"
	"github.com/belay-go/belay/internal/ledger"
	"github.com/belay-go/belay/internal/stored"
	"github.com/belay-go/belay/secret"
	"github.com/belay-go/belay/tool"
)

// ErrWaiting says that only a person can move a call on.
var ErrWaiting = errors.New("the run is waiting for a decision")

// Run starts the attempts in order, so many at a time, and records what came of
// each. A call that the run's end kept from starting stays due.
func (g *Gate) Run(ctx context.Context, attempts ...*Attempt) error {
	if len(attempts) == 1 {
		return g.runOne(ctx, attempts[0])
	}
	var running sync.WaitGroup
	places := make(chan struct{}, g.cfg.MaxParallel) // also bounds the resumable calls, which take no slot
	errs := make([]error, len(attempts))
	for i, a := range attempts {
		if a.Alone() {
			running.Wait()
			errs[i] = g.runOne(ctx, a)
			continue
		}
		places <- struct{}{}
		running.Go(func() {
			defer func() { <-places }()
			errs[i] = g.runOne(ctx, a)
		})
	}
	running.Wait()
	return cmp.Or(errs...)
}

func (g *Gate) runOne(ctx context.Context, a *Attempt) error {
	if !a.tool.Binding.Resumable {
		select {
		case g.slots <- struct{}{}:
			defer func() { <-g.slots }()
		case <-ctx.Done():
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if g.cfg.Inbox.Stopped() {
		return inbox.ErrStopped
	}
	res, err := a.invoke(ctx)
	return a.conclude(ctx, res, err)
}

// conclude records what came of the attempt.
func (a *Attempt) conclude(ctx context.Context, res *tool.Result, err error) error {
	p := a.close()
	pause, pausing := errors.AsType[*tool.Pause](err)
	switch {
	case errors.Is(p.halt, ErrWaiting):
		return nil
	case p.halt != nil:
		return p.halt
	case p.verdict != nil:
		return a.recordVerdict(ctx, p.verdict)
	case p.unsent != nil && err != nil && (a.worthKeeping() || ctx.Err() != nil):
		return a.recordUnsent(ctx, p.unsent)
	case pausing && (p.paused || !p.sent) && !a.tool.Binding.Resumable && isUsable(pause):
		return a.recordPause(ctx, pause)
	case err != nil && ctx.Err() != nil && !p.sent:
		return ctx.Err()
	}

	outcome := journal.OutcomeOK
	switch {
	case !p.sent || p.unsent != nil:
		outcome = journal.OutcomeNotRun
	case err != nil && ctx.Err() != nil:
		outcome = journal.OutcomeUnknown
		err = fmt.Errorf("The call was interrupted; %w.", tool.ErrUnknownOutcome) //nolint:staticcheck // a sentence for the model
	case errors.Is(err, tool.ErrUnknownOutcome):
		outcome = journal.OutcomeUnknown
		a.gate.cfg.Observer.Warn(a.call, fmt.Sprintf("a call of %s was never answered, and may or may not have taken effect", a.tool.Binding.Name))
	case err != nil || res != nil && res.IsError:
		outcome = journal.OutcomeError
	}
	a.reply.Cause = err
	if err != nil {
		res = journal.Failure(a.gate.cfg.Masker.Text(err.Error()))
		res.Masked = strings.Contains(res.Text(), secret.Redacted)
	} else if a.gate.cfg.Handler != nil {
		res = maskResult(a.gate.cfg.Masker, res) // middleware may have added to it
	}
	return a.recordResult(ctx, res, outcome, p)
}

// recordUnsent makes the call due again.
func (a *Attempt) recordUnsent(ctx context.Context, why error) error {
	entry := a.call.Entry(journal.KindUnsent)
	entry.Text = stored.Text(why.Error())
	if err := a.gate.cfg.Ledger.Append(ctx, entry); err != nil {
		return err
	}
	return &DueError{name: a.call.Binding.Name, cause: why}
}

func (a *Attempt) recordPause(ctx context.Context, pause *tool.Pause) error {
	ask := a.call.Entry(journal.KindAsk)
	ask.Pause = maskPause(a.gate.cfg.Masker, pause)
	return a.gate.cfg.Ledger.Append(ctx, ask)
}

// isUsable reports whether a tool's pause can be stored and shown. Only the gate asks for approval.
func isUsable(p *tool.Pause) bool {
	switch p.Kind {
	case tool.PauseQuestion, tool.PauseInput, tool.PauseLogin:
		return stored.CheckJSON(p.Schema) == nil && stored.CheckJSON(p.State) == nil
	}
	return false
}

// recordResult labels and records what a tool or its middleware returned.
func (a *Attempt) recordResult(ctx context.Context, res *tool.Result, outcome journal.Outcome, p progress) error {
	a.reply.Result = res
	labels := &a.tool.Spec.Labels
	entry := a.call.ResultEntry(res, outcome)
	entry.Labels = &journal.Labels{Trusted: labels.IsTrusted(), Private: labels.IsPrivate(), Derived: labels.Derived}
	entry.Masked = res.Masked || p.masked
	if entry.Masked {
		a.gate.cfg.Observer.Warn(a.call, fmt.Sprintf("a credential was masked in a result of %s", a.tool.Binding.Name))
	}
	if p.sent && !res.IsError {
		for _, name := range res.References {
			if found := a.offer.Tools.Resolve(name); found != nil && found.Deferred {
				entry.Result.References = append(entry.Result.References, found.Binding.Name)
				entry.Size += found.Size()
			}
		}
	}
	return a.record(ctx, entry)
}

// record stores the call's one result, in the form that its caller takes.
func (a *Attempt) record(ctx context.Context, entry *journal.Entry) error {
	res := &tool.Result{Content: entry.Result.Content, Structured: entry.Structured, IsError: entry.Result.IsError}
	sent := a.progress.sent
	if a.offer.Client {
		if err := a.replyToClient(ctx, entry); err != nil {
			return err
		}
		if a.canLose(entry) {
			ctx = ledger.WithoutSync(ctx)
		}
	} else if a.offer.Cap != nil && !a.call.Hosted {
		content, err := a.limit(ctx, render(res, a.editNote()))
		if err != nil {
			return err
		}
		res = &tool.Result{Content: content, IsError: res.IsError}
		entry.Result.Content = content
		entry.Structured = nil
	}
	if err := a.gate.cfg.Ledger.Append(ctx, entry); err != nil {
		return err
	}
	a.gate.cfg.Observer.Answered(a.call, res, sent)
	return nil
}

// editNote tells the model that the call did not run as it wrote it.
func (a *Attempt) editNote() string {
	if !a.call.Edited || !a.progress.sent {
		return ""
	}
	return fmt.Sprintf("[The user changed the arguments to %s]", a.call.Arguments)
}
