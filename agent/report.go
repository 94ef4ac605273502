package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"sync"

	"github.com/belay-go/belay/agent/internal/turn"
	"github.com/belay-go/belay/internal/journal"
	"github.com/belay-go/belay/internal/stored"
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/secret"
	"github.com/belay-go/belay/tool"
)

// A report tells the caller what a run does, as events and in its result. It is
// the observer of the gate and of the turns, and is safe for concurrent use.
type report struct {
	session string
	events  *eventStream
	masker  *secret.Masker
	logger  *slog.Logger
	outer   *loop // in one of whose tools the run is

	mu     sync.Mutex
	result *Result
	warned map[string]bool
	billed bool
}

func newReport(result *Result, opts *runOptions, logger *slog.Logger) *report {
	return &report{
		session: result.Session,
		events:  opts.events,
		masker:  opts.masker,
		logger:  logger,
		outer:   opts.outer,
		result:  result,
		warned:  map[string]bool{},
	}
}

// close returns the result, which a tool that outlives the run can no longer change.
func (r *report) close() *Result {
	r.mu.Lock()
	defer r.mu.Unlock()
	result := r.result
	result.CostEstimated = result.Cost.Estimated
	r.result = &Result{}
	return result
}

// emit sends an event of thread t, or of the main agent if t is nil.
func (r *report) emit(t *journal.Thread, ev Event) {
	if t != nil {
		ev.Agent = t.Agent
		ev.Thread = t.ID
	}
	r.events.emit(ev)
}

// Warned reports each warning once in a run.
func (r *report) Warned(t *journal.Thread, warnings ...string) {
	for _, text := range warnings {
		text = r.masker.Text(stored.Text(text))
		if r.addWarning(text) {
			r.logger.Warn(text, "session", r.session)
			r.emit(t, Event{Kind: EventWarning, Text: text})
		}
	}
}

func (r *report) addWarning(text string) (added bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.warned[text] {
		return false
	}
	r.warned[text] = true
	r.result.Warnings = append(r.result.Warnings, text)
	return true
}

// Billed counts a request in the run's result, and in the runs around this one.
func (r *report) Billed(ctx context.Context, bill *journal.Bill) {
	r.addBill(bill)
	for outer := r.outer; outer != nil; outer = outer.run.opts.outer {
		outer.run.report.addBill(bill)
		// If that fails, the outer run has ended or is about to fail by itself.
		_ = outer.run.ledger.Append(ctx, &journal.Entry{Kind: journal.KindNested, Thread: outer.thread.ID, Bill: bill})
	}
}

func (r *report) addBill(bill *journal.Bill) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.result.Cost.Known = r.result.Cost.Known || !r.billed // the first bill may be a fallback's
	r.billed = true
	r.result.Usage = r.result.Usage.Add(bill.Usage)
	r.result.Cost = r.result.Cost.Add(bill.Cost)
}

func (r *report) Streamed(t *journal.Thread, turnID, blockID string, d llm.Delta) {
	r.emit(t, Event{Kind: EventKind(d.Kind), MessageID: turnID, BlockID: blockID, CallID: d.CallID, Name: d.Name, Text: d.Text})
}

func (r *report) Summarized(t *journal.Thread, notes string) {
	r.emit(t, Event{Kind: EventSummary, Text: notes})
}

// TurnEnded reports a turn, and the calls that the provider made in it.
func (r *report) TurnEnded(t *journal.Thread, id string, ended turn.Turn) {
	hosted := hostedEvents(ended.Message)
	r.mu.Lock()
	r.result.Turns++
	if t.ID == 0 {
		r.result.Model = ended.Model
	}
	for _, ev := range hosted {
		r.result.HostedCalls = append(r.result.HostedCalls, HostedCall{Server: ev.Server, Tool: ev.Tool})
	}
	r.mu.Unlock()
	for _, ev := range hosted {
		ev.MessageID = id
		r.emit(t, ev)
	}
	r.emit(t, Event{Kind: EventTurnEnd, MessageID: id, Turn: new(Turn(ended))})
}

func hostedEvents(m *llm.Message) []Event {
	var events []Event
	byID := map[string]int{}
	for _, p := range m.Parts {
		switch p.Kind {
		case llm.PartHostedCall:
			c := p.Call
			byID[c.ID] = len(events)
			events = append(events, Event{Kind: EventHostedCall, CallID: c.ID, Name: c.Name, Server: c.Server, Tool: c.Name, Arguments: c.Arguments})
		case llm.PartHostedResult:
			if at, ok := byID[p.Result.CallID]; ok {
				res := tool.Result{Content: p.Result.Content}
				events[at].Text = res.Text()
				events[at].IsError = p.Result.IsError
			}
		}
	}
	return events
}

func (r *report) Started(c *journal.Call, arguments json.RawMessage) {
	ev := callEvent(EventToolStart, c)
	ev.Arguments = arguments
	r.emit(c.Thread, ev)
}

func (r *report) Progressed(c *journal.Call, progress tool.Progress) {
	ev := callEvent(EventProgress, c)
	ev.Progress = &progress
	r.emit(c.Thread, ev)
}

func (r *report) Answered(c *journal.Call, res *tool.Result, sent bool) {
	ev := callEvent(EventToolResult, c)
	ev.IsError = res.IsError
	if sent {
		r.mu.Lock()
		r.result.countCall(&ev)
		r.mu.Unlock()
	}
	if r.events != nil {
		ev.Text = res.Text()
		r.emit(c.Thread, ev)
	}
}

func (r *report) Warn(c *journal.Call, text string) { r.Warned(c.Thread, text) }

func callEvent(kind EventKind, c *journal.Call) Event {
	ev := Event{
		Kind:      kind,
		MessageID: c.TurnID,
		CallID:    c.ID,
		Name:      cmp.Or(c.Binding.Name, c.Name),
		Server:    c.Binding.Server,
		Tool:      c.Binding.Tool,
		Arguments: c.Arguments,
	}
	if c.Parent != nil {
		ev.ParentID = c.Parent.ID
	}
	if c.Hosted {
		ev.Server = c.Server
		ev.Tool = c.Name
	}
	return ev
}
