package agent

import (
	"encoding/json"
	"time"

	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/tool"
)

// An EventKind says what happened. Later releases may add kinds.
type EventKind string

// The kinds of [Event], with the fields that each sets.
const (
	EventText       EventKind = "text"       // Text: a piece of the model's turn
	EventReasoning  EventKind = "reasoning"  // Text
	EventArguments  EventKind = "arguments"  // CallID, Name and Text: a piece of a call's arguments, as the model writes them
	EventRetry      EventKind = "retry"      // Text: why the turn starts again; its earlier pieces are void
	EventTurnEnd    EventKind = "turnEnd"    // Turn
	EventToolStart  EventKind = "toolStart"  // the call's fields
	EventProgress   EventKind = "progress"   // the call's fields, and Progress
	EventToolResult EventKind = "toolResult" // the call's fields, Text and IsError; also for a call that never started
	EventHostedCall EventKind = "hostedCall" // the call's fields, Text and IsError
	EventPending    EventKind = "pending"    // the call's fields, and Pending
	EventMessage    EventKind = "message"    // Text of a message from [Agent.Steer], now part of the session
	EventNote       EventKind = "note"       // Name and Value of a note that was set, such as the to-do list
	EventSummary    EventKind = "summary"    // Text
	EventWarning    EventKind = "warning"    // Text
	EventDone       EventKind = "done"       // Result; always the last event
)

// An Event is something that happened during a run. Its texts come from models
// and servers, and are untrusted.
type Event struct {
	Kind EventKind `json:"kind"`
	Seq  int       `json:"seq,omitempty"` // counts the run's events, from 1
	Time time.Time `json:"time,omitzero"`

	// MessageID names the turn that a piece or a call is part of, or the user's
	// message. BlockID groups the pieces of one text, reasoning or call. Both are
	// unique within the session, except that a turn lost in a crash passes its ids on.
	MessageID string `json:"messageId,omitempty"`
	BlockID   string `json:"blockId,omitempty"`

	// Agent and Thread tell a sub-agent's events from the main agent's, which have neither.
	Agent  string `json:"agent,omitempty"`
	Thread int    `json:"thread,omitempty"`

	CallID    string          `json:"callId,omitempty"`
	ParentID  string          `json:"parentId,omitempty"` // the CallID of the script that made the call, if any
	Name      string          `json:"name,omitempty"`
	Server    string          `json:"server,omitempty"`
	Tool      string          `json:"tool,omitempty"`
	Arguments json.RawMessage `json:"arguments,omitempty"`

	Text     string          `json:"text,omitempty"`
	IsError  bool            `json:"isError,omitempty"`
	Value    json.RawMessage `json:"value,omitempty"`
	Progress *tool.Progress  `json:"progress,omitempty"`
	Pending  *Pending        `json:"pending,omitempty"`
	Turn     *Turn           `json:"turn,omitempty"`
	Result   *Result         `json:"result,omitempty"`
}

// A Turn sums up one model request.
type Turn struct {
	Model  string    `json:"model"` // the one that answered, as PROVIDER:ID
	Stop   llm.Stop  `json:"stop"`
	Usage  llm.Usage `json:"usage"`
	Cost   llm.Cost  `json:"cost"`
	Tokens int       `json:"tokens"` // how much of the window is in use; zero if not reported

	// Message is the whole turn, as the session holds it. It must not be changed.
	Message *llm.Message `json:"-"`
}

// An eventStream hands events to the goroutine that ranges over Stream. A nil one drops them.
type eventStream struct {
	events chan Event
	closed chan struct{}
}

func (s *eventStream) emit(ev Event) {
	if s == nil {
		return
	}
	select {
	case s.events <- ev:
	case <-s.closed:
	}
}

// flush returns once every earlier event has been handled.
func (s *eventStream) flush() { s.emit(Event{}) }
