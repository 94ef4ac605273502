package agent

import (
	"cmp"
	"context"
	"errors"

	"github.com/belay-go/belay/internal/gate"
	"github.com/belay-go/belay/internal/journal"
)

// settleCalls takes the latest turn's calls one step on: it has the gate check
// them, and then either consults the approver or runs those that may run.
func (l *loop) settleCalls(ctx context.Context) error {
	c, err := l.turns.Catalog(ctx)
	if err != nil {
		return err
	}
	if err := l.run.checkInput.Decisions(ctx, l.run.ledger, l.thread, l.passed); err != nil || len(l.thread.Calls) == 0 {
		return err
	}
	offer := &gate.Offer{Tools: c.Tools, Cap: l.turns.ResultCap()}
	ready, stuck := l.run.gate.CheckAll(ctx, l.thread.Unanswered(), offer)
	if _, due := errors.AsType[*gate.DueError](stuck); stuck != nil && !due {
		return stuck
	}

	l.announcePending()
	asked, err := l.consult(ctx)
	switch {
	case asked || err != nil:
		return err // time has passed, so the gate looks again
	case len(ready) > 0:
		return l.run.gate.Run(l.withScope(ctx, true), ready...)
	case stuck != nil && l.thread.Aside() == nil:
		return stuck
	case len(l.thread.Calls) > 0:
		err := l.replyAside(ctx)
		if errors.Is(err, ErrPaused) {
			return cmp.Or(stuck, err)
		}
		return err
	}
	return nil
}

// announcePending reports each item that waits for a person, once in a run.
func (l *loop) announcePending() {
	r := l.run
	var events []Event
	r.ledger.Read(func(s *journal.State) {
		for _, ask := range s.Pending() {
			if r.announced[ask.ID] {
				continue
			}
			r.announced[ask.ID] = true
			ev := callEvent(EventPending, ask.Call)
			ev.Agent = ask.Call.Thread.Agent
			ev.Thread = ask.Call.Thread.ID
			ev.Pending = new(itemOf(ask))
			events = append(events, ev)
		}
	})
	for _, ev := range events {
		r.report.emit(nil, ev)
	}
}
