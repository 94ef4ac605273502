package mcphub

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/belay-go/belay/internal/toolname"
	"github.com/belay-go/belay/mcphub/internal/content"
	"github.com/belay-go/belay/mcphub/internal/operation"
	"github.com/belay-go/belay/mcphub/internal/sandbox"
	"github.com/belay-go/belay/mcphub/internal/session"
	"github.com/belay-go/belay/mcphub/internal/wire"
	"github.com/belay-go/belay/tool"
)

// Call runs the tool that call.Server and call.Tool name or, if they are empty,
// the one published as call.Name. It asks for no approval and does not check the
// arguments against the schema, but it refuses a tool that is not offered.
//
// A call that may have run is never sent again: its error wraps
// [tool.ErrUnknownOutcome]. The error of one that could not reach its server wraps
// [tool.ErrNotSent], and a server's own error is a [*tool.RPCError]. A
// [*tool.Pause] asks for input or a sign-in; call again with the answer, on this
// hub or another with the same server.
//
// If ctx ends while a tool that is not read-only runs, Call waits up to 1.8
// seconds for its result, and only then cancels it.
//
// While call.Progress runs, nothing more is read from the server, so it must return quickly.
func (h *Hub) Call(ctx context.Context, call *tool.Call) (*tool.Result, error) {
	state, err := operation.Resume(call.Answer)
	if err != nil {
		return nil, h.use(ctx).mask.Error(err)
	}
	var res *tool.Result
	b, err := h.use(ctx).target(ctx, call)
	if err == nil {
		res, err = b.upstream.call(ctx, b.tool, call, state)
	}
	if pause, ok := errors.AsType[*tool.Pause](err); ok {
		return nil, pause
	}
	if b.upstream != nil {
		err = b.upstream.failure(err)
	}
	// After a sign-in a task is polled again, but any other call is sent again.
	if errors.Is(err, ErrNeedsLogin) && (state.Task != "" || !errors.Is(err, tool.ErrUnknownOutcome)) {
		return nil, state.Pause(loginPause(err))
	}
	return res, err
}

// target returns the tool that a call names.
func (p *pool) target(ctx context.Context, call *tool.Call) (binding, error) {
	if call.Server == "" {
		return p.resolve(ctx, toolname.Normalize(call.Name))
	}
	u, err := p.upstream(call.Server)
	if err != nil || call.Tool != "" {
		return binding{upstream: u, tool: call.Tool}, err
	}
	b, err := p.resolve(ctx, toolname.Normalize(call.Name))
	if err == nil && b.upstream != u {
		return binding{}, u.failure(fmt.Errorf("%w: %q", ErrUnknownTool, call.Name))
	}
	return b, err
}

func (u *upstream) call(ctx context.Context, name string, call *tool.Call, state *operation.State) (*tool.Result, error) {
	if u.server.rules().Denies(name) {
		return nil, denied(name)
	}
	limits := u.pool.cfg.Limits
	args, err := wire.Arguments(call.Arguments, limits.MessageBytes, limits.JSONDepth)
	if err != nil {
		return nil, err
	}
	if o := u.currentOffer(); o != nil && o.listing.Find(name) == nil {
		u.invalidateIfExpired()
	}

	var called *offeredTool
	build := func(s *session.Session, o *offer) (*session.Request, error) {
		t, err := u.lookUp(o, name)
		if err != nil {
			return nil, err
		}
		called = t
		return t.request(s, call, args)
	}
	raw, err := u.newOperation(state, call.Progress, build).Run(ctx)
	if errors.Is(err, errNoURI) {
		return u.describeResources(ctx)
	}
	if err != nil {
		return nil, err
	}
	res := content.Result(raw, u.mask)
	if confined := u.server.Sandbox; confined != nil {
		sandbox.Explain(res, u.server.Name, confined.NoNetwork)
	}

	// Waiting is worth it only for a tool's first use since the list last changed.
	if called != nil && !res.IsError && !called.succeeded.Swap(true) {
		if s := u.currentSession(); s != nil && s.AnnouncesChanges {
			u.pool.expectAnnouncement()
		}
	}
	return res, nil
}

// request returns the request for a call of t.
func (t *offeredTool) request(s *session.Session, call *tool.Call, args json.RawMessage) (*session.Request, error) {
	d := t.definition
	if call.Fingerprint != "" && call.Fingerprint != t.fingerprint() {
		return nil, fmt.Errorf("tool %q: %w", d.Name, ErrChanged)
	}
	if d.Reader {
		return readerRequest(args)
	}
	req := &session.Request{Method: session.CallTool, Params: map[string]any{"name": d.Name, "arguments": args}, Meta: call.Meta}
	if s.TakesTasks && d.NeedsTask() {
		req.Params["task"] = struct{}{}
	}
	if !t.spec.IsReadOnly() {
		req.Grace = operation.CancelGrace
	}
	return req, nil
}
