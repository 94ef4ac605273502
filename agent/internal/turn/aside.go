package turn

import (
	"cmp"
	"context"

	"github.com/belay-go/belay/internal/journal"
	"github.com/belay-go/belay/llm"
)

// RequestAside asks for the reply in the thread's [journal.Thread.Aside], and returns its entry.
func (k *Taker) RequestAside(ctx context.Context, aside *journal.Thread) (*journal.Entry, error) {
	resp, bill, err := NewTaker(k.cfg, k.role, aside, k.budget, k.scope).requestTurn(ctx, k.offered)
	if err != nil {
		return nil, err
	}
	text := cmp.Or(k.cfg.Masker.Mask(resp.Message.Text()), "(no reply)") // providers refuse an empty turn
	return &journal.Entry{Kind: journal.KindAside, Message: llm.TextMessage(llm.RoleAssistant, text), Bill: bill}, nil
}

// RecordAside records what [Taker.RequestAside] returned.
func (k *Taker) RecordAside(ctx context.Context, e *journal.Entry) error {
	id := k.thread.TurnID()
	if err := k.record(ctx, e); err != nil {
		return err
	}
	k.cfg.Observer.TurnEnded(k.thread, id, Turn{Model: k.role.Info.Name(), Stop: llm.StopEnd, Usage: e.Bill.Usage, Cost: e.Bill.Cost, Message: e.Message})
	return nil
}
