package journal

import (
	"fmt"
	"slices"
	"strings"

	"github.com/belay-go/belay/internal/toolname"
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/tool"
)

// maxPauses stops a tool and an automatic approver from going round for ever.
const maxPauses = 32

// LostCall tells the model of a call that went out and was never answered.
const LostCall = "The run stopped during the call; outcome unknown: it may or may not have taken effect. Check before repeating it."

const overtaken = "the user sent a new message"

// Settled returns the result of a call that cannot run whatever is offered now, or nil.
func Settled(c *Call) *Entry {
	approval := c.Approval.decision()
	switch {
	case c.InFlight && !c.Binding.Resumable:
		return c.ResultEntry(Failure(LostCall), OutcomeUnknown)
	case c.Source == SourceTurn && c.Thread.Stop == llm.StopLength:
		return Refuse(c, "the turn was cut off at the output limit. Call it again, with shorter arguments if need be")
	case c.Source == SourceTurn && c.Thread.Stop == llm.StopRefusal:
		return Refuse(c, "the turn was refused")
	case c.Withdrawn != nil:
		return Refuse(c, rejection(c.Withdrawn.Text))
	case approval.Action == Reject:
		return Refuse(c, rejection(approval.Text))
	case approval.Action == Respond:
		return c.ResultEntry(tool.Text("The tool did not run. The user answered in its place: "+approval.Text), OutcomeNotRun)
	case c.Binding.Name == "" && !c.Hosted:
		return Refuse(c, c.Thread.unknownTool(c.Name))
	case c.Malformed:
		return Refuse(c, "its arguments were cut off, or are not a valid JSON object of at most 200 levels")
	case c.Pause.decision().Action == Reject && c.Pause.Kind == tool.PauseLogin:
		return Refuse(c, "the user did not sign in")
	case c.Pauses > maxPauses:
		return c.ResultEntry(Failure(fmt.Sprintf("The tool was given up on after asking for input %d times.", maxPauses)), OutcomeError)
	}
	return nil
}

func rejection(reason string) string {
	if reason == "" {
		return "the user rejected the call"
	}
	return "the user rejected the call: " + reason
}

// Waiting reports whether only a person can move c on.
func (s *State) Waiting(c *Call) bool {
	if Settled(c) != nil {
		return false
	}
	if s.WaitsFor(c) != nil {
		return true
	}
	inner := c.descendants()
	return len(inner) > 0 && !slices.ContainsFunc(inner, func(c *Call) bool { return !s.Waiting(c) })
}

// Due returns the calls that have not started and wait for nobody, so that the
// next run would take them up. A person can still refuse them.
func (s *State) Due() []*Call {
	return slices.DeleteFunc(s.Unanswered(), func(c *Call) bool {
		return c.InFlight || s.WaitsFor(c) != nil || Settled(c) != nil
	})
}

// Abandon returns the result of a call that a new user message overtakes.
func Abandon(c *Call) *Entry {
	if settled := Settled(c); settled != nil {
		return settled
	}
	reason := overtaken
	if c.Approved() && !c.Begun() {
		reason = "it was approved, but dropped when " + overtaken
	}
	e := Refuse(c, reason)
	e.Cause = CauseOvertaken
	return e
}

// Refuse returns the result of a call that will not start, or not go on.
func Refuse(c *Call, reason string) *Entry {
	if !c.Begun() {
		return c.ResultEntry(NotRun(reason), OutcomeNotRun)
	}
	text := "The call was left unfinished, since " + strings.TrimSuffix(reason, ".") + ". Part of it may have taken effect."
	return c.ResultEntry(Failure(text), OutcomeUnknown)
}

func (t *Thread) unknownTool(name string) string {
	names := make([]string, len(t.Tools))
	for i, b := range t.Tools {
		names[i] = b.Name
	}
	text := fmt.Sprintf("there is no tool named %.200q", name)
	if near := toolname.Near(name, names); len(near) > 0 {
		text += "; similar names are " + strings.Join(near, ", ")
	}
	return text
}

// NotRun returns the result of a call that was never sent.
func NotRun(reason string) *tool.Result {
	return Failure("The tool did not run: " + strings.TrimSuffix(reason, ".") + ".")
}

// Failure returns a failed result.
func Failure(text string) *tool.Result {
	res := tool.Text(text)
	res.IsError = true
	return res
}
