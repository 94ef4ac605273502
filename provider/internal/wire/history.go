package wire

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/tool"
)

// Blank stands in for a message or result with nothing in it, which providers reject.
const Blank = "(empty)"

// A Turn is a message made fit for the provider that reads it next.
type Turn struct {
	Assistant bool
	Index     int // of the message

	// Replay holds the items of a turn that this provider made. If it is set,
	// Content and Calls are not.
	Replay        []gjson.Result
	DropReasoning bool

	Results []Result       // one for each call of the turn before, in order
	Content []tool.Content // text that is not blank, and files that the model reads
	Calls   []llm.Call
}

// A Result answers a call or an approval request.
type Result struct {
	Call       llm.Call // as it was sent
	Approval   bool
	IsError    bool
	Content    []tool.Content // never empty
	References []string       // deferred tools of the catalogue
}

// Split returns the result's text and its files.
func (r *Result) Split() (text string, files []tool.Content) {
	var lines []string
	for _, c := range r.Content {
		if c.File != nil {
			files = append(files, c)
		} else {
			lines = append(lines, c.Text)
		}
	}
	if lines == nil {
		return "The result is attached.", files
	}
	return strings.Join(lines, "\n"), files
}

// Flagged is Split for providers whose results have no error flag.
func (r *Result) Flagged() (text string, files []tool.Content) {
	text, files = r.Split()
	if r.IsError {
		text = "Error: " + text
	}
	return text, files
}

// history is what the repair of one message needs to know of those before it.
type history struct {
	ids     map[string]bool // of the calls so far, as sent
	waiting []waitingCall
	open    unfinished // if any, how the latest turn is sent depends on what follows it
}

type waitingCall struct {
	id     string // as the messages spell it
	result Result
}

// repair returns the turns that stand for the ith message.
func (h *history) repair(p *Prompt, i int) []*Turn {
	m := p.Req.Messages[i]
	var turns []*Turn
	if m.Role != llm.RoleTool && len(h.waiting) > 0 {
		turns = append(turns, h.userTurn(p, i, nil))
	}
	if m.Role == llm.RoleAssistant {
		return append(turns, h.modelTurn(p, i))
	}
	m = p.transcript.album.thin(&p.format.Rules().Files, i, m)
	return append(turns, h.userTurn(p, i, m.Parts))
}

func (h *history) userTurn(p *Prompt, i int, parts []llm.Part) *Turn {
	t := &Turn{Index: i, Results: make([]Result, len(h.waiting))}
	unanswered := make(map[string][]*Result, len(h.waiting))
	for j, w := range h.waiting {
		t.Results[j] = w.result
		unanswered[w.id] = append(unanswered[w.id], &t.Results[j])
	}
	h.waiting = nil

	rules := &p.format.Rules().Files
	for _, part := range parts {
		switch {
		case part.Kind == llm.PartText || part.Kind == llm.PartFile:
			t.Content = rules.appendContent(t.Content, tool.Content{Text: part.Text, File: part.File})
		case part.Result == nil:
		case len(unanswered[part.Result.CallID]) == 0:
			t.Content = rules.appendContent(t.Content, tool.Content{Text: narrate(part)})
		default:
			slots := unanswered[part.Result.CallID]
			unanswered[part.Result.CallID] = slots[1:]
			slots[0].fill(p, part.Result)
		}
	}
	for j := range t.Results {
		if r := &t.Results[j]; r.Content == nil {
			r.IsError, r.Content = true, []tool.Content{{Text: "This call was interrupted and has no result."}}
		}
	}
	if len(t.Results)+len(t.Content) == 0 {
		t.Content = []tool.Content{{Text: Blank}}
	}
	return t
}

func (r *Result) fill(p *Prompt, from *llm.Result) {
	r.IsError = from.IsError
	if r.Content = p.format.Rules().Files.appendContent(nil, from.Content...); r.Content == nil {
		r.Content = []tool.Content{{Text: Blank}}
	}
	for _, name := range from.References {
		if p.Catalogue.deferred[name] != nil && !slices.Contains(r.References, name) {
			r.References = append(r.References, name)
		}
	}
}

func (h *history) modelTurn(p *Prompt, i int) *Turn {
	t := &Turn{Assistant: true, Index: i, Replay: h.replay(p, i)}
	own := t.Replay != nil
	var text strings.Builder
	for j, part := range p.Req.Messages[i].Parts {
		switch {
		case part.Call != nil && (part.Kind == llm.PartCall || own && part.Kind == llm.PartApprovalRequest):
			call := llm.Call{ID: part.Call.ID, Name: LegalName(part.Call.Name)}
			if !own {
				// Some servers number each turn's calls from zero, and others want ids never to recur.
				for n := j; h.ids[call.ID] || len(call.ID) > 40 || LegalName(call.ID) != call.ID; n++ {
					call.ID = MadeUpID(i, n)
				}
				call.Arguments = json.RawMessage("{}")
				if args := marshal(part.Call.Arguments); len(args) > 0 && args[0] == '{' {
					call.Arguments = args
				}
				t.Calls = append(t.Calls, call)
			}
			h.ids[call.ID] = true
			h.waiting = append(h.waiting, waitingCall{part.Call.ID, Result{Call: call, Approval: part.Kind != llm.PartCall}})
		case own:
		case part.Kind == llm.PartText:
			text.WriteString(part.Text)
		case part.Call != nil || part.Result != nil || part.File != nil:
			text.WriteString("\n" + narrate(part) + "\n")
		}
	}
	if !own {
		t.Content = p.format.Rules().Files.appendContent(nil, tool.Content{Text: text.String()})
		if len(t.Content)+len(t.Calls) == 0 {
			t.Content = []tool.Content{{Text: Blank}}
		}
	}
	return t
}

// narrate puts into words a part that the provider has no place for.
func narrate(part llm.Part) string {
	switch {
	case part.File != nil:
		return Describe(part.File)
	case part.Call != nil && part.Kind == llm.PartApprovalRequest:
		return fmt.Sprintf("[Asked for approval to call %s on %s with %s]", part.Call.Name, cmp.Or(part.Call.Server, "a server"), marshal(part.Call.Arguments))
	case part.Call != nil:
		return fmt.Sprintf("[Called %s on %s with %s]", part.Call.Name, cmp.Or(part.Call.Server, "a server"), marshal(part.Call.Arguments))
	}
	label := "Tool result"
	switch approval, failed := part.Kind == llm.PartApproval, part.Result.IsError; {
	case approval && failed:
		label = "The call was declined"
	case approval:
		return "[The call was approved]"
	case failed:
		label = "Tool error"
	}
	return fmt.Sprintf("[%s: %s]", label, (&tool.Result{Content: part.Result.Content}).Text())
}

const madeUp = "belay_"

// MadeUpID returns an id for the nth call of a message.
func MadeUpID(message, n int) string { return fmt.Sprintf("%s%d_%d", madeUp, message, n) }

// IsMadeUp reports whether id came from [MadeUpID].
func IsMadeUp(id string) bool { return strings.HasPrefix(id, madeUp) }

// LegalName returns name with what any provider would reject replaced.
func LegalName(name string) string {
	name = strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' {
			return r
		}
		return '_'
	}, name)
	return cmp.Or(name[:min(len(name), 64)], "_")
}
