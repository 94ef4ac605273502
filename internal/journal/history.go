package journal

import (
	"strings"
	"unicode"

	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/policy"
	"github.com/belay-go/belay/tool"
)

// This file folds what a session has read into [State.History]. Only the user's
// words and trusted results vouch. A summary, a note, a follow-up and a
// sub-agent's prompt or answer are made of what was read before, so they add
// nothing, and nothing is ever taken away.

// These start the notes that follow a result which was cut short, or whose files were left out.
const (
	CutNote   = "[Truncated: "
	FilesNote = "[No room for "
)

func (s *State) readInput(e *Entry) {
	if e.Kind == KindHistory || e.Untrusted {
		s.History.AddUnknown("the session holds a message that the user did not write")
		return
	}
	for _, p := range e.Message.Parts {
		if p.File != nil {
			s.History.AddAttachment(p.File.Name)
		} else {
			s.History.AddUser(p.Text)
		}
	}
}

// readDecision adds a person's answer. The reason for a refusal vouches for
// nothing, since it may well name what was refused. Nor does a form's
// default or choice, which its server wrote.
func (s *State) readDecision(ask *Ask) {
	switch d := ask.Decision; {
	case d.Action != Respond:
	case ask.Kind != tool.PauseApproval && ask.Schema != nil:
		s.History.AddResult(policy.Result{Trusted: true, Arguments: ask.Schema, Text: d.Text})
	default:
		s.History.AddUser(d.Text)
	}
}

// readClient taints the session, since belay cannot see what a client has read.
// It does know of a private tool that the client read in an earlier session.
func (s *State) readClient(private string) {
	s.History.AddUnknown("belay cannot see what the client has read")
	if private != "" {
		s.History.AddResult(policy.Result{Tool: private, Private: true})
	}
}

// readHosted adds the results of the calls that a provider made.
func (s *State) readHosted(turn *llm.Message) {
	for _, p := range turn.Parts {
		if p.Kind == llm.PartHostedResult {
			s.History.AddResult(policy.Result{Tool: p.Result.Name})
		}
	}
}

// readAnswered adds the results that wait for the rest of their turn. A
// sub-agent or a script of that turn can already read what was cut from them.
func (s *State) readAnswered() {
	for _, t := range s.threads {
		for _, c := range t.Calls {
			if c.Result != nil {
				s.readResult(c)
			}
		}
	}
}

func (s *State) readResult(c *Call) {
	if c.Labels.Derived || c.read {
		return
	}
	c.read = true
	read := policy.Result{Tool: c.Binding.Name, Trusted: c.Labels.Trusted, Private: c.Labels.Private, Arguments: c.Arguments}
	if c.Labels.Trusted && c.Result.IsError {
		// An error may quote anything, such as a server's log of earlier calls.
		s.History.AddResult(read)
		return
	}
	content := tool.Result{Content: c.Result.Content}
	read.Text = beforeCut(content.Text())
	s.History.AddResult(read)
	if len(c.Structured) > 0 {
		read.Text = string(c.Structured)
		s.History.AddResult(read)
	}
}

// isCut reports whether p is a result with a note on what was left out.
func isCut(p llm.Part) bool {
	if p.Result == nil || len(p.Result.Content) == 0 {
		return false
	}
	text := p.Result.Content[0].Text
	return strings.Contains(text, CutNote) || strings.Contains(text, FilesNote)
}

// beforeCut drops the note on a cut, and the word that the cut may have
// split: the start of "bob@example.com" is somebody else's address.
func beforeCut(text string) string {
	note := strings.LastIndex(text, "\n\n"+CutNote)
	if note < 0 {
		return text
	}
	return strings.TrimRightFunc(text[:note], func(r rune) bool { return !unicode.IsSpace(r) && r != '"' })
}
