package agent

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/belay-go/belay/tool"
)

// ErrDecided is the error for a second decision on one item.
var ErrDecided = errors.New("already decided")

// A Pending item is something that a run waits for a person to decide.
type Pending struct {
	ID      string         `json:"id"` // unique within the session
	Kind    tool.PauseKind `json:"kind"`
	Actions []Action       `json:"actions"` // the decisions that it allows

	// The call that is waiting.
	CallID    string          `json:"callId"`
	Name      string          `json:"name"`
	Server    string          `json:"server"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
	Hosted    bool            `json:"hosted,omitempty"` // the provider would make it
	Agent     string          `json:"agent,omitempty"`  // the sub-agent that asks, if any

	// What a question, input or login asks for.
	Message string          `json:"message,omitempty"`
	Schema  json.RawMessage `json:"schema,omitempty"`
	URL     string          `json:"url,omitempty"`
}

// An Action is a kind of decision.
type Action string

// The actions.
const (
	Approve Action = "approve" // run the call; for a URL or a login, it is done
	Edit    Action = "edit"    // run the call with other arguments
	Reject  Action = "reject"  // do not run the call, or decline to answer
	Respond Action = "respond" // answer; for an approval, the text stands in for the result
)

// A Decision settles one [Pending] item.
type Decision struct {
	ID     string `json:"id"`
	Action Action `json:"action"`

	ForSession bool            `json:"forSession,omitempty"` // with Approve: also this tool's later calls
	Arguments  json.RawMessage `json:"arguments,omitempty"`  // with Edit
	Text       string          `json:"text,omitempty"`       // with Reject, the reason; with Respond, the answer (JSON for a form)
	By         string          `json:"by,omitempty"`         // who decided, for the record
}

// An Approver decides a pending item while the run waits; the decision's ID
// may be left empty. A run asks about one item at a time, after its earlier
// events have been delivered. The zero Decision, an invalid one, an error or a
// panic leaves the item pending, so the run pauses.
type Approver func(ctx context.Context, item Pending) (Decision, error)
