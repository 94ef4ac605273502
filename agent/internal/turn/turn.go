package turn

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

// askModel asks the model in use for its next turn, and records it.
func (k *Taker) askModel(ctx context.Context) error {
	c, err := k.Catalog(ctx)
	if err != nil {
		return err
	}
	if err := k.recordCatalog(ctx, c); err != nil {
		return err
	}

	var overflow error
	for {
		if k.thread.HostedSent { // the same request would have the provider make its call again
			if err := k.FollowUp(ctx, journal.LostCall, false); err != nil {
				return err
			}
		}
		if err := k.makeRoom(ctx, overflow); err != nil {
			return err
		}
		resp, bill, err := k.requestTurn(ctx, c)
		if err == nil {
			return k.recordTurn(ctx, c, resp, bill)
		}
		if !errors.Is(err, llm.ErrContextWindow) {
			return err
		}
		overflow = err
	}
}

func (k *Taker) requestTurn(ctx context.Context, c *catalog.Catalog) (*llm.Response, *journal.Bill, error) {
	t := k.thread
	if tokens := t.Size.Tokens(journal.TypicalDensity); !k.window.Fits(tokens) {
		return nil, nil, fmt.Errorf("%w: it has about %d tokens, and the window of %s is taken to be %d; start a new session, or set a larger window",
			llm.ErrContextWindow, tokens, cmp.Or(k.role.Info.ID, "the model"), k.window.Tokens)
	}

	cfg := k.cfg
	req := k.role.NewRequest()
	req.Instructions = cfg.Masker.Mask(c.Instructions)
	req.Messages = slices.Clip(t.View)
	req.Tools = c.DefinitionsFor(t, k.window.Tokens)
	req.ForbidCalls = t.Final
	req.Memo = &k.memo
	// A model that had to call a tool on every turn could never answer.
	if cfg.ToolChoice == llm.ChoiceNone || t.ID == 0 && t.Turns == 0 {
		req.ToolChoice = cfg.ToolChoice
	}
	if k.SendsSchema() {
		req.Schema = t.Schema
	}
	withheld := k.cfg.CheckOutput != nil
	if cfg.Streams && !withheld {
		req.OnDelta = k.takeDelta
	}
	size := requestSize{
		input:     t.Size.Tokens(journal.CautiousDensity) + len(req.Schema)/journal.CautiousDensity,
		mostInput: t.Size.MostTokens(k.role.Info.ID) + len(req.Schema),
	}
	size.output = min(k.window.MaxOutput, max(k.window.Tokens-size.input, budget.MinOutput))
	resp, bill, err := k.request(ctx, req, size)
	if withheld && err == nil {
		for _, d := range message.Deltas(message.Mask(k.cfg.Masker, resp.Message)) {
			k.emitDelta(d)
		}
	}
	k.cutOff = ErrCutOff
	if req.MaxOutputTokens < size.output {
		k.cutOff = ErrCutByCeiling
	}
	return resp, bill, err
}

// takeDelta passes on a piece of the request in flight, and keeps its text in case the turn never ends.
func (k *Taker) takeDelta(d llm.Delta) {
	switch d.Kind {
	case llm.DeltaText:
		k.streamed.Append(d.Text)
	case llm.DeltaRetry:
		k.streamed.Reset()
	}
	k.emitDelta(d)
}

func (k *Taker) emitDelta(d llm.Delta) {
	if d.Kind == llm.DeltaRetry {
		d.Text = k.cfg.Masker.Text(d.Text) // it quotes an error
	}
	if d.Kind != k.lastDelta.Kind || d.CallID != k.lastDelta.CallID {
		k.blocks++
	}
	k.lastDelta = d
	id := k.thread.TurnID()
	block := id + "/" + cmp.Or(d.CallID, strconv.Itoa(k.blocks))
	k.cfg.Observer.Streamed(k.thread, id, block, d)
}

func (k *Taker) recordTurn(ctx context.Context, c *catalog.Catalog, resp *llm.Response, bill *journal.Bill) error {
	entry := message.TurnEntry(k.cfg.Gate, k.cfg.Masker, k.thread, c.Tools, resp.Message)
	if k.cfg.Masker.Holds(c.Instructions) {
		entry.Masked = true // the model has seen a mask, and must not write it back
		k.warn("a credential was masked in the instructions")
	}
	entry.Stop = cmp.Or(resp.Stop, llm.StopEnd)
	entry.Text = k.cfg.Masker.Text(resp.Detail)
	entry.Model = k.role.Info.ID
	entry.Provider = k.role.Info.Provider
	entry.Bill = bill
	entry.Provisional = c.Provisional
	tokens := cmp.Or(resp.Tokens, resp.Usage.Total())
	if !k.role.HostedSearch && summary.CountHolds(k.thread, k.role.Info, entry.Message) {
		entry.Tokens = tokens
	}
	if summary.Undercounted(k.thread, resp.Usage) {
		k.warn("the endpoint counted far fewer input tokens than were sent, so it may be cutting the prompt; " +
			"give it a larger context, or set the model's real window here")
	}
	id := k.thread.TurnID()
	if err := k.record(ctx, entry); err != nil {
		return err
	}
	k.cfg.Observer.TurnEnded(k.thread, id, Turn{
		Model: k.role.Info.Name(), Stop: entry.Stop, Usage: bill.Usage, Cost: bill.Cost, Tokens: tokens, Message: entry.Message,
	})
	if entry.Stop == llm.StopLength && len(k.thread.Calls) > 0 {
		k.warn("a turn was cut off at the output limit, so its calls did not run")
	}
	return nil
}
