package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/belay-go/belay/agent/internal/budget"
	"github.com/belay-go/belay/agent/internal/catalog"
	"github.com/belay-go/belay/agent/internal/message"
	"github.com/belay-go/belay/agent/internal/summary"
	"github.com/belay-go/belay/internal/journal"
	"github.com/belay-go/belay/llm"
)

// askModel asks the loop's model for its next turn, and records it.
func (l *loop) askModel(ctx context.Context) error {
	c, err := l.currentCatalog(ctx)
	if err != nil {
		return err
	}
	if err := l.recordCatalog(ctx, c); err != nil {
		return err
	}

	var overflow error
	for {
		if l.thread.HostedSent { // the same request would have the provider make its call again
			if err := l.followUp(ctx, journal.LostCall, false); err != nil {
				return err
			}
		}
		if err := l.makeRoom(ctx, overflow); err != nil {
			return err
		}
		resp, bill, err := l.requestTurn(ctx, c)
		if err == nil {
			return l.recordTurn(ctx, c, resp, bill)
		}
		if !errors.Is(err, llm.ErrContextWindow) {
			return err
		}
		overflow = err
	}
}

func (l *loop) requestTurn(ctx context.Context, c *catalog.Catalog) (*llm.Response, *journal.Bill, error) {
	t := l.thread
	if tokens := t.Size.Tokens(journal.TypicalDensity); !l.window.Fits(tokens) {
		return nil, nil, fmt.Errorf("%w: it has about %d tokens, and the window of %s is taken to be %d; start a new session, or set a larger window",
			llm.ErrContextWindow, tokens, cmp.Or(l.role.info.ID, "the model"), l.window.Tokens)
	}

	cfg := l.run.agent.cfg
	req := &llm.Request{
		Instructions: l.run.masker.Mask(c.Instructions),
		Messages:     slices.Clip(t.View),
		Tools:        c.DefinitionsFor(t, l.window.Tokens),
		Hosted:       l.role.hosted,
		HostedSearch: cfg.HostedSearch,
		Effort:       cfg.Effort,
		Temperature:  cfg.Temperature,
		ForbidCalls:  t.Final,
		Memo:         &l.memo,
	}
	// A model that had to call a tool on every turn could never answer.
	if cfg.ToolChoice == llm.ChoiceNone || t.ID == 0 && t.Turns == 0 {
		req.ToolChoice = cfg.ToolChoice
	}
	if l.sendsSchema() {
		req.Schema = t.Schema
	}
	withheld := l.run.checkOutput != nil
	if l.run.report.events != nil && !withheld {
		req.OnDelta = l.takeDelta
	}
	size := requestSize{
		input:     t.Size.Tokens(journal.CautiousDensity) + len(req.Schema)/journal.CautiousDensity,
		mostInput: t.Size.MostTokens(l.role.info.ID) + len(req.Schema),
	}
	size.output = min(l.window.MaxOutput, max(l.window.Tokens-size.input, budget.MinOutput))
	resp, bill, err := l.request(ctx, req, size)
	if withheld && err == nil {
		for _, d := range message.Deltas(message.Mask(l.run.masker, resp.Message)) {
			l.emitDelta(d)
		}
	}
	l.cutOff = ErrCutOff
	if req.MaxOutputTokens < size.output {
		l.cutOff = errCutByCeiling
	}
	return resp, bill, err
}

// takeDelta passes on a piece of the request in flight, and keeps its text in case the turn never ends.
func (l *loop) takeDelta(d llm.Delta) {
	switch d.Kind {
	case llm.DeltaText:
		l.streamed.Append(d.Text)
	case llm.DeltaRetry:
		l.streamed.Reset()
	}
	l.emitDelta(d)
}

func (l *loop) emitDelta(d llm.Delta) {
	if d.Kind == llm.DeltaRetry {
		d.Text = l.run.masker.Text(d.Text) // it quotes an error
	}
	if d.Kind != l.lastDelta.Kind || d.CallID != l.lastDelta.CallID {
		l.blocks++
	}
	l.lastDelta = d
	id := l.thread.TurnID()
	block := id + "/" + cmp.Or(d.CallID, strconv.Itoa(l.blocks))
	l.emit(Event{Kind: EventKind(d.Kind), MessageID: id, BlockID: block, CallID: d.CallID, Name: d.Name, Text: d.Text})
}

func (l *loop) recordTurn(ctx context.Context, c *catalog.Catalog, resp *llm.Response, bill *journal.Bill) error {
	entry := message.TurnEntry(l.run.gate, l.run.masker, l.thread, c.Tools, resp.Message)
	if l.run.masker.Holds(c.Instructions) {
		entry.Masked = true // the model has seen a mask, and must not write it back
		l.warn("a credential was masked in the instructions")
	}
	entry.Stop = cmp.Or(resp.Stop, llm.StopEnd)
	entry.Text = l.run.masker.Text(resp.Detail)
	entry.Model = l.role.info.ID
	entry.Provider = l.role.info.Provider
	entry.Bill = bill
	entry.Provisional = c.Provisional
	tokens := cmp.Or(resp.Tokens, resp.Usage.Total())
	if !l.run.agent.cfg.HostedSearch && summary.CountHolds(l.thread, l.role.info, entry.Message) {
		entry.Tokens = tokens
	}
	if summary.Undercounted(l.thread, resp.Usage) {
		l.warn("the endpoint counted far fewer input tokens than were sent, so it may be cutting the prompt; " +
			"give it a larger context, or set the model's real window here")
	}
	id := l.thread.TurnID()
	if err := l.record(ctx, entry); err != nil {
		return err
	}
	l.run.report.addTurn(l.thread, id, entry.Message, &Turn{Model: l.role.info.Name(), Stop: entry.Stop, Usage: bill.Usage, Cost: bill.Cost, Tokens: tokens})
	if entry.Stop == llm.StopLength && len(l.thread.Calls) > 0 {
		l.warn("a turn was cut off at the output limit, so its calls did not run")
	}
	return nil
}
