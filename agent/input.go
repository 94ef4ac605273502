package agent

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/belay-go/belay/agent/internal/message"
	"github.com/belay-go/belay/internal/journal"
	"github.com/belay-go/belay/internal/schema"
	"github.com/belay-go/belay/internal/stored"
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

	// Untrusted says that the user did not write Prompt, as with a server's prompt
	// or a webhook's text. Under [tool.Guard] it then taints, and vouches for nothing.
	Untrusted bool

	// MessageID names that message. [Agent.Steer] drops one whose id the session
	// has had, so it is safe to send again.
	MessageID string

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

	// Spent is how much of [Config.MaxCost] is used already, in US dollars, for a
	// ceiling that spans prompts. It includes the earlier runs on this prompt,
	// which count in any case. It is not stored, nor part of the result's cost.
	Spent float64

	// Instructions follow the agent's, and count as the user's own words too. Model,
	// Effort and MaxCost, if set, replace the agent's. All are for this run alone.
	Instructions string
	Model        llm.Model
	Effort       string
	MaxCost      float64

	// Budget, if set, is a limit that this run shares with others, such as its owner's.
	Budget *Budget

	// Validate, if set, judges the answer, which is JSON if there is a schema. Its
	// error goes back to the model for repair, twice; then the run fails with [ErrInvalidAnswer].
	Validate func(ctx context.Context, answer string) error

	// Compact replaces all but the latest message with a summary before the
	// model's next turn. For a session that is done, that is all the run does.
	Compact bool

	// IfDue runs the session only if it has input that no run has taken up, or
	// was interrupted. Otherwise the result has the status that it rests in.
	IfDue bool

	// Drain, once it is closed, lets the steps in flight finish and starts no
	// more. The run ends as interrupted, so that another process can go on.
	Drain <-chan struct{}
}

const maxAttachmentBytes = 32 << 20 // of one message

// Prompt returns the input that starts a session with text.
func Prompt(text string) Input { return Input{Prompt: text} }

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrInvalidInput, fmt.Errorf(format, args...))
}

func (in *Input) hasMessage() bool { return strings.TrimSpace(in.Prompt) != "" || len(in.Files) > 0 }

// speaks reports whether the input adds to the conversation.
func (in *Input) speaks() bool { return in.hasMessage() || len(in.Messages) > 0 }

// assignSession gives a new session its id.
func (in *Input) assignSession() error {
	if in.Session != "" {
		return nil
	}
	if !in.speaks() {
		return invalid("there is no prompt, and no session to continue")
	}
	in.Session = strings.ToLower(rand.Text()[:16])
	return nil
}

// check finds what is wrong with the input whatever the session holds.
func (in *Input) check() error {
	for _, id := range []string{in.Session, in.Owner, in.MessageID} {
		if err := stored.CheckID(id); err != nil {
			return invalid("%w", err)
		}
	}
	size := 0
	for _, f := range in.Files {
		size += len(f.Data)
	}
	switch {
	case size > maxAttachmentBytes:
		return invalid("the attachments have %d bytes, past the limit of %d for one message", size, maxAttachmentBytes)
	case len(in.Decisions) > 0 && in.speaks():
		return invalid("a new message rejects what is pending, so it cannot come with decisions")
	case in.Schema != nil && !in.hasMessage():
		return invalid("a schema must come with the prompt whose answer it describes")
	case !(in.Spent >= 0):
		return invalid("what was spent must be zero or more")
	case slices.Contains(in.Tools, nil):
		return invalid("a tool set is nil")
	}
	for key, value := range in.Notes {
		if err := stored.CheckJSON(value); err != nil {
			return invalid("note %q: %w", key, err)
		}
	}
	for _, d := range in.Decisions {
		if err := schema.CheckDepth(d.Arguments, schema.DefaultMaxDepth); err != nil {
			return invalid("edited arguments: %w", err)
		}
	}
	if in.Schema == nil {
		return nil
	}
	err := schema.CheckDepth(in.Schema, schema.DefaultMaxDepth)
	if err == nil {
		_, err = schema.Compile(in.Schema)
	}
	if err != nil {
		return invalid("output schema: %w", err)
	}
	return nil
}

// entries returns what the input adds to a session.
func (in *Input) entries(s *journal.State) ([]*journal.Entry, error) {
	var entries []*journal.Entry
	if s.Len == 0 {
		if !in.speaks() {
			return nil, stored.InSession(in.Session, ErrNotFound)
		}
		entries = append(entries, &journal.Entry{Kind: journal.KindSession, Owner: in.Owner})
	}
	for _, key := range slices.Sorted(maps.Keys(in.Notes)) {
		if value := stored.Compact(in.Notes[key]); !bytes.Equal(value, s.Notes[key]) {
			entries = append(entries, &journal.Entry{Kind: journal.KindNote, Key: key, Value: value})
		}
	}
	decisions, err := decisionEntries(s, in.Decisions)
	if err != nil {
		return nil, err
	}
	entries = append(entries, decisions...)
	if !in.speaks() {
		return entries, nil
	}

	for _, c := range s.Unanswered() {
		entries = append(entries, journal.Abandon(c))
	}
	history, err := message.PairCalls(in.Messages)
	if err != nil {
		return nil, invalid("%w", err)
	}
	for _, m := range history {
		entries = append(entries, &journal.Entry{Kind: journal.KindHistory, Message: m})
	}
	if in.hasMessage() {
		entries = append(entries, &journal.Entry{
			Kind: journal.KindUser, Key: in.MessageID, Message: in.message(), Schema: stored.Compact(in.Schema), Untrusted: in.Untrusted,
		})
	}
	return entries, nil
}

func (in *Input) message() *llm.Message {
	m := &llm.Message{Role: llm.RoleUser}
	if strings.TrimSpace(in.Prompt) != "" {
		m = llm.TextMessage(llm.RoleUser, stored.Text(in.Prompt))
	}
	for _, f := range in.Files {
		m.Parts = append(m.Parts, llm.Part{Kind: llm.PartFile, File: &f})
	}
	return m
}
