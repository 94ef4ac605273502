package mcphub

import (
	"context"
	"encoding/json"
	"errors"
	"maps"

	"github.com/belay-go/belay/internal/relay"
	"github.com/belay-go/belay/mcphub/internal/clock"
	"github.com/belay-go/belay/mcphub/internal/operation"
	"github.com/belay-go/belay/mcphub/internal/session"
	"github.com/belay-go/belay/tool"
)

// A builder makes a request. It runs anew for each send, since a reconnect may
// change what the server offers.
type builder func(*session.Session, *offer) (*session.Request, error)

// fixed returns the builder of a request that does not depend on the offer.
func fixed(method string, params map[string]any) builder {
	return func(*session.Session, *offer) (*session.Request, error) {
		return &session.Request{Method: method, Params: maps.Clone(params)}, nil
	}
}

func (u *upstream) operationServer() *operation.Server {
	return &operation.Server{
		Life: u.life, Mask: u.mask, Roots: u.server.Roots, Sampling: u.server.Sampling, CallTimeout: u.server.CallTimeout,
		Tell: u.tell, Ask: u.askPerson,
		Send: func(ctx context.Context, method string, params map[string]any) (json.RawMessage, error) {
			return u.send(ctx, fixed(method, params))
		},
	}
}

// newOperation returns the operation that carries a request on from state.
func (u *upstream) newOperation(state *operation.State, progress func(tool.Progress), build builder) *operation.Operation {
	send := func(ctx context.Context, more map[string]any) (json.RawMessage, error) {
		return u.send(ctx, func(s *session.Session, o *offer) (*session.Request, error) {
			req, err := build(s, o)
			if err != nil {
				return nil, err
			}
			maps.Copy(req.Params, more)
			req.Progress = progress
			return req, nil
		})
	}
	return &operation.Operation{Server: u.operationServer(), State: state, Progress: progress, Send: send}
}

func (u *upstream) tell(req *session.Request) {
	if s := u.currentSession(); s != nil {
		s.Tell(req)
	}
}

// send makes one request. It is sent once more only if it surely did not run
// and a new session or tool list can help.
func (u *upstream) send(ctx context.Context, build builder) (json.RawMessage, error) {
	raw, again, err := u.sendOnce(ctx, build)
	if again {
		raw, _, err = u.sendOnce(ctx, build)
	}
	return raw, err
}

func (u *upstream) sendOnce(ctx context.Context, build builder) (raw json.RawMessage, again bool, err error) {
	s, o, err := u.ready(ctx)
	if err != nil {
		return nil, false, session.NotSent(err)
	}
	req, err := build(s, o)
	if err != nil {
		return nil, false, err
	}
	req.Limits = u.callLimits()
	if caller := relay.FromContext(ctx); caller != nil {
		defer u.callers.Add(caller)()
		req.Relayed = u.relayed(caller)
	}
	raw, err = s.Do(ctx, req)
	u.observe(s, err)
	switch {
	case errors.Is(err, session.ErrUnanswered) && req.Method == session.CallTool:
		return nil, false, operation.UnknownOutcome(err)
	case session.HeadersOutdated(err):
		u.invalidate()
		return nil, true, err
	}
	return raw, errors.Is(err, session.ErrGone), err
}

func (u *upstream) callLimits() clock.Limits {
	return clock.Limits{Name: "call", Total: u.server.CallTimeout, Idle: u.server.IdleTimeout}
}
