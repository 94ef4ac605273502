package operation

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/belay-go/belay/internal/relay"
	"github.com/belay-go/belay/mcphub/internal/wire"
)

var errNoSampling = errors.New(`it asks to use the client's model, which needs "sampling": true in its entry`)

// askCaller puts a server's request, which is masked already, to a gateway's client.
func askCaller(ctx context.Context, caller *relay.Caller, method string, params json.RawMessage) (map[string]any, error) {
	raw, err := caller.Ask(ctx, method, params)
	if err != nil {
		return nil, err
	}
	result := map[string]any{}
	for name, value := range wire.Members(raw) {
		result[name] = value
	}
	return result, nil
}

// relays reports whether a gateway's client is the one to answer a server's request.
func (op *Operation) relays(method string) bool {
	switch method {
	case relay.Elicit:
		return true
	case relay.Sample:
		return op.Server.Sampling
	case relay.ListRoots:
		return len(op.Server.Roots) == 0
	}
	return false
}

// asksForOwnRoots reports whether the server wants roots, which its entry fixes.
func (op *Operation) asksForOwnRoots() bool {
	for _, req := range op.State.Requests {
		if req.Method == relay.ListRoots && !op.relays(req.Method) {
			return true
		}
	}
	return false
}

// checkRelayed returns why the server's requests cannot go to the client as they are, or nil.
func (op *Operation) checkRelayed() error {
	for _, req := range op.State.Requests {
		if req.Method == relay.Sample && !op.relays(req.Method) {
			return errNoSampling
		}
	}
	return op.State.mask(op.Server.Mask)
}
