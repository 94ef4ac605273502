// Package operation carries one request to its result: through a server's
// questions, its busy replies and its tasks, and across pauses.
package operation

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/belay-go/belay/internal/relay"
	"github.com/belay-go/belay/mcphub/internal/clock"
	"github.com/belay-go/belay/mcphub/internal/session"
	"github.com/belay-go/belay/mcphub/internal/wire"
	"github.com/belay-go/belay/secret"
	"github.com/belay-go/belay/tool"
)

// maxRounds bounds how often a server can ask for a request again with no person involved.
const maxRounds = 10

// CancelGrace is how long a request that may write still waits for its result
// after its context has ended: a little less than the two seconds that an agent waits.
const CancelGrace = 1800 * time.Millisecond

// A Server is what an operation needs of the hub's server.
type Server struct {
	Life        context.Context // ends when the hub is closed
	Mask        *secret.Masker
	Roots       []string
	Sampling    bool
	CallTimeout time.Duration

	// Send makes a request, on a new connection if that is needed.
	Send func(ctx context.Context, method string, params map[string]any) (json.RawMessage, error)

	// Tell sends a request and ignores its answer, if there is a connection.
	Tell func(*session.Request)

	// Ask puts a question to a person, where no pause is possible.
	Ask func(ctx context.Context, question *tool.Pause) (tool.Answer, error)
}

// An Operation is one request, and all that follows from it.
type Operation struct {
	Server   *Server
	State    *State
	Progress func(tool.Progress) // may be nil

	// Send makes the request itself, with more parameters: the answers so far.
	Send func(ctx context.Context, more map[string]any) (json.RawMessage, error)
}

// UnknownOutcome marks the failure of a call that may have run.
func UnknownOutcome(cause error) error { return fmt.Errorf("%w; %w", cause, tool.ErrUnknownOutcome) }

// NotSent marks the failure of a request that certainly did not reach its server.
func NotSent(cause error) error { return notSent{cause} }

type notSent struct{ cause error }

func (e notSent) Error() string      { return e.cause.Error() }
func (e notSent) Unwrap() error      { return e.cause }
func (notSent) Is(target error) bool { return target == tool.ErrNotSent }

// Run returns the final result, not yet masked, or a pause.
func (op *Operation) Run(ctx context.Context) (json.RawMessage, error) {
	state := op.State
	caller := relay.FromContext(ctx)
	if caller != nil {
		state.Answers = caller.Responses
		state.RequestState = caller.State
	}
	busyWaits := clock.NewBackoff(20*time.Millisecond, time.Second)
	for round := range maxRounds {
		if err := op.answerOrPause(ctx); err != nil {
			return nil, err
		}
		if state.Task != "" {
			return op.awaitTask(ctx, 0)
		}
		raw, err := op.Send(ctx, state.params())
		if visits := urlsToVisit(err); len(visits) > 0 {
			*state = State{Requests: visits, Visits: true}
			continue
		}
		if round == 0 && errors.Is(err, session.ErrNotSent) {
			return nil, NotSent(err)
		}
		if err != nil {
			return nil, err
		}

		result := controlMembers(raw)
		kind := result["resultType"].Str
		oldTask := result["task"]
		switch {
		case kind == "task" && result["taskId"].Str != "":
			*state = State{Task: result["taskId"].Str}
			return op.awaitTask(ctx, pollInterval(gjson.ParseBytes(raw)))
		case oldTask.Get("taskId").Str != "" && !hasContent(raw):
			*state = State{Task: oldTask.Get("taskId").Str, OldTask: true}
			return op.awaitTask(ctx, pollInterval(oldTask))
		case kind == "" || kind == "complete":
			return raw, nil
		case kind != "input_required":
			return nil, UnknownOutcome(fmt.Errorf("its reply is of the unknown type %q", kind))
		}

		requests, err := inputRequests(result["inputRequests"])
		if err != nil {
			return nil, UnknownOutcome(err)
		}
		*state = State{Requests: requests}
		if opaque := result["requestState"]; opaque.Type == gjson.String {
			state.RequestState = &opaque.Str
		}
		if caller != nil && caller.RoundTrips && !op.asksForOwnRoots() {
			return raw, op.checkRelayed()
		}
		switch {
		case len(state.Requests) > 0:
		case state.RequestState == nil:
			return nil, UnknownOutcome(errors.New("its reply asks for input, but names none"))
		default: // the server is busy
			if err := clock.Sleep(ctx, busyWaits.NextBackOff()); err != nil {
				return nil, err
			}
		}
	}
	return nil, fmt.Errorf("it asked for the request again %d times without finishing", maxRounds)
}

// controlMembers returns the members of a result that say how the request goes
// on. It copies none of the others, which may be large.
func controlMembers(raw json.RawMessage) map[string]gjson.Result {
	found := map[string]gjson.Result{}
	for name, value := range wire.Members(raw) {
		switch name {
		case "resultType", "task", "taskId", "inputRequests", "requestState":
			found[name] = gjson.ParseBytes(value)
		}
	}
	return found
}

func hasContent(raw json.RawMessage) bool { return gjson.GetBytes(raw, "content").Type != gjson.Null }

// urlsToVisit returns the elicitations with which a 2025-11-25 server refused a request, if it did.
func urlsToVisit(err error) map[string]inputRequest {
	rpc, ok := errors.AsType[*tool.RPCError](err)
	if !ok || rpc.Code != mcp.CodeURLElicitationRequired {
		return nil
	}
	visits := map[string]inputRequest{}
	for i, params := range gjson.GetBytes(rpc.Data, "elicitations").Array() {
		visits[strconv.Itoa(i)] = inputRequest{Method: session.Elicit, Params: json.RawMessage(params.Raw)}
	}
	return visits
}
