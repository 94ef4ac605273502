package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/belay-go/belay/agent/internal/budget"
	"github.com/belay-go/belay/agent/internal/message"
	"github.com/belay-go/belay/internal/gate"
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
func (l *loop) request(ctx context.Context, req *llm.Request, size requestSize) (*llm.Response, *journal.Bill, error) {
	if len(req.Hosted) == 0 { // otherwise the provider may be in the middle of a call
		var cancel context.CancelFunc
		ctx, cancel = l.run.inbox.UntilStop(ctx)
		defer cancel()
	}
	resp, bill, err := l.billedRequest(ctx, req, size)
	if err != nil && errors.Is(context.Cause(ctx), ErrStopped) {
		err = ErrStopped
	}
	return resp, bill, err
}

func (l *loop) billedRequest(ctx context.Context, req *llm.Request, size requestSize) (*llm.Response, *journal.Bill, error) {
	size.mostInput = max(size.input, min(size.mostInput, l.window.Tokens))
	reserved, err := l.budget.Reserve(ctx, l.role.info, size.mostInput, size.output)
	if err != nil {
		return nil, nil, err
	}
	var usd float64 // against the ceilings
	defer func() { reserved.Settle(usd) }()
	req.MaxOutputTokens = reserved.Output
	req.BillOnce = reserved.Capped()
	worst := l.role.info.Price.Cost(llm.Usage{Input: size.input, Output: reserved.Output})
	if err := l.recordRequest(ctx, req, reserved.Hold, worst); err != nil {
		return nil, nil, err
	}

	defer l.streamed.Reset()
	resp, err := l.generate(ctx, req)
	bill := l.billFor(ctx, resp, err, size.input)
	if bill != nil {
		usd = max(bill.Cost.USD, bill.Assumed)
		l.run.addBill(ctx, bill)
	}
	if resp != nil {
		l.warn(resp.Warnings...)
	}
	if err == nil {
		err = l.run.checkOutput.Message(ctx, resp.Message)
	}
	if err == nil {
		return resp, bill, nil
	}
	if bill != nil && bill.Estimated {
		usd = max(usd, worst.USD) // the model may have gone on thinking, unseen
	}
	return nil, nil, cmp.Or(l.recordFailure(ctx, req, resp, bill), err)
}

// recordRequest stores what must be known of a request if this process dies during it.
func (l *loop) recordRequest(ctx context.Context, req *llm.Request, hold string, worst llm.Cost) error {
	var entries []*journal.Entry
	if req.BillOnce {
		bill := &journal.Bill{Cost: worst, Estimated: true}
		entries = append(entries, &journal.Entry{Kind: journal.KindRequest, Thread: l.thread.ID, Key: hold, Bill: bill})
	}
	if l.thread.HostedDue && len(req.Hosted) > 0 {
		entries = append(entries, &journal.Entry{Kind: journal.KindStart, Thread: l.thread.ID})
	}
	return l.run.ledger.Append(ctx, entries...)
}

// recordFailure stores what a failed request cost, and the text of a turn that it had shown.
func (l *loop) recordFailure(ctx context.Context, req *llm.Request, resp *llm.Response, bill *journal.Bill) error {
	if bill == nil && l.thread.Request == nil {
		return nil
	}
	spent := &journal.Entry{Kind: journal.KindSpent, Bill: bill}
	if isTurn := req.Memo != nil; isTurn && l.run.checkOutput == nil {
		spent.Text = l.run.masker.Mask(stored.Text(l.partialText(resp)))
	}
	return l.record(ctx, spent)
}

func (l *loop) partialText(resp *llm.Response) string {
	if l.streamed.Len() == 0 && resp != nil && resp.Message != nil {
		return resp.Message.Text()
	}
	return l.streamed.String()
}

// generate asks the model, through the middleware.
func (l *loop) generate(ctx context.Context, req *llm.Request) (*llm.Response, error) {
	handler := l.run.agent.modelHandler
	if handler == nil {
		handler = l.role.model.Generate
	}
	l.reachedModel.Store(l.run.agent.modelHandler == nil)
	resp, err := handler(l.withScope(ctx, false), req)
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

// generate is the innermost model handler. It gives a replay its digest, which
// later shows whether middleware changed the parts.
func generate(ctx context.Context, req *llm.Request) (*llm.Response, error) {
	scope := ScopeOf(ctx)
	if scope == nil {
		return nil, gate.ErrLostContext
	}
	scope.loop.reachedModel.Store(true)
	resp, err := scope.loop.role.model.Generate(ctx, req)
	if err != nil || resp == nil || resp.Message == nil || resp.Message.Replay == nil || resp.Message.Replay.Digest != "" {
		return resp, err
	}
	replay := *resp.Message.Replay
	replay.Digest = resp.Message.Digest()
	sealed := *resp
	sealed.Message = &llm.Message{Role: resp.Message.Role, Parts: slices.Clone(resp.Message.Parts), Replay: &replay}
	return &sealed, nil
}

// addBill counts a request in the run's result, and in the runs around this one.
func (r *run) addBill(ctx context.Context, bill *journal.Bill) {
	r.report.addBill(bill)
	for outer := r.opts.outer; outer != nil; outer = outer.run.opts.outer {
		outer.run.report.addBill(bill)
		// If that fails, the outer run has ended or is about to fail by itself.
		_ = outer.record(ctx, &journal.Entry{Kind: journal.KindNested, Bill: bill})
	}
}

// billFor returns what a request cost, or nil if it failed before anything was billed.
func (l *loop) billFor(ctx context.Context, resp *llm.Response, err error, input int) *journal.Bill {
	price := l.role.info.Price
	if err != nil {
		brokeOff := (ctx.Err() != nil || errors.Is(err, llm.ErrBadReply)) && l.reachedModel.Load()
		return budget.FailureBill(price, resp, input, l.partialText(resp), brokeOff)
	}
	bill := budget.Bill(price, resp, input)
	if bill.Assumed > 0 {
		l.warn("the model reported no usage, so the cost is unknown")
	}
	return bill
}
