package agent

import (
	"context"

	"github.com/belay-go/belay/agent/internal/budget"
	"github.com/belay-go/belay/agent/internal/role"
	"github.com/belay-go/belay/agent/internal/turn"
	"github.com/belay-go/belay/internal/journal"
)

// A loop drives one thread of a run.
type loop struct {
	run    *run
	thread *journal.Thread
	budget *budget.Budget
	turns  *turn.Taker

	repairs int
	passed  map[*journal.Decision]bool // by the input check
}

func (r *run) newLoop(role *role.Role, t *journal.Thread, b *budget.Budget) *loop {
	l := &loop{run: r, thread: t, budget: b, passed: map[*journal.Decision]bool{}}
	l.turns = turn.NewTaker(&r.turns, role, t, b, func(ctx context.Context) context.Context { return l.withScope(ctx, false) })
	return l
}

// drive performs the steps that the thread's state says are due, until it has
// an answer. It returns ErrPaused when only a person can move the thread on.
func (l *loop) drive(ctx context.Context) error {
	l.turns.Discover(ctx)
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
			err = l.turns.Take(ctx)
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
	if err := l.turns.CutOff(); err != nil {
		return err
	}
	return l.turns.FollowUp(ctx, "Your answer was cut off. Give it again, whole.", false)
}

// compact applies [Input.Compact], once no call is open.
func (l *loop) compact(ctx context.Context) error {
	if l.thread.ID != 0 || !l.run.compact || l.thread.Next() == journal.StepCalls {
		return nil
	}
	l.run.compact = false
	return l.turns.Compact(ctx)
}

func (l *loop) emit(ev Event) { l.run.report.emit(l.thread, ev) }

func (l *loop) warn(warnings ...string) { l.run.report.Warned(l.thread, warnings...) }
