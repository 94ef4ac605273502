package agent

import (
	"encoding/json"

	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/tool"
)

// Input starts or continues a session. With nothing but Session, it continues
// a run that was paused or stopped.
type Input struct {
	// Session names the conversation. Empty starts one with a new id.
	Session string

	// Owner is recorded when the session starts. Later input must name the same
	// owner, or the session is [ErrNotFound].
	Owner string

	// Prompt and Files make a new user message, which rejects whatever is pending.
	Prompt string
	Files  []tool.File

	// Messages are earlier turns from elsewhere, to go before the prompt.
	Messages []*llm.Message

	// Schema is a JSON Schema that the answer to this message must fit.
	Schema json.RawMessage

	// Decisions settle pending items. Either all are recorded or none is.
	Decisions []Decision

	// Notes are stored with the session; see [Scope.Note].
	Notes map[string]json.RawMessage

	// Tools are offered in this run alone, such as one user's own servers.
	Tools []tool.Set
}

// Prompt returns the input that starts a session with text.
func Prompt(text string) Input { return Input{Prompt: text} }
