package agent

import (
	"context"
	"sync/atomic"

	"github.com/belay-go/belay/agent/internal/budget"
	"github.com/belay-go/belay/agent/internal/catalog"
	"github.com/belay-go/belay/agent/internal/summary"
	"github.com/belay-go/belay/internal/journal"
	"github.com/belay-go/belay/internal/pieces"
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/tool"
)

// A loop drives one thread of a run.
type loop struct {
	run    *run
	role   *role
	thread *journal.Thread
	budget *budget.Budget
	sets   []tool.Set
	window summary.Window

	modelIndex int // of role.model in role.models

	lists    []*tool.List
	offered  *catalog.Catalog
	recorded *catalog.Catalog // the one that the journal has
	memo     llm.Memo

	// Of the request in flight: its text so far, and whether middleware has let it go out.
	streamed     pieces.Text
	reachedModel atomic.Bool

	// The latest piece that was streamed, and how many blocks have been.
	lastDelta llm.Delta
	blocks    int

	cutOff  error // why the latest turn of this run may have been cut off
	repairs int
	passed  map[*journal.Decision]bool // by the input check
}

func (r *run) newLoop(role *role, t *journal.Thread) *loop {
	return &loop{
		run:    r,
		role:   role,
		thread: t,
		budget: r.budget,
		passed: map[*journal.Decision]bool{},
		sets:   role.sets(r.tools),
		window: role.window,
	}
}

// drive performs the steps that the thread's state says are due, until it has
// an answer. It returns ErrPaused when only a person can move the thread on.
func (l *loop) drive(ctx context.Context) error {
	if _, ok := l.role.model.(llm.Discoverer); ok {
		l.useModel(ctx, l.role.model)
	}
	for {
		if err := l.readInbox(ctx); err != nil {
			return err
		}
		step := l.thread.Next()
		if err := l.run.halted(ctx); err != nil && step != journal.StepAnswer {
			return err
		}
		if err := l.compact(ctx); err != nil {
			return err
		}
		var done bool
		var err error
		switch step {
		case journal.StepModel:
			err = l.takeTurn(ctx)
		case journal.StepCalls:
			err = l.settleCalls(ctx)
		case journal.StepAnswer:
			done, err = l.checkAnswer(ctx)
		case journal.StepCutOff:
			err = l.askForWholeAnswer(ctx)
		case journal.StepRefused:
			err = refusal(l.thread.Detail)
		}
		if done || err != nil {
			return err
		}
	}
}

// askForWholeAnswer ends the run in which an answer was cut off. The next run asks for it again.
func (l *loop) askForWholeAnswer(ctx context.Context) error {
	if l.cutOff != nil {
		return l.cutOff
	}
	return l.followUp(ctx, "Your answer was cut off. Give it again, whole.", false)
}

// followUp adds the loop's own words to the conversation.
func (l *loop) followUp(ctx context.Context, text string, final bool) error {
	return l.record(ctx, &journal.Entry{Kind: journal.KindFollowUp, Message: llm.TextMessage(llm.RoleUser, text), Final: final})
}

func (l *loop) record(ctx context.Context, e *journal.Entry) error {
	e.Thread = l.thread.ID
	return l.run.ledger.Append(ctx, e)
}

func (l *loop) emit(ev Event) { l.run.report.emit(l.thread, ev) }

func (l *loop) warn(warnings ...string) { l.run.report.warn(l.thread, warnings...) }
