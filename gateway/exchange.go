package gateway

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/belay-go/belay/gateway/internal/message"
	"github.com/belay-go/belay/internal/gate"
	"github.com/belay-go/belay/internal/relay"
	"github.com/belay-go/belay/tool"
)

// The request states that the gateway itself gives out. A server's own passes
// unchanged, unless it could be taken for one of these.
const (
	ownState      = "belay:"
	parkedState   = ownState + "parked:"
	approvalState = ownState + "approval:"
	serverState   = ownState + "server:"
)

// parkedTime is how long a server's question waits for a stateless client to come back.
const parkedTime = 10 * time.Minute

// An exchange is the work that a client's request sets off. A stateless client
// cannot be asked anything while it waits. So when a server asks and waits, the
// client is given the question as its reply, and the exchange is parked until
// it sends the request again.
type exchange struct {
	user   *user
	first  *request
	ctx    context.Context
	cancel context.CancelFunc
	outbox outbox

	questions chan *question
	done      chan struct{}
	result    mcp.Result
	err       error

	mu       sync.Mutex
	current  *request // nil while it is parked
	reported float64  // the latest progress
	waited   float64  // the part of that which was for waiting
}

type question struct {
	message.Request
	exchange *exchange
	answer   chan json.RawMessage
	expiry   *time.Timer
}

// parked is the questions that wait for a client to come back, by request state.
type parked struct{ questions sync.Map }

func newToken() string { return rand.Text() }

type exchangeKey struct{}

// exchange does the work of a request, or takes up the work that it comes back to.
func (u *user) exchange(r *request, work func(*exchange) (mcp.Result, error)) (mcp.Result, error) {
	if strings.HasPrefix(r.state, parkedState) {
		return u.unpark(r)
	}
	select {
	case u.slots <- struct{}{}:
	default:
		return nil, fmt.Errorf("more than the limit of %d calls are in flight", maxCalls)
	}
	x := &exchange{user: u, first: r, current: r, questions: make(chan *question), done: make(chan struct{})}
	x.ctx, x.cancel = context.WithCancel(context.WithValue(context.WithoutCancel(r.ctx), exchangeKey{}, x))
	started := u.spawn(func() {
		gate.GrowStack()
		defer close(x.done)
		defer context.AfterFunc(r.client.life, x.cancel)()
		defer func() { <-u.slots }()
		defer x.cancel()
		x.result, x.err = work(x)
	})
	if !started {
		<-u.slots
		x.cancel()
		return nil, errClosed
	}
	return x.await(r)
}

// await returns the reply to r: the result, or a question.
func (x *exchange) await(r *request) (mcp.Result, error) {
	defer x.outbox.flush()
	defer x.attach(nil)
	select {
	case q := <-x.questions:
		state := parkedState + newToken()
		parked := &x.user.parked.questions
		q.expiry = time.AfterFunc(parkedTime, func() {
			parked.Delete(state)
			x.cancel()
		})
		parked.Store(state, q)
		return message.InputRequired(map[string]message.Request{"question": q.Request}, state), nil
	case <-r.ctx.Done():
		x.cancel()
		<-x.done
	case <-x.done:
	}
	return x.result, x.err
}

func (u *user) unpark(r *request) (mcp.Result, error) {
	answer := r.responses["question"]
	found, ok := u.parked.questions.Load(r.state)
	if ok && answer == nil {
		return message.InputRequired(map[string]message.Request{"question": found.(*question).Request}, r.state), nil
	}
	if !ok || !u.parked.questions.CompareAndDelete(r.state, found) {
		return nil, invalidParams("the call that asked this is over, or waits on another replica; part of it may have taken effect")
	}
	q := found.(*question)
	q.expiry.Stop()
	q.exchange.attach(r)
	q.answer <- answer
	return q.exchange.await(r)
}

func (x *exchange) attach(r *request) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.current = r
}

// ask puts a request to the client, and returns its result.
func (x *exchange) ask(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
	r := x.first
	switch {
	case !r.canAnswer(method, params) && method == relay.Elicit:
		return json.RawMessage(`{"action":"cancel"}`), nil
	case !r.canAnswer(method, params):
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "this client does not offer " + method}
	case !r.revision.IsStateless():
		return r.askNow(ctx, method, params)
	}
	q := &question{Request: message.Request{Method: method, Params: params}, exchange: x, answer: make(chan json.RawMessage, 1)}
	for questions := x.questions; ; questions = nil {
		select {
		case questions <- q:
		case answer := <-q.answer:
			return answer, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-x.ctx.Done():
			return nil, errors.New("the client has left")
		}
	}
}

// caller returns the client as its servers see it. With roundTrips, a server
// that can give a question as its reply talks with a stateless client directly.
func (x *exchange) caller(roundTrips bool) *relay.Caller {
	r := x.first
	c := &relay.Caller{
		Client: r.client, Capabilities: r.declared(), Meta: r.ownMeta(), LogLevel: r.logLevel(),
		Ask: x.ask, Notify: x.notify, RoundTrips: roundTrips && r.revision.IsStateless(),
	}
	if !c.RoundTrips || strings.HasPrefix(r.state, approvalState) {
		return c
	}
	c.Responses = r.responses
	if r.state != "" {
		c.State = new(strings.TrimPrefix(r.state, serverState))
	}
	return c
}

func (x *exchange) notify(method string, params json.RawMessage) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if r := x.current; r != nil {
		x.outbox.post(func() { r.notify(method, params) })
	}
}

// reportWait tells the client that its call is alive, and waits for a person.
func (x *exchange) reportWait() {
	x.report(tool.Progress{Done: 1, Message: "Waiting for a person to approve this call"})
	x.mu.Lock()
	defer x.mu.Unlock()
	x.waited = x.reported
}

// report sends progress. It counts on from the wait, since progress must only grow.
func (x *exchange) report(p tool.Progress) {
	x.mu.Lock()
	defer x.mu.Unlock()
	r := x.current
	if r == nil || r.meta["progressToken"] == nil {
		return
	}
	x.reported = x.waited + p.Done
	params := &mcp.ProgressNotificationParams{ProgressToken: r.meta["progressToken"], Progress: x.reported, Message: x.user.masker.Mask(p.Message)}
	if p.Total > 0 {
		params.Total = x.waited + p.Total
	}
	x.outbox.post(func() { _ = r.session.NotifyProgress(r.ctx, params) }) // the client may have left
}
