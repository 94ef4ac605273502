package wire

import (
	"cmp"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/belay-go/belay/internal/pieces"
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/provider/internal/markup"
	"github.com/belay-go/belay/tool"
)

// A Reply is what one attempt has brought so far.
type Reply struct {
	ID       string
	Stop     llm.Stop
	Detail   string
	Parts    []llm.Part
	Items    []any // the turn as it is to be sent back
	Warnings []string

	// Partial is the text that had arrived, if the reply broke off.
	Partial string

	// Continuation, if set, is the token with which to ask for the rest.
	Continuation string

	Accepted        bool // the provider has the request, and may bill for it
	Generated       int  // bytes of text, reasoning and arguments so far
	Usage           llm.Usage
	UsageFinal      bool // Usage counts the whole turn, and not only its start
	Estimated       bool // Usage is belay's estimate
	HourCacheWrites int  // the cache writes with a TTL of an hour, which cost more

	// ReportedCost is what the server says that it charged, if it says.
	ReportedCost llm.Cost

	// OnArguments, if set, takes the pieces of each call's arguments.
	OnArguments func(callID, name, piece string)

	prompt    *Prompt
	onDelta   markup.Emit
	callNames map[string]string // by id
	texts     []*pieces.Text
}

// NewReply returns an empty reply to p. onDelta may be nil.
func NewReply(p *Prompt, onDelta markup.Emit) *Reply {
	return &Reply{Stop: llm.StopEnd, prompt: p, onDelta: onDelta, callNames: map[string]string{}}
}

// NewText returns a place to gather what comes in pieces. It is emptied when [Reply.Read] returns.
func (r *Reply) NewText() *pieces.Text {
	text := new(pieces.Text)
	r.texts = append(r.texts, text)
	return text
}

// Emit passes on a piece of the turn.
func (r *Reply) Emit(kind llm.DeltaKind, text string) {
	r.Generated += len(text)
	if r.onDelta != nil && text != "" {
		r.onDelta(kind, text)
	}
}

// EmitArguments passes on a piece of a call's arguments, if the call has an id and a name by now.
func (r *Reply) EmitArguments(callID, name, piece string) {
	if r.OnArguments != nil && callID != "" && name != "" && piece != "" {
		r.OnArguments(callID, name, piece)
	}
}

// Refuse marks the turn as refused, for the given reason.
func (r *Reply) Refuse(detail string) {
	r.Stop = llm.StopRefusal
	r.Detail = detail
}

// AddText adds text or reasoning, unless it is empty.
func (r *Reply) AddText(kind llm.PartKind, text string) {
	if text != "" {
		r.Parts = append(r.Parts, llm.Part{Kind: kind, Text: text})
	}
}

// AddCall adds a call and returns it, with an id of its own and arguments that
// are a JSON object. Stop must have been set.
func (r *Reply) AddCall(kind llm.PartKind, raw RawCall) *llm.Call {
	call := r.NewCall(raw)
	r.Parts = append(r.Parts, llm.Part{Kind: kind, Call: call})
	return call
}

// NewCall is AddCall for a call that is not among the turn's parts.
func (r *Reply) NewCall(raw RawCall) *llm.Call {
	call := &llm.Call{ID: raw.ID, Name: cmp.Or(raw.Name, "_")}
	for n := len(r.callNames); call.ID == "" || r.callNames[call.ID] != ""; n++ {
		call.ID = generateID(len(r.prompt.Request.Messages), n)
	}
	r.callNames[call.ID] = call.Name

	arguments, ok := parseArguments(raw.Arguments)
	call.Arguments = arguments
	// The arguments of a call that was cut off may have been about to start.
	call.Malformed = !ok || r.Stop == llm.StopLength && isAbsent(raw.Arguments)
	return call
}

// AddHostedResult adds the outcome of a call that the provider ran.
func (r *Reply) AddHostedResult(id, text string, failed bool) {
	result := &llm.Result{CallID: id, Name: r.callNames[id], IsError: failed}
	if text != "" {
		result.Content = []tool.Content{{Text: text}}
	}
	r.Parts = append(r.Parts, llm.Part{Kind: llm.PartHostedResult, Result: result})
}

// CheckListing warns of allowed tools that a hosted server's listing lacks.
func (r *Reply) CheckListing(label string, tools gjson.Result) {
	listed := map[string]bool{}
	for _, t := range tools.ForEach {
		listed[t.Get("name").Str] = true
	}
	for _, h := range r.prompt.Request.Hosted {
		for _, name := range h.AllowedTools {
			if h.Label == label && !listed[name] {
				r.Warnings = append(r.Warnings, fmt.Sprintf("hosted server %q has no tool %q, which allowed_tools names", label, name))
			}
		}
	}
}

// maxReplayed is more than any window holds, so a longer turn is never sent back.
const maxReplayed = 16 << 20

// Message returns the finished turn. Its replay has no digest yet.
func (r *Reply) Message() *llm.Message {
	m := &llm.Message{Role: llm.RoleAssistant, Parts: r.Parts}
	if len(r.Items) > 0 && r.Generated <= maxReplayed {
		m.Replay = &llm.Replay{
			Format: r.prompt.rules.ReplayFormat,
			Data:   marshal(r.Items),
			Prefix: r.prompt.prefix(),
		}
	}
	return m
}
