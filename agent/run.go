package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/belay-go/belay/agent/internal/answer"
	"github.com/belay-go/belay/agent/internal/budget"
	"github.com/belay-go/belay/agent/internal/guardrail"
	"github.com/belay-go/belay/agent/internal/message"
	"github.com/belay-go/belay/agent/internal/turn"
	"github.com/belay-go/belay/internal/gate"
	"github.com/belay-go/belay/internal/inbox"
	"github.com/belay-go/belay/internal/journal"
	"github.com/belay-go/belay/internal/ledger"
	"github.com/belay-go/belay/internal/stored"
	"github.com/belay-go/belay/policy"
	"github.com/belay-go/belay/secret"
)

// A run is one call of Run or Stream. It has a [loop] for the main agent, and
// one for each task of a sub-agent.
type run struct {
	agent  *Agent
	opts   *runOptions
	owner  string
	masker *secret.Masker
	ledger *ledger.Ledger
	gate   *gate.Gate
	budget *budget.Budget
	turns  turn.Config
	report *report
	inbox  *inbox.Reader
	drain  <-chan struct{}

	account    *budget.Account // nil with no [Input.Budget]
	validate   func(context.Context, string) error
	checkInput guardrail.Check
	blocked    error // why the submitted messages were kept out

	compact bool // is still to be done

	asking sync.Mutex   // one question to the approver at a time
	asked  map[int]bool // by id; guarded by asking
	queued map[int]bool // the ids of the items that have waited together; guarded by asking

	announced map[int]bool // the pending items that had their event; guarded by the ledger
}

// runSession is the innermost run handler.
func (a *Agent) runSession(ctx context.Context, in Input) (*Result, error) {
	opts, _ := ctx.Value(runOptionsKey{}).(*runOptions)
	if opts == nil {
		return nil, gate.ErrLostContext
	}
	if opts.submitted != nil {
		opts.submitted.letIn = true
	}
	if err := in.check(); err != nil {
		return nil, err
	}
	settings, err := a.withSettings(&in)
	if err != nil {
		return nil, err
	}
	settings.team.Declare(ctx, opts.masker, in.Tools)
	if opts.steering != nil {
		return a.queue(ctx, in, opts)
	}
	account, err := a.account(&in)
	if err != nil {
		return nil, err
	}
	lease, err := openLease(ctx, a.cfg.Store, in.Session, in.Owner, opts.masker, runStatus)
	if err != nil {
		return nil, err
	}
	defer lease.release()
	if lease.client {
		return nil, fmt.Errorf("%w: %w", ErrInvalidInput, stored.InSession(in.Session, journal.ErrClientSession))
	}
	ctx, cancel := lease.watch(ctx)
	defer cancel(nil)

	reader := a.watcher.Open(lease.ledger, opts.outer.reader())
	defer a.watcher.Close(reader)
	r := settings.newRun(lease.ledger, reader, in, opts)
	r.account = account
	err = r.recordInput(ctx, in)
	if _, unrecorded := errors.AsType[*ledger.WriteError](err); err != nil && !unrecorded {
		return nil, err
	}
	if err == nil && ctx.Err() == nil {
		err = r.takeMessages(ctx)
	}
	if r.blocked != nil && r.keepsSubmitted() { // no other end may follow, since that would let them in
		return nil, cmp.Or(err, r.blocked)
	}
	if status := r.restingStatus(in.IfDue); err == nil && status != "" {
		r.removeStop(ctx)
		res := r.report.close()
		res.Status = status
		r.complete(res)
		return res, nil
	}
	if err == nil {
		err = r.driveMain(ctx, in.Spent)
	}
	if errors.Is(err, ErrStopped) && r.inbox.Stopped() {
		err = r.obeyStop(ctx)
	}
	defer r.removeStop(ctx)
	return r.finish(ctx, err)
}

// restingStatus returns the status of a session in which the run has nothing to do, or "".
func (r *run) restingStatus(ifDue bool) (status Status) {
	r.ledger.Read(func(s *journal.State) {
		switch {
		case len(s.Main.View) == 0: // Steer has started it, and has yet to post the message
			status = StatusReady
		case ifDue && s.End != nil && Status(s.End.Status) != StatusInterrupted:
			status = Status(s.End.Status)
		}
	})
	return status
}

// removeStop tidies up after a stop. One that it misses is stale to the next run.
func (r *run) removeStop(ctx context.Context) {
	var settled bool
	r.ledger.Read(func(s *journal.State) { settled = s.End != nil && Status(s.End.Status) != StatusInterrupted })
	if settled && r.inbox.Stopped() {
		_ = r.inbox.RemoveStop(ctx)
	}
}

func (a *Agent) newRun(l *ledger.Ledger, reader *inbox.Reader, in Input, opts *runOptions) *run {
	r := &run{
		agent:      a,
		opts:       opts,
		owner:      in.Owner,
		masker:     opts.masker,
		ledger:     l,
		report:     newReport(a.newResult(in.Session), opts, a.cfg.Logger),
		validate:   in.Validate,
		checkInput: a.cfg.CheckInput,
		inbox:      reader,
		drain:      in.Drain,
		asked:      map[int]bool{},
		announced:  map[int]bool{},
		compact:    in.Compact,
	}
	r.gate = gate.New(gate.Config{
		Ledger:      l,
		Policy:      a.cfg.Policy,
		PolicyOf:    a.team.PolicyOf,
		Masker:      r.masker,
		Inbox:       reader,
		Observer:    r.report,
		Logger:      a.cfg.Logger,
		Handler:     a.toolHandler,
		MaxParallel: a.cfg.MaxParallelCalls,
	})
	r.turns = turn.Config{
		Ledger:      l,
		Gate:        r.gate,
		Inbox:       reader,
		Masker:      r.masker,
		Logger:      a.cfg.Logger,
		Observer:    r.report,
		Streams:     opts.events != nil,
		Handler:     a.modelHandler,
		CheckOutput: a.cfg.CheckOutput,
		Tools:       slices.Clone(in.Tools),
		ToolChoice:  a.cfg.ToolChoice,
		Summarize:   a.cfg.Summarize,
	}
	return r
}

const maskedInput = "a credential was masked in the input"

// recordInput stores the input, after the bills of the requests that a crash cut short.
func (r *run) recordInput(ctx context.Context, in Input) error {
	if in.speaks() { // it settles the open calls with what people have said about them
		if err := r.checkDecisions(ctx); err != nil {
			return err
		}
	}
	r.account.SettleLost(ctx, r.ledger)
	tainted, _ := r.opts.outer.hasRead()
	var masked bool
	err := r.ledger.Update(ctx, func(s *journal.State) ([]*journal.Entry, error) {
		retraction, err := r.opts.submitted.reconcile(s, &in)
		if err != nil {
			return nil, err
		}
		in.Untrusted = in.Untrusted || tainted // the outer run's model may have written the prompt
		entries, err := in.entries(s)
		if err != nil {
			return nil, err
		}
		submitted, _ := s.Submitted()
		masked = message.MaskEntries(r.masker, entries) || slices.ContainsFunc(submitted, func(e *journal.Entry) bool { return e.Masked })
		if err := r.checkInput.Entries(ctx, entries); err != nil {
			return nil, err
		}
		if retraction == nil {
			retraction = r.checkSubmitted(ctx, s)
		}
		return slices.Concat(budget.LostRequests(s, r.agent.team.PriceOf), retraction, entries), nil
	})
	if masked {
		r.report.Warned(nil, maskedInput)
	}
	return err
}

// reader returns the inbox of l's run, or nil for a nil loop.
func (l *loop) reader() *inbox.Reader {
	if l == nil {
		return nil
	}
	return l.run.inbox
}

// hasRead says what the guard knows of l's session. A nil loop has read nothing.
func (l *loop) hasRead() (tainted, private bool) {
	if l != nil {
		l.run.ledger.Read(func(s *journal.State) {
			tainted = s.History.Tainted()
			private = s.History.Private()
		})
	}
	return tainted, private
}

func (r *run) driveMain(ctx context.Context, spent float64) error {
	var main *journal.Thread
	var dropped []*journal.Call
	var spending journal.Spending
	_, private := r.opts.outer.hasRead()
	r.ledger.Read(func(s *journal.State) {
		main = s.Main
		dropped = s.Dropped
		spending = s.Spent
		s.History.AddUser(r.agent.cfg.Instructions) // they are not stored, and may differ from run to run
		if private {
			s.History.AddResult(policy.Result{Tool: "a tool of the calling agent", Trusted: true, Private: true})
		}
	})
	spending.USD = max(spending.USD, spent)
	var outer *budget.Budget
	if r.opts.outer != nil {
		outer = r.opts.outer.budget
	}
	r.budget = budget.New(r.agent.cfg.MaxTurns, r.agent.cfg.MaxCost, spending, outer)
	r.budget.Account = r.account

	r.report.Warned(nil, r.agent.team.Warnings...)
	if (r.agent.cfg.MaxCost > 0 || r.account != nil) && len(r.agent.cfg.Hosted) > 0 {
		r.report.Warned(nil, "with servers that the provider connects to, the cost limit is checked only between requests, and one request can pass it")
	}
	for _, c := range dropped {
		r.report.Warned(nil, fmt.Sprintf("the approved call of %s was dropped: a new message came before it started", c.Binding.Name))
	}
	return r.newLoop(r.agent.team.Main, main, r.budget).drive(ctx)
}

// finish records how the run ended, and completes its result.
func (r *run) finish(ctx context.Context, err error) (*Result, error) {
	res := r.report.close()
	end := &journal.Entry{Kind: journal.KindEnd, Optional: true}
	switch {
	case err == nil:
		res.Status = StatusDone
	case errors.Is(err, ErrPaused):
		res.Status = StatusPaused
		err = nil
	default:
		if ctx.Err() != nil {
			err = stopped(ctx)
		}
		res.Status = statusOf(ctx, err)
		end.Text = errorText(r.masker, err)
	}
	end.Status = string(res.Status)
	if errors.Is(err, ErrMaxTurns) {
		end.Cause = journal.CauseMaxTurns
	}
	if unrecorded := recordEnd(ctx, r.ledger, end); unrecorded != nil {
		res.Status = StatusFailed
		err = unrecorded
	}
	r.complete(res)
	res.Err = r.masker.Error(err)
	return res, res.Err
}

// complete closes the ledger, and adds to the result what the session holds.
func (r *run) complete(res *Result) {
	whole := r.ledger.Close()
	r.ledger.Read(func(s *journal.State) {
		if whole {
			res.Pending = pendingOf(s)
			res.Due = dueOf(s)
		}
		if res.Status == StatusDone {
			res.Output, res.Data = answer.Of(s.Main)
		}
		res.Messages = s.Main.Conversation()
	})
}

// recordEnd appends end, unless the session already ends so.
func recordEnd(ctx context.Context, l *ledger.Ledger, end *journal.Entry) error {
	return l.Update(ctx, func(s *journal.State) ([]*journal.Entry, error) {
		if last := s.End; last != nil && last.Status == end.Status && last.Text == end.Text && last.Cause == end.Cause {
			return nil, nil
		}
		return []*journal.Entry{end}, nil
	})
}

// stopped returns why ctx ended, as an error that matches both its Err and its cause.
func stopped(ctx context.Context) error {
	cause := context.Cause(ctx)
	if errors.Is(cause, ctx.Err()) || errors.Is(cause, ErrLeaseLost) {
		return cause
	}
	return fmt.Errorf("%w: %w", ctx.Err(), cause)
}
