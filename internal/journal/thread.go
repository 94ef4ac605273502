package journal

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/tool"
)

// A Thread is one agent's conversation within a session.
type Thread struct {
	ID    int
	Agent string

	Messages []*llm.Message // all of them
	View     []*llm.Message // what the model sees: the latest summary, and the messages after it
	Tools    []Binding      // as last offered
	Calls    []*Call        // of the latest turn, until all are answered
	Size     Size
	Cut      bool // some result was held to a cap

	Prompt      string          // the latest from the user
	Schema      json.RawMessage // for the answer to that prompt
	Turns       int             // that the model has taken since that prompt
	Spent       float64         // in US dollars, as ceilings count them, since the thread began
	Final       bool            // only the typed answer is wanted now
	Stop        llm.Stop        // of the latest turn, until another message follows it
	Detail      string          // the provider's explanation of Stop
	Provisional bool            // the latest turn saw tool lists that were not confirmed
	Partial     string          // the text of a turn that broke off, until another message follows it
	Request     *Bill           // the most that a request which has no bill yet can cost
	Hold        string          // the key under which an account has set that aside

	HostedDue  bool // the next request lets the provider make a call
	HostedSent bool // that request went out, and no turn came of it

	keyPrefix  string
	submitted  submission
	replies    int                  // its turns, with asides and those that broke off
	held       []*llm.Message       // queued messages and asides, until they can follow View
	answered   int                  // how many of Calls are
	referenced int                  // size of the definitions that their results refer to
	loaded     map[*llm.Message]int // the same, for earlier turns' results
}

// A Step is what a thread needs next.
type Step int

// The steps.
const (
	StepModel   Step = iota // ask the model
	StepCalls               // settle the latest turn's calls
	StepAnswer              // the latest turn is an answer
	StepCutOff              // the latest turn is part of an answer
	StepRefused             // the model declined
)

// Next returns the step that is due.
func (t *Thread) Next() Step {
	switch {
	case len(t.Calls) > 0:
		return StepCalls
	case t.Stop == llm.StopRefusal:
		return StepRefused
	case len(t.View) == 0 || t.View[len(t.View)-1].Role != llm.RoleAssistant || t.Stop == llm.StopPause:
		return StepModel
	case t.Stop == llm.StopLength:
		return StepCutOff
	}
	return StepAnswer
}

// Answer returns the latest message's text, less what only led up to hosted calls.
func (t *Thread) Answer() string {
	if len(t.View) == 0 {
		return ""
	}
	last := t.View[len(t.View)-1]
	for i, p := range slices.Backward(last.Parts) {
		if p.Kind != llm.PartHostedCall && p.Kind != llm.PartHostedResult {
			continue
		}
		rest := llm.Message{Parts: last.Parts[i:]}
		if text := rest.Text(); text != "" {
			return text
		}
		break
	}
	return last.Text()
}

// Unanswered returns the latest turn's calls that have no result.
func (t *Thread) Unanswered() []*Call { return unanswered(t.Calls) }

// Conversation returns Messages, and then what there is so far of the next
// one: the results of a turn that lacks some, or the text of a turn that broke off.
// Last come the messages that are held until the calls have results.
func (t *Thread) Conversation() []*llm.Message {
	messages := slices.Clip(t.Messages)
	switch {
	case t.answered > 0:
		messages = append(messages, t.results())
	case t.Partial != "":
		messages = append(messages, llm.TextMessage(llm.RoleAssistant, t.Partial))
	}
	return append(messages, t.held...)
}

func (t *Thread) addPrompt(e *Entry) {
	t.addMessage(e.Message)
	t.Prompt = e.Message.Text()
	t.Schema = e.Schema
	t.Final = false
	t.Turns = 0
}

func (t *Thread) addFollowUp(e *Entry) error {
	if !WellFormed(e.Message) || len(t.Calls) > 0 {
		return errDamaged
	}
	t.addMessage(synthetic(e.Message))
	t.Final = t.Final || e.Final
	return nil
}

func (t *Thread) addTurn(e *Entry) error {
	if !WellFormed(e.Message) || len(t.Calls) > 0 {
		return errDamaged
	}
	t.addMessage(e.Message)
	t.Stop = e.Stop
	t.Detail = e.Text
	t.Provisional = e.Provisional
	t.Turns++
	t.Size.report(e.Tokens, e.Model)
	id := t.TurnID()
	t.replies++

	for _, p := range e.Message.Parts {
		if !NeedsAnswer(p) {
			continue
		}
		index := len(t.Calls)
		if index >= len(e.Names) {
			return errDamaged
		}
		c := &Call{
			Call:      *p.Call,
			Key:       t.keyPrefix + strconv.Itoa(len(t.Messages)) + "." + strconv.Itoa(index+1),
			Source:    SourceTurn,
			Thread:    t,
			TurnID:    id,
			Seq:       index + 1,
			Requested: p.Call.Arguments,
			Time:      e.Time,
			Hosted:    p.Kind == llm.PartApprovalRequest,
			Binding:   t.binding(e.Names[index]),
		}
		if repaired := e.Repaired[index]; repaired != nil {
			c.Arguments = repaired
		}
		t.Calls = append(t.Calls, c)
	}
	return nil
}

func (t *Thread) binding(name string) Binding {
	at := slices.IndexFunc(t.Tools, func(b Binding) bool { return b.Name == name })
	if at < 0 {
		return Binding{}
	}
	return t.Tools[at]
}

// addMessage adds any message but the results of a turn's calls.
func (t *Thread) addMessage(m *llm.Message) {
	if m.Role == llm.RoleUser {
		t.withdrawApprovals()
	}
	t.push(m)
	t.Stop = ""
	t.Detail = ""
	t.Provisional = false
}

func (t *Thread) push(m *llm.Message) {
	t.Messages = append(t.Messages, m)
	t.View = append(t.View, m)
	t.Size.add(m, t.loaded[m])
	t.Cut = t.Cut || slices.ContainsFunc(m.Parts, isCut)
	t.Partial = ""
	t.HostedDue = letsProviderCall(m) || t.HostedDue && m.Role == llm.RoleTool
	t.HostedSent = false
}

// countResult notes that one of Calls was answered. The last answer makes the
// message that holds them all, in call order.
func (t *Thread) countResult(definitions int) (complete bool) {
	t.referenced += definitions
	t.answered++
	if t.answered < len(t.Calls) {
		return false
	}
	m := t.results()
	if t.referenced > 0 {
		t.load(m, t.referenced)
	}
	t.push(m)
	t.Calls = nil
	t.answered = 0
	t.referenced = 0
	return true
}

// results returns the message that holds the latest turn's results so far.
func (t *Thread) results() *llm.Message {
	m := &llm.Message{Role: llm.RoleTool, Parts: make([]llm.Part, 0, t.answered)}
	for _, c := range t.Calls {
		if c.Result != nil {
			m.Parts = append(m.Parts, ResultPart(c.Result, c.Hosted))
		}
	}
	return m
}

func (t *Thread) setTools(e *Entry) {
	t.Tools = e.Tools
	t.Size.setPrefix(e.Size)
	if e.Version > 1 {
		return
	}
	for i := range t.Tools {
		b := &t.Tools[i]
		b.Mode = tool.Ask
		if b.AutoApproved {
			b.Mode = tool.Approve
		}
		b.AutoApproved = false
	}
}

func (t *Thread) summarize(e *Entry) error {
	if !WellFormed(e.Message) || len(t.Calls) > 0 || e.Replaces < 1 || e.Replaces > len(t.View) {
		return errDamaged
	}
	t.View = append([]*llm.Message{e.Message}, t.View[e.Replaces:]...)
	prefix := t.Size.Prefix
	t.Size = Size{}
	t.Size.setPrefix(prefix)
	for _, m := range t.View {
		t.Size.add(m, t.loaded[m])
	}
	return nil
}
