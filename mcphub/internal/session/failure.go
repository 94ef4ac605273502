package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/belay-go/belay/internal/schema"
	"github.com/belay-go/belay/mcphub/internal/clock"
	"github.com/belay-go/belay/mcphub/internal/wire"
	"github.com/belay-go/belay/tool"
)

// What can be known of a request that failed. An error may be of several kinds.
var (
	ErrUnanswered  = errors.New("the request may have run")
	ErrNotSent     = errors.New("the request did not run, and may be taken later")
	ErrGone        = errors.New("the request did not run, and the session is over")
	ErrTransport   = errors.New("the server may be down")
	ErrUnreachable = errors.New("the server cannot be reached")
)

// ErrNeedsLogin marks a request that waits for a sign-in. The hub exports it.
var ErrNeedsLogin = errors.New("sign-in needed")

// NotSent returns err as an [ErrNotSent].
func NotSent(err error) error { return withKinds(err, ErrNotSent) }

// A failure reads as its cause, and also matches its kinds.
type failure struct {
	cause error
	kinds []error
}

func withKinds(cause error, kinds ...error) error { return &failure{cause, kinds} }

func (f *failure) Error() string   { return f.cause.Error() }
func (f *failure) Unwrap() []error { return append([]error{f.cause}, f.kinds...) }

// unanswered returns the error of an exchange that ended with no reply. ctx is the caller's.
func (s *Session) unanswered(ctx context.Context, ex *exchange, sendErr error) error {
	sent := sendError(sendErr)
	interrupted := ex.ctx.Err() != nil
	sessionEnded := s.ctx.Err() != nil && ctx.Err() == nil
	cause := sendErr
	switch {
	case sessionEnded:
		cause = s.withStrayError(context.Cause(s.ctx))
	case interrupted:
		cause = s.withStrayError(context.Cause(ex.ctx))
	case ctx.Err() != nil && !errors.Is(sendErr, ctx.Err()):
		cause = fmt.Errorf("%w; %w", context.Cause(ctx), sendErr)
	}

	var kinds []error
	switch {
	case !sent.Refused:
		kinds = append(kinds, ErrUnanswered)
		if interrupted {
			s.cancel(ex)
		}
	case sessionEnded, sent.Gone, sent.Status == http.StatusBadRequest && s.refusesPingToo(ctx, ex, sendErr):
		kinds = append(kinds, ErrGone, ErrNotSent)
		if s.streamable != nil && sent.Gone {
			s.streamable.ForgetSession()
		}
	case sent.Final && ctx.Err() == nil:
		kinds = append(kinds, ErrUnreachable, ErrNotSent)
	case sent.Transient:
		kinds = append(kinds, ErrNotSent)
	}
	if ctx.Err() == nil {
		kinds = append(kinds, ErrTransport)
	}
	return withKinds(cause, kinds...)
}

// failedReply returns the error of a reply that is one, or that could not be read.
func (s *Session) failedReply(ctx context.Context, ex *exchange, err error) error {
	rpc, fromServer := err.(*tool.RPCError) //nolint:errorlint // a wrapped one is not surely this request's
	if !fromServer {
		return withKinds(s.cfg.Mask.Error(err), ErrUnanswered)
	}
	if err := schema.CheckShape(rpc.Data, s.cfg.MaxDepth, schema.MaxListItems); err != nil {
		return withKinds(err, ErrUnanswered)
	}
	err = rpc.Masked(s.cfg.Mask)
	serverDefined := -32099 <= rpc.Code && rpc.Code <= -32000
	if rpc.Code != jsonrpc.CodeInvalidRequest && !serverDefined || !s.refusesPingToo(ctx, ex, err) {
		return err
	}
	// A server can also be failing at everything, after the tool has run.
	if ex.method == CallTool && rpc.Code != jsonrpc.CodeInvalidRequest {
		s.Retire()
		return err
	}
	return withKinds(err, ErrGone, ErrNotSent)
}

// refusesPingToo finds out whether a refusal was meant for the session rather
// than the request. Once they have forgotten it, many servers answer 400, or 200
// with an error, where the specification says 404.
func (s *Session) refusesPingToo(ctx context.Context, ex *exchange, refusal error) bool {
	if ex.method == ping || ex.method == initialize || s.streamable == nil || !s.streamable.HasSession() {
		return false
	}
	_, err := s.Do(ctx, &Request{Method: ping, Limits: clock.Limits{Total: noticeTimeout}})
	if errors.Is(err, ErrGone) {
		return true
	}
	if status := sendError(refusal).Status; status != 0 {
		return sendError(err).Status == status && code(err) != jsonrpc.CodeMethodNotFound
	}
	return err != nil && err.Error() == refusal.Error()
}

// withStrayError adds to err the server's latest error that named no request.
func (s *Session) withStrayError(err error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.strayError == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return fmt.Errorf("%w; it had sent an error for no request: %s", err, s.cfg.Mask.Error(s.strayError).Error())
}

// sendError returns what the transport knows of err, which may be nothing.
func sendError(err error) *wire.SendError {
	failure, _ := errors.AsType[*wire.SendError](err)
	return cmp.Or(failure, new(wire.SendError))
}

// rpcError returns the server's JSON-RPC error inside err, or nil.
func rpcError(err error) *tool.RPCError {
	rpc, _ := errors.AsType[*tool.RPCError](err)
	return rpc
}

func code(err error) int64 {
	if rpc := rpcError(err); rpc != nil {
		return rpc.Code
	}
	return 0
}

// Answered reports whether err is the server's own answer, a JSON-RPC error.
func Answered(err error) bool { return rpcError(err) != nil }

// HeadersOutdated reports whether the server refused a call because its
// headers follow an old definition of the tool.
func HeadersOutdated(err error) bool {
	return sendError(err).Refused && code(err) == mcp.CodeHeaderMismatch
}
