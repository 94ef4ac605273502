// Package journal is a session as a list of entries, and the state that is
// their fold. It decides what is due, and does no I/O and reads no clock.
// docs/storage.md describes the stored form.
package journal

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/policy"
	"github.com/belay-go/belay/tool"
)

// Version is the format of the entries that this release writes.
const Version = 2

// A Kind says what an entry records.
type Kind string

// The kinds of entry, with the fields that each sets. Those about one call also
// have its address: Thread and Call, or Ref. See [Call.Entry].
const (
	KindSession Kind = "session" // Owner; the first entry. A client's has Source, a title in Text, and in Key a private tool that it has read
	KindNote    Kind = "note"    // Key, Value
	KindNested  Kind = "nested"  // Bill of another agent's request, made inside a tool
	KindEnd     Kind = "end"     // Status, Text, Cause
	KindFork    Kind = "fork"    // Text: the id of the session that the entries before it were copied from
	KindPiece   Kind = "piece"   // Text: the next piece of a long field of the entry that follows; Key: that field's path

	KindHistory  Kind = "history"  // Message from elsewhere, whose calls never run; Submitted
	KindUser     Kind = "user"     // Message, Key (its id), Schema, Submitted, Untrusted, Masked
	KindQueued   Kind = "queued"   // Message that rejects nothing, Key (its id), Schema, Untrusted, Masked
	KindAside    Kind = "aside"    // Message, Bill: a reply to queued messages while calls wait
	KindRetract  Kind = "retract"  // takes the submitted messages out of the conversation
	KindFollowUp Kind = "followUp" // Message from the loop itself, Final
	KindTools    Kind = "tools"    // Tools, Size of the instructions and definitions
	KindRequest  Kind = "request"  // Bill: the most that the request which follows can cost; Key, of its hold
	KindTurn     Kind = "turn"     // Message, Names, Repaired, Stop, Text, Model, Tokens, Bill, Provisional, Masked
	KindSummary  Kind = "summary"  // Message, Replaces, Bill
	KindSpent    Kind = "spent"    // Bill of a request that gave no turn, and the Text that it had shown

	KindCall     Kind = "call"     // Source, Seq, Request, Binding, Arguments, Masked, and the address of a parent call
	KindAsk      Kind = "ask"      // Pause, Fingerprint, Verdict; the item's id is this entry's position
	KindDecision Kind = "decision" // Decision
	KindWithdraw Kind = "withdraw" // Decision that rejects a call which was free to start
	KindStart    Kind = "start"    // Verdict, Arguments; with no call unanswered, a request that lets the provider make one
	KindUnsent   Kind = "unsent"   // Text; the call that had started never reached its tool
	KindTask     Kind = "task"     // Agent, Message; starts a thread whose id is this entry's position
	KindResult   Kind = "result"   // Result, Structured, Size, Outcome, Cause, Verdict, Labels, Masked
)

// An Entry is one fact about a session. Positions count from 1.
type Entry struct {
	Version  int   `json:"v"`
	Kind     Kind  `json:"kind"`
	Optional bool  `json:"optional,omitempty"` // a reader that does not know it may skip it
	Time     int64 `json:"time"`               // Unix milliseconds
	Pieces   int   `json:"pieces,omitempty"`   // how many piece entries come right before it

	Thread int `json:"thread,omitempty"` // zero for the main agent
	Call   int `json:"call,omitempty"`   // index among the calls of the thread's latest turn
	Ref    int `json:"ref,omitempty"`    // position of a call entry, for a call that no turn made

	Owner  string          `json:"owner,omitempty"`
	Key    string          `json:"key,omitempty"`
	Value  json.RawMessage `json:"value,omitempty"`
	Status string          `json:"status,omitempty"`
	Cause  Cause           `json:"cause,omitempty"`
	Text   string          `json:"text,omitempty"`
	Masked bool            `json:"masked,omitempty"` // a credential was replaced in it

	Agent       string                  `json:"agent,omitempty"`
	Message     *llm.Message            `json:"message,omitempty"`
	Schema      json.RawMessage         `json:"schema,omitempty"`
	Submitted   bool                    `json:"submitted,omitempty"` // stored with no run, so no middleware has seen it
	Untrusted   bool                    `json:"untrusted,omitempty"` // the user did not write it
	Final       bool                    `json:"final,omitempty"`     // only the typed answer is wanted now
	Tools       []Binding               `json:"tools,omitempty"`
	Size        int                     `json:"size,omitempty"`     // bytes of definitions
	Names       []string                `json:"names,omitempty"`    // each call's resolved name; empty if it has none
	Repaired    map[int]json.RawMessage `json:"repaired,omitempty"` // arguments, by the index of their call
	Stop        llm.Stop                `json:"stop,omitempty"`
	Model       string                  `json:"model,omitempty"`
	Provider    string                  `json:"provider,omitempty"`
	Tokens      int                     `json:"tokens,omitempty"`
	Provisional bool                    `json:"provisional,omitempty"` // the model saw tool lists that were not yet confirmed
	Bill        *Bill                   `json:"bill,omitempty"`
	Replaces    int                     `json:"replaces,omitempty"` // how many of the view's first messages

	Source      Source          `json:"source,omitempty"`
	Seq         int             `json:"seq,omitempty"` // counts one parent's calls, from 1
	Request     *llm.Call       `json:"request,omitempty"`
	Binding     *Binding        `json:"binding,omitempty"`
	Pause       *tool.Pause     `json:"pause,omitempty"`
	Fingerprint string          `json:"fingerprint,omitempty"`
	Verdict     *Verdict        `json:"verdict,omitempty"`
	Decision    *Decision       `json:"decision,omitempty"`
	Arguments   json.RawMessage `json:"arguments,omitempty"` // as repaired, or as middleware changed them
	Result      *llm.Result     `json:"result,omitempty"`
	Structured  json.RawMessage `json:"structured,omitempty"` // for a caller that gets results whole
	Outcome     Outcome         `json:"outcome,omitempty"`
	Labels      *Labels         `json:"labels,omitempty"`
}

// A Cause says why a run or a call ended, where that matters later.
type Cause string

// The causes.
const (
	CauseMaxTurns Cause = "maxTurns" // the next run has its turns anew
	CauseRefused  Cause = "refused"  // middleware did not let the submitted messages in

	CauseOvertaken Cause = "overtaken" // a new message came before the call could run
)

// A Source says who made a call.
type Source string

// The sources.
const (
	SourceTurn   Source = "model"  // a model's turn
	SourceCall   Source = "script" // another call
	SourceClient Source = "client" // a request of an MCP client

	SourceProvider Source = "provider" // a provider ran it; see [State.ProviderCalls]
)

// An Outcome says what came of a call.
type Outcome string

// The outcomes.
const (
	OutcomeOK      Outcome = "ok"
	OutcomeError   Outcome = "error"
	OutcomeUnknown Outcome = "unknown" // it was sent, and never answered
	OutcomeNotRun  Outcome = "notRun"
)

// A Binding ties a published name to the tool that was offered under it.
type Binding struct {
	Name        string    `json:"name"`
	Server      string    `json:"server,omitempty"`
	Tool        string    `json:"tool"`
	Fingerprint string    `json:"fingerprint"`
	Mode        tool.Mode `json:"mode,omitempty"`     // approve, guard or ask
	Resumable   bool      `json:"delegate,omitempty"` // only drives other calls, so it can be taken up again

	AutoApproved bool `json:"unasked,omitempty"` // format 1's mode; the fold turns it into Mode
}

// A Verdict is what the policy said of a call.
type Verdict struct {
	Decision policy.Decision `json:"decision"`
	By       policy.Basis    `json:"by,omitempty"` // what decided: a rule, a mode, a grant, the guard
	Rule     string          `json:"rule,omitempty"`
	Reason   string          `json:"reason,omitempty"`
	Firm     bool            `json:"firm,omitempty"`     // a grant for the whole tool does not answer it
	ReadOnly bool            `json:"readOnly,omitempty"` // what the tool's labels said then
}

// Labels say what showing a result to the model means for later calls. A
// result with none is not trusted.
type Labels struct {
	Trusted bool `json:"trusted,omitempty"`
	Private bool `json:"private,omitempty"`
	Derived bool `json:"derived,omitempty"` // made only of what the session had already
}

// A Bill is what a model request used.
type Bill struct {
	Usage     llm.Usage `json:"usage"`
	Cost      llm.Cost  `json:"cost"`
	Estimated bool      `json:"estimated,omitempty"`

	// Assumed is what counts toward a ceiling, in US dollars, if the cost is unknown.
	Assumed float64 `json:"assumed,omitempty"`
}

// The actions of a [Decision].
const (
	Approve = "approve"
	Edit    = "edit"
	Reject  = "reject"
	Respond = "respond"
)

// A Decision is a person's answer. In a decision entry, it settles the ask at position Ask.
type Decision struct {
	Ask        int             `json:"ask"`
	Action     string          `json:"action"`
	ForSession bool            `json:"forSession,omitempty"`
	Rule       string          `json:"rule,omitempty"` // narrows ForSession to the calls that match
	ThisRun    bool            `json:"thisRun,omitempty"`
	Arguments  json.RawMessage `json:"arguments,omitempty"`
	Text       string          `json:"text,omitempty"`
	By         string          `json:"by,omitempty"`
}

// Encode returns the entry's stored form: a line of JSON, after one for each of
// its pieces. All must be stored together. It must be called before e is applied.
func (e *Entry) Encode() ([][]byte, error) {
	e.Version = Version
	entries := e.split()
	e.Pieces = len(entries) - 1
	lines := make([][]byte, len(entries))
	for i, entry := range entries {
		line, err := entry.marshal()
		if err != nil {
			return nil, err
		}
		lines[i] = line
	}
	return lines, nil
}

func (e *Entry) marshal() ([]byte, error) {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false) // raw JSON must come back as it went in
	if err := enc.Encode(e); err != nil {
		return nil, fmt.Errorf("encode %s entry: %w", e.Kind, err)
	}
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n")), nil
}

// Fold returns the state that stored entries lead to.
func Fold(stored [][]byte) (*State, error) { return FoldEdited(stored, nil) }

// FoldEdited is [Fold] with each entry as edit, unless it is nil, changes it.
func FoldEdited(stored [][]byte, edit func(*Entry)) (*State, error) {
	s := NewState()
	for _, data := range stored {
		if _, err := s.applyStored(data, edit); err != nil {
			return nil, err
		}
	}
	if s.pieces != nil {
		return nil, fmt.Errorf("entry %d: a piece %w", len(stored), errDamaged)
	}
	return s, nil
}

// ApplyStored applies the next entry in its stored form, and returns it. A piece
// takes effect only with the entry that it is part of.
func (s *State) ApplyStored(data []byte) (*Entry, error) { return s.applyStored(data, nil) }

func (s *State) applyStored(data []byte, edit func(*Entry)) (*Entry, error) {
	position := s.Len + len(s.pieces) + 1
	var e Entry
	// A newer entry may use a field in another way; Apply judges it by its envelope.
	err := json.Unmarshal(data, &e)
	if err == nil || e.Version > Version || e.Optional {
		err = s.applyDecoded(&e, edit)
	}
	if err != nil {
		return nil, fmt.Errorf("entry %d: %w", position, err)
	}
	return &e, nil
}

func (s *State) applyDecoded(e *Entry, edit func(*Entry)) error {
	if e.Kind == KindPiece && e.Version <= Version {
		s.pieces = append(s.pieces, e)
		return nil
	}
	if s.pieces != nil || e.Pieces != 0 {
		if err := e.join(s.pieces); err != nil {
			return err
		}
		s.pieces = nil
	}
	if edit != nil {
		edit(e)
	}
	return s.Apply(e)
}
