package agent

import (
	"context"
	"fmt"
	"slices"

	"github.com/belay-go/belay/agent/internal/message"
	"github.com/belay-go/belay/internal/journal"
)

// An Approver decides a pending item while the run waits; the decision's ID
// may be left empty. A run asks about one item at a time, after its earlier
// events have been delivered. The zero Decision, an invalid one, an error or a
// panic leaves the item pending, so the run pauses. [Agent.Stop] ends its context.
type Approver func(ctx context.Context, item Pending) (Decision, error)

// consult puts the thread's pending items to the approver, each once in a run.
// The main thread also asks about those of its sub-agents. It reports whether
// there were any.
func (l *loop) consult(ctx context.Context) (asked bool, err error) {
	r := l.run
	if r.agent.cfg.Approver == nil {
		return false, nil
	}
	var asks []*journal.Ask
	r.ledger.Read(func(s *journal.State) {
		for _, ask := range s.Pending() {
			if l.thread == s.Main || ask.Call.Thread == l.thread {
				asks = append(asks, ask)
			}
		}
	})
	if len(asks) == 0 {
		return false, nil
	}

	ctx, cancel := r.inbox.UntilStop(ctx)
	defer cancel()
	r.asking.Lock()
	defer r.asking.Unlock()
	settled := r.enqueue(asks)
	for i, ask := range asks {
		if r.asked[ask.ID] {
			continue
		}
		asked = true
		if ctx.Err() != nil {
			break
		}
		r.asked[ask.ID] = true
		d, err := l.consultOn(ctx, ask, settled+i, len(asks)-i-1)
		if err != nil {
			return false, err
		}
		if d.Rule != "" {
			break // the gate must say which of the others the rule covers
		}
	}
	return asked, nil
}

// enqueue notes the items that wait now, and returns how many that waited with them are settled.
func (r *run) enqueue(asks []*journal.Ask) (settled int) {
	if !slices.ContainsFunc(asks, func(ask *journal.Ask) bool { return r.queued[ask.ID] }) {
		r.queued = map[int]bool{}
	}
	for _, ask := range asks {
		r.queued[ask.ID] = true
	}
	return len(r.queued) - len(asks)
}

// consultOn puts one item to the approver, unless an earlier answer has settled
// it, and returns the decision that it recorded, if any.
func (l *loop) consultOn(ctx context.Context, ask *journal.Ask, earlier, remaining int) (Decision, error) {
	r := l.run
	var item Pending
	r.ledger.Read(func(s *journal.State) {
		if s.WaitsFor(ask.Call) == ask {
			item = itemOf(ask)
		}
	})
	if item.ID == "" {
		return Decision{}, nil
	}
	item.Earlier = earlier
	item.Remaining = remaining

	r.report.events.flush()
	d, err := callApprover(ctx, r.agent.cfg.Approver, item)
	if d.Action == "" && err == nil {
		return Decision{}, nil
	}
	var entry *journal.Entry
	if err == nil {
		r.ledger.Read(func(*journal.State) { entry, err = d.entryFor(ask) })
	}
	if err != nil {
		if ctx.Err() == nil {
			l.warn(fmt.Sprintf("the call of %s stays pending: %v", item.Name, err))
		}
		return Decision{}, nil
	}
	message.MaskEntries(r.masker, []*journal.Entry{entry})
	return d, r.ledger.Append(ctx, entry)
}

func callApprover(ctx context.Context, approver Approver, item Pending) (d Decision, err error) {
	defer func() {
		if v := recover(); v != nil {
			err = fmt.Errorf("the approver panicked: %v", v)
		}
	}()
	d, err = approver(ctx, item)
	if err == nil && d.ID != "" && d.ID != item.ID {
		err = fmt.Errorf("the approver decided item %q when asked about item %s", d.ID, item.ID)
	}
	d.ID = item.ID
	return d, err
}
