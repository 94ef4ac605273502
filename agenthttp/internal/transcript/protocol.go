package transcript

import (
	"encoding/json"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/belay-go/belay/agent"
)

// An Event is one JSON object of a stream.
type Event map[string]any

// A Request is all that is taken from a client's copy of the conversation.
type Request struct {
	Input     agent.Input // its Session, and any new message
	Decisions []Answer
}

// A List is a list in a request. Its length is limited, since a body of empty
// items would take a hundred times its size in memory.
type List[T any] []T

// UnmarshalJSON implements [json.Unmarshaler].
func (l *List[T]) UnmarshalJSON(data []byte) error {
	const maxItems = 100_000
	if gjson.GetBytes(data, "#").Int() > maxItems {
		return fmt.Errorf("a list has more than the limit of %d items", maxItems)
	}
	return json.Unmarshal(data, (*[]T)(l))
}

// An Answer is a client's reply to an item, which makes a decision once the item is known.
type Answer struct {
	Item   string
	Decide func(agent.Pending) (agent.Decision, error)
}

// An Item is a pending item as the session's owner sees it.
type Item struct {
	agent.Pending
	ToolCallID string `json:"toolCallId"` // the id of its part
	Yours      bool   `json:"yours"`      // this user may say yes to it
}

// An Outcome is how a session stands when a stream ends.
type Outcome struct {
	Status  agent.Status `json:"status"`
	Pending []Item       `json:"pending"`
}

// A Protocol writes one stream.
type Protocol interface {
	// Start returns the events that go out at once.
	Start() []Event

	// Follow starts on the reply to the user's message at this index. If items is
	// not empty, the client has just decided them, and has the reply up to there.
	Follow(t *Transcript, message int, items []string) (*Cursor, []Event)

	Change(Change) []Event
	Finish(Outcome) []Event
	Fail(code, message string) []Event
}
