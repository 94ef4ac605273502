package turn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/belay-go/belay/agent/internal/budget"
	"github.com/belay-go/belay/agent/internal/message"
	"github.com/belay-go/belay/internal/gate"
	"github.com/belay-go/belay/internal/inbox"
	"github.com/belay-go/belay/internal/journal"
	"github.com/belay-go/belay/internal/stored"
	"github.com/belay-go/belay/llm"
)

// A requestSize is a model request in tokens, before it is sent.
type requestSize struct {
	input     int // an estimate
	mostInput int // an upper bound
	output    int // what the request would like
}

// request makes one model request within the budget. The caller records the
// bill of a response; request records that of a failure.
func (k *Taker) request(ctx context.Context, req *llm.Request, size requestSize) (*llm.Response, *journal.Bill, error) {
	if len(req.Hosted) == 0 { // otherwise the provider may be in the middle of a call
		var cancel context.CancelFunc
		ctx, cancel = k.cfg.Inbox.UntilStop(ctx)
		defer cancel()
	}
	resp, bill, err := k.billedRequest(ctx, req, size)
	if err != nil && errors.Is(context.Cause(ctx), inbox.ErrStopped) {
		err = inbox.ErrStopped
	}
	return resp, bill, err
}

func (k *Taker) billedRequest(ctx context.Context, req *llm.Request, size requestSize) (*llm.Response, *journal.Bill, error) {
	size.mostInput = max(size.input, min(size.mostInput, k.window.Tokens))
	reserved, err := k.budget.Reserve(ctx, k.role.Info, size.mostInput, size.output)
	if err != nil {
		return nil, nil, err
	}
	var usd float64 // against the ceilings
	defer func() { reserved.Settle(usd) }()
	req.MaxOutputTokens = reserved.Output
	req.BillOnce = reserved.Capped()
	worst := k.role.Info.Price.Cost(llm.Usage{Input: size.input, Output: reserved.Output})
	if err := k.recordRequest(ctx, req, reserved.Hold, worst); err != nil {
		return nil, nil, err
	}

	defer k.streamed.Reset()
	resp, err := k.generate(ctx, req)
	bill := k.billFor(ctx, resp, err, size.input)
	if bill != nil {
		usd = max(bill.Cost.USD, bill.Assumed)
		k.cfg.Observer.Billed(ctx, bill)
	}
	if resp != nil {
		k.warn(resp.Warnings...)
	}
	if err == nil {
		err = k.cfg.CheckOutput.Message(ctx, resp.Message)
	}
	if err == nil {
		return resp, bill, nil
	}
	if bill != nil && bill.Estimated {
		usd = max(usd, worst.USD) // the model may have gone on thinking, unseen
	}
	return nil, nil, cmp.Or(k.recordFailure(ctx, req, resp, bill), err)
}

// recordRequest stores what must be known of a request if this process dies during it.
func (k *Taker) recordRequest(ctx context.Context, req *llm.Request, hold string, worst llm.Cost) error {
	var entries []*journal.Entry
	if req.BillOnce {
		bill := &journal.Bill{Cost: worst, Estimated: true}
		entries = append(entries, &journal.Entry{Kind: journal.KindRequest, Thread: k.thread.ID, Key: hold, Bill: bill})
	}
	if k.thread.HostedDue && len(req.Hosted) > 0 {
		entries = append(entries, &journal.Entry{Kind: journal.KindStart, Thread: k.thread.ID})
	}
	return k.cfg.Ledger.Append(ctx, entries...)
}

// recordFailure stores what a failed request cost, and the text of a turn that it had shown.
func (k *Taker) recordFailure(ctx context.Context, req *llm.Request, resp *llm.Response, bill *journal.Bill) error {
	if bill == nil && k.thread.Request == nil {
		return nil
	}
	spent := &journal.Entry{Kind: journal.KindSpent, Bill: bill}
	if isTurn := req.Memo != nil; isTurn && k.cfg.CheckOutput == nil {
		spent.Text = k.cfg.Masker.Mask(stored.Text(k.partialText(resp)))
	}
	return k.record(ctx, spent)
}

func (k *Taker) partialText(resp *llm.Response) string {
	if k.streamed.Len() == 0 && resp != nil && resp.Message != nil {
		return resp.Message.Text()
	}
	return k.streamed.String()
}

// generate asks the model, through the middleware.
func (k *Taker) generate(ctx context.Context, req *llm.Request) (*llm.Response, error) {
	handler := k.role.Model.Generate
	if k.cfg.Handler != nil {
		handler = k.cfg.Handler
		ctx = context.WithValue(ctx, takerKey{}, k)
	}
	k.reachedModel.Store(k.cfg.Handler == nil)
	resp, err := handler(k.scope(ctx), req)
	if err != nil {
		return resp, err
	}
	if resp == nil || !journal.WellFormed(resp.Message) {
		return resp, fmt.Errorf("%w: the model returned no usable message", llm.ErrBadReply)
	}
	fresh := *resp
	fresh.Message = message.WithoutStaleReplay(resp.Message)
	return &fresh, nil
}

type takerKey struct{}

// Generate is the innermost model handler. It gives a replay its digest, which
// later shows whether middleware changed the parts.
func Generate(ctx context.Context, req *llm.Request) (*llm.Response, error) {
	k, ok := ctx.Value(takerKey{}).(*Taker)
	if !ok {
		return nil, gate.ErrLostContext
	}
	k.reachedModel.Store(true)
	resp, err := k.role.Model.Generate(ctx, req)
	if err != nil || resp == nil || resp.Message == nil || resp.Message.Replay == nil || resp.Message.Replay.Digest != "" {
		return resp, err
	}
	replay := *resp.Message.Replay
	replay.Digest = resp.Message.Digest()
	sealed := *resp
	sealed.Message = &llm.Message{Role: resp.Message.Role, Parts: slices.Clone(resp.Message.Parts), Replay: &replay}
	return &sealed, nil
}

// billFor returns what a request cost, or nil if it failed before anything was billed.
func (k *Taker) billFor(ctx context.Context, resp *llm.Response, err error, input int) *journal.Bill {
	price := k.role.Info.Price
	if err != nil {
		brokeOff := (ctx.Err() != nil || errors.Is(err, llm.ErrBadReply)) && k.reachedModel.Load()
		return budget.FailureBill(price, resp, input, k.partialText(resp), brokeOff)
	}
	bill := budget.Bill(price, resp, input)
	if bill.Assumed > 0 {
		k.warn("the model reported no usage, so the cost is unknown")
	}
	return bill
}
