package operation

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/belay-go/belay/internal/relay"
	"github.com/belay-go/belay/mcphub/internal/elicit"
	"github.com/belay-go/belay/mcphub/internal/session"
	"github.com/belay-go/belay/tool"
)

// ErrNobodyToAsk is the error of [Server.Ask] if there is no person.
var ErrNobodyToAsk = errors.New("it needs an answer from a person, and there is nobody to ask")

// Answer answers a server that waits for the answer, as before revision 2026-07-28.
// caller is the gateway's client that the request is for, or nil.
func (s *Server) Answer(ctx context.Context, caller *relay.Caller, method string, params json.RawMessage) (map[string]any, error) {
	switch {
	case method == session.ListRoots && len(s.Roots) > 0:
		return listRoots(s.Roots)
	case method == relay.Sample && s.Sampling && caller != nil:
		return askCaller(ctx, caller, method, s.Mask.JSON(params))
	case method != session.Elicit:
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "this client does not offer " + method}
	}
	params, err := elicit.Mask(params, s.Mask)
	if err != nil {
		return nil, err
	}
	question, err := elicit.Question(params)
	if err != nil {
		return nil, err
	}
	if caller != nil {
		return askCaller(ctx, caller, method, params)
	}
	answer, err := s.Ask(ctx, question)
	if err != nil {
		return elicit.Cancel(), nil // the caller's error is not the server's business
	}
	return elicit.Result(question, answer)
}

// RunAsking is Run for a request that cannot pause. Its questions go to [Server.Ask].
func (op *Operation) RunAsking(ctx context.Context) (json.RawMessage, error) {
	for range maxRounds {
		raw, err := op.Run(ctx)
		question, paused := errors.AsType[*tool.Pause](err)
		if !paused {
			return raw, err
		}
		answer, err := op.Server.Ask(ctx, question)
		if errors.Is(err, ErrNobodyToAsk) && op.State.Cancel() {
			continue
		}
		if err != nil {
			return nil, err
		}
		answer.State = question.State
		op.State, err = Resume(&answer)
		if err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("it asked for input %d times without finishing", maxRounds)
}
