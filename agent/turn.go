package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/belay-go/belay/agent/internal/journal"
	"github.com/belay-go/belay/internal/schema"
	"github.com/belay-go/belay/internal/toolname"
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/tool"
)

// takeTurn asks the model for its next turn, and records it.
func (w *worker) takeTurn(ctx context.Context) error {
	if err := w.budget.takeTurn(); err != nil {
		return err
	}
	c, err := w.catalog(ctx)
	if err != nil {
		return err
	}
	t := w.thread
	if c != w.recorded && (c.size != t.Size.Prefix || !slices.Equal(c.bindings, t.Tools)) {
		if err := w.record(ctx, &journal.Entry{Kind: journal.KindTools, Tools: c.bindings, Size: c.size}); err != nil {
			return err
		}
	}
	w.recorded = c

	full := w.nearlyFull()
	for {
		if full && w.canSummarize() {
			if err := w.summarize(ctx); err != nil {
				return err
			}
		}
		resp, err := w.requestTurn(ctx, c)
		if err == nil {
			return w.recordTurn(ctx, resp)
		}
		if full = errors.Is(err, llm.ErrContextWindow); !full || !w.canSummarize() {
			return err
		}
	}
}

func (w *worker) requestTurn(ctx context.Context, c *catalog) (*llm.Response, error) {
	t, info := w.thread, w.role.info
	// A provider's own calls inflate its count, so then only it can tell.
	tokens := t.Size.Tokens(journal.TypicalDensity)
	if tokens+min(minOutput, info.MaxOutput) > info.Window && len(w.cfg.Hosted) == 0 {
		return nil, fmt.Errorf("%w: it has about %d tokens, and the window of %s is taken to be %d; start a new session, or set a larger window",
			llm.ErrContextWindow, tokens, cmp.Or(info.ID, "the model"), info.Window)
	}

	req := &llm.Request{
		Instructions: c.instructions, Messages: slices.Clip(t.View), Tools: c.tools,
		Hosted: w.cfg.Hosted, HostedSearch: w.cfg.HostedSearch,
		Effort: w.cfg.Effort, ForbidCalls: t.Final, Memo: &w.memo,
	}
	if w.sendsSchema() {
		req.Schema = t.Schema
	}
	if w.out != nil {
		req.OnDelta = func(d llm.Delta) { w.emit(Event{Kind: EventKind(d.Kind), Text: d.Text}) }
	}
	input := t.Size.Tokens(journal.CautiousDensity) + len(req.Schema)/journal.CautiousDensity
	want := min(info.MaxOutput, max(info.Window-input, minOutput))
	resp, err := w.spend(ctx, req, input, want)
	if w.cutOff = ErrCutOff; err == nil && req.MaxOutputTokens < want {
		w.cutOff = fmt.Errorf("%w: %w; continue the session, or raise the limit", ErrMaxCost, ErrCutOff)
	}
	return resp, err
}

// spend makes one model request within the budget, and counts what it cost.
// The caller records the bill of a response; spend records that of a failure.
func (w *worker) spend(ctx context.Context, req *llm.Request, input, want int) (*llm.Response, error) {
	price := w.role.info.Price
	output, settle, err := w.budget.reserve(ctx, price, input, want)
	if err != nil {
		return nil, err
	}
	var usd float64
	defer func() { settle(usd) }()
	req.MaxOutputTokens, req.BillOnce = output, w.cfg.MaxCost > 0

	resp, err := w.generate(w.scope(ctx, nil), req)
	if err == nil && (resp == nil || !journal.WellFormed(resp.Message)) {
		err = fmt.Errorf("%w: the model returned no usable message", llm.ErrBadReply)
	}
	if resp == nil || err != nil && resp.Usage.Total() == 0 {
		return nil, err
	}
	if !resp.Cost.Known {
		resp.Cost = price.Cost(resp.Usage)
	}
	usd = resp.Cost.USD
	if resp.Usage.Total() == 0 && price != nil && price.Input+price.Output > 0 {
		// Silence is not free: the cost is unknown, and the ceiling takes an estimate.
		usd = price.Cost(llm.Usage{Input: input, Output: journal.Weight(resp.Message) / journal.CautiousDensity}).USD
		resp.Cost = llm.Cost{}
		w.warn("the model reported no usage, so the cost is unknown")
	}
	w.mu.Lock()
	w.result.Usage, w.result.Cost = w.result.Usage.Add(resp.Usage), w.result.Cost.Add(resp.Cost)
	w.mu.Unlock()
	w.warn(resp.Warnings...)
	if err != nil {
		return nil, cmp.Or(w.record(ctx, &journal.Entry{Kind: journal.KindSpent, Bill: billOf(resp)}), err)
	}
	return resp, nil
}

func billOf(resp *llm.Response) *journal.Bill {
	return &journal.Bill{Usage: resp.Usage, Cost: resp.Cost}
}

// generate is the innermost model handler.
func generate(ctx context.Context, req *llm.Request) (*llm.Response, error) {
	s := ScopeOf(ctx)
	if s == nil {
		return nil, errLostContext
	}
	return s.worker.role.Model.Generate(ctx, req)
}

func (w *worker) recordTurn(ctx context.Context, resp *llm.Response) error {
	t := w.thread
	e := &journal.Entry{
		Kind: journal.KindTurn, Stop: cmp.Or(resp.Stop, llm.StopEnd), Text: resp.Detail,
		Model: w.role.info.ID, Tokens: cmp.Or(resp.Tokens, resp.Usage.Total()), Bill: billOf(resp),
	}
	e.Message, e.Names = w.admit(resp.Message)
	w.checkCount(resp.Usage)
	if err := w.record(ctx, e); err != nil {
		return err
	}
	hosted := hostedEvents(e.Message)
	w.mu.Lock()
	w.result.Turns++
	for _, ev := range hosted {
		w.result.HostedCalls = append(w.result.HostedCalls, HostedCall{ev.Server, ev.Tool})
	}
	w.mu.Unlock()
	for _, ev := range hosted {
		w.emit(ev)
	}
	w.emit(Event{Kind: EventTurnEnd, Turn: &Turn{e.Stop, resp.Usage, resp.Cost, e.Tokens}})
	if e.Stop == llm.StopLength && len(t.Calls) > 0 {
		w.warn("a turn was cut off at the output limit, so its calls did not run")
	}
	return nil
}

// admit returns a copy of a model's turn in which every call has an id of its
// own and an object for arguments, and the name that each call resolves to.
func (w *worker) admit(turn *llm.Message) (*llm.Message, []string) {
	m := &llm.Message{Role: llm.RoleAssistant, Parts: slices.Clone(turn.Parts), Replay: turn.Replay}
	var names []string
	ids := map[string]bool{"": true}
	for i, p := range m.Parts {
		if !journal.NeedsAnswer(p) {
			continue
		}
		call := *p.Call
		for n := i; ids[call.ID]; n++ {
			call.ID, m.Replay = fmt.Sprintf("call_%d_%d", len(w.thread.Messages), n), nil
		}
		ids[call.ID] = true
		if len(call.Arguments) == 0 {
			call.Arguments = []byte("{}")
		}
		if call.Arguments = compact(call.Arguments); !isObject(call.Arguments) || schema.CheckDepth(call.Arguments, w.cfg.MaxJSONDepth) != nil {
			call.Arguments, call.Malformed, m.Replay = []byte("{}"), true, nil
		}
		m.Parts[i].Call = &call

		name := ""
		if p.Kind == llm.PartCall {
			name, _ = toolname.Resolve(call.Name, w.offered.names)
		}
		names = append(names, name)
	}
	return m, names
}

// checkCount warns when far fewer tokens were counted than even the sparsest text would have.
func (w *worker) checkCount(u llm.Usage) {
	const sparsest, noticeable = 8, 8 << 10 // bytes a token; bytes
	sent := w.thread.Size.Text
	if !w.thread.Final { // some providers are then sent no definitions
		sent += w.thread.Size.Prefix
	}
	if counted := u.Total() - u.Output; counted > 0 && sent > noticeable && counted < sent/sparsest {
		w.warn("the endpoint counted far fewer input tokens than were sent, so it may be cutting the prompt; " +
			"give it a larger context, or set the model's real window here")
	}
}

func hostedEvents(m *llm.Message) []Event {
	var events []Event
	for _, p := range m.Parts {
		switch p.Kind {
		case llm.PartHostedCall:
			c := p.Call
			events = append(events, Event{Kind: EventHostedCall, CallID: c.ID, Name: c.Name, Server: c.Server, Tool: c.Name, Arguments: c.Arguments})
		case llm.PartHostedResult:
			if at := slices.IndexFunc(events, func(ev Event) bool { return ev.CallID == p.Result.CallID }); at >= 0 {
				events[at].Text, events[at].IsError = (&tool.Result{Content: p.Result.Content}).Text(), p.Result.IsError
			}
		}
	}
	return events
}
