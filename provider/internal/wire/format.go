// Package wire holds what the wire formats have in common. It encodes tools and
// past messages once, repairs a history for the provider that reads it next, and
// collects a reply.
//
// A request goes from [NewPrompt] through [Prompt.Encode] and [Format.Request]
// to [Prompt.Body]. Its reply goes through [Reply.Read] to [Reply.Message].
package wire

import (
	"github.com/tidwall/gjson"

	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/provider/internal/adapt"
	"github.com/belay-go/belay/provider/internal/catalog"
	"github.com/belay-go/belay/provider/internal/failure"
)

// A Format is one API's way to write requests and replies. It is safe for concurrent use.
type Format interface {
	Rules() *Rules

	// EncodeHosted returns the entries that req's hosted servers add to the tools.
	EncodeHosted(req *llm.Request) (entries []Object, warnings []string, err error)

	// EncodeTool returns a tool's definition. If native, the provider hides deferred tools itself.
	EncodeTool(t *llm.Tool, native bool) Object

	// EncodeTurn returns the entries that a turn adds to the conversation.
	EncodeTurn(p *Prompt, t *Turn) []any

	// Request returns all of a request but its tools and conversation.
	Request(p *Prompt) *Request

	// Decoder returns a decoder that fills r.
	Decoder(p *Prompt, r *Reply) Decoder

	// Replayable reports whether an item of an earlier reply still makes sense
	// beside the servers and tools of p.
	Replayable(p *Prompt, item gjson.Result) bool

	// AsReply returns the items of a turn as a whole reply that a [Decoder] reads.
	AsReply(items gjson.Result) string
}

// A Decoder fills a [Reply] from a stream's events. A reply that was not
// streamed is a single event.
type Decoder interface {
	// Event takes one event, and reports whether it was the last.
	Event(event gjson.Result) (last bool, err error)

	// Finish completes the reply. sawDone says whether the stream ended with "[DONE]".
	Finish(sawDone bool) error

	// Partial returns the text that has been emitted, for a reply that broke off.
	Partial() string
}

// Rules says what a provider accepts. A host may change them before their first use.
type Rules struct {
	// ReplayFormat is the [llm.Replay.Format] of the turns that may be sent back
	// as they came. Stored sessions hold it.
	ReplayFormat string

	// Model is what is known of the model. Its Window is zero if nothing is.
	Model catalog.Model

	Dialect  adapt.Dialect
	MaxTools int
	Deferral Deferral
	Files    FileRules
	Quirks   Quirks // those known before any request

	// Alternates means that a conversation starts and ends with the user, who takes turns with the model.
	Alternates bool

	SchemaWithTools      bool // one request can have an output schema and tools
	SchemaInInstructions bool // the schema's own field steers decoding, but the model never reads it

	MaxTemperature float64 // zero for the usual 2

	// ReasoningExcludesControls means that a model which is told to reason takes
	// no temperature, and cannot be made to call a tool.
	ReasoningExcludesControls bool

	// BindsReasoning means that reasoning is valid only after the very prefix
	// that it was produced with.
	BindsReasoning bool

	// RejectsReasoning, if set, reports whether a failure blames replayed reasoning.
	RejectsReasoning func(*failure.Error) bool

	// SearchStep, if set, returns the id of the provider's own tool search that
	// an item starts or ends. Such a search can span turns.
	SearchStep func(item gjson.Result) (starts, ends string)
}

// A Deferral says when a provider can itself hide tools until they are found.
type Deferral int

// The kinds of [Deferral].
const (
	NoDeferral     Deferral = iota
	RevealByResult          // any tool's result can reveal them
	RevealBySearch          // only a search tool reveals them
)

// A Request is a format's layout of an HTTP request.
type Request struct {
	Path   string // after the base URL
	Query  string
	Header map[string]string

	Leading     Object // fields that come first, since they seldom change
	ToolsOpen   string // what comes before the definitions, inside the "tools" array
	ToolsClose  string // and after them
	MessagesKey string // the field that holds the conversation
	System      Object // an entry that goes before the conversation
	Fields      Object // the rest

	// If the encoded conversation ends with OldEnd, NewEnd is sent in its place.
	OldEnd string
	NewEnd string
}
