package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/internal/cli/term"
	"github.com/belay-go/belay/tool"
)

// A call is a tool call as the view knows it.
type call struct {
	thread    int
	id        string
	name      string // escaped, like arguments
	arguments string
	script    string // the code, if the call runs a script
	indent    string
	progress  *tool.Progress
	since     time.Time // zero if it never started
}

func (r *run) showCall(ev agent.Event) {
	if ev.Thread == 0 && r.ended != nil {
		r.showInterimText()
	}
	i := slices.IndexFunc(r.calls, func(c *call) bool { return c.thread == ev.Thread && c.id == ev.CallID })
	switch {
	case ev.Kind == agent.EventToolStart && i < 0:
		c := r.newCall(ev)
		c.since = time.Now()
		r.calls = append(r.calls, c)
		if c.script != "" {
			r.showScript(c)
		} else if !r.term.Err.Live() {
			r.queueRows("", c.indent+"→ "+c.line(r.term.Err, r.width()-2))
		}
	case ev.Kind == agent.EventProgress && i >= 0:
		r.calls[i].progress = ev.Progress
	case ev.Kind == agent.EventToolResult && i >= 0:
		r.showResult(r.calls[i], ev)
		r.calls = slices.Delete(r.calls, i, i+1)
	case ev.Kind == agent.EventToolResult, ev.Kind == agent.EventHostedCall:
		if ev.Thread == 0 {
			r.flushMarkdown()
		}
		r.showResult(r.newCall(ev), ev)
	}
}

func (r *run) newCall(ev agent.Event) *call {
	name := ev.Name
	if ev.Kind == agent.EventHostedCall {
		name = fmt.Sprintf("%s on %s (run by the provider)", cmp.Or(ev.Tool, ev.Name), ev.Server)
	}
	c := &call{
		thread:    ev.Thread,
		id:        ev.CallID,
		name:      term.EscapeLine(r.subagentPrefix(ev) + name),
		arguments: summarizeArguments(ev.Arguments),
		indent:    indentOf(ev),
	}
	if code, ok := Script(ev.Name, ev.Arguments); ok {
		c.script = code
		c.arguments = ""
	}
	return c
}

func (r *run) showResult(c *call, ev agent.Event) {
	if ev.Name == "write_todos" && ev.Server == "" && !ev.IsError { // the list itself has been shown
		return
	}
	out := r.term.Err
	mark := out.Paint(term.Green, "✓")
	style := term.Dim
	rows := 1
	if ev.IsError {
		mark = out.Paint(term.Red, "✗")
		style = term.Red
		rows = 3
	}
	c.progress = nil
	clock := elapsedSince(" · ", c.since)
	r.queueRows("", c.indent+mark+" "+c.line(out, r.width()-2-term.Width(clock))+out.Paint(term.Dim, clock))
	for _, line := range firstRows(ev.Text, r.width()-2-len(c.indent), rows) {
		r.queueRows(style, c.indent+"  "+line)
	}
	r.waitingSince = time.Now()
}

// line fits the call into width columns, less its indent, cutting its arguments first.
func (c *call) line(out *term.Stream, width int) string {
	width -= len(c.indent)
	progress := term.Truncate(progressText(c.progress), width/2)
	line := term.Truncate(c.name, width-term.Width(progress))
	room := width - term.Width(line+progress) - 1
	if room > 3 && c.arguments != "" {
		line += " " + out.Paint(term.Dim, term.Truncate(c.arguments, room))
	}
	return line + out.Paint(term.Cyan, progress)
}

func progressText(p *tool.Progress) string {
	if p == nil {
		return ""
	}
	amount := fmt.Sprintf(" %.6g", p.Done)
	if p.Total > 0 {
		amount = fmt.Sprintf(" %.0f%%", 100*min(max(p.Done/p.Total, 0), 1))
	}
	return strings.TrimRight(amount+" "+firstLine(p.Message), " ")
}

// subagentPrefix names the sub-agent, if any, that an event is from. They are numbered as they appear.
func (r *run) subagentPrefix(ev agent.Event) string {
	if ev.Thread == 0 {
		return ""
	}
	if !slices.Contains(r.threads, ev.Thread) {
		r.threads = append(r.threads, ev.Thread)
	}
	return fmt.Sprintf("[%s %d] ", ev.Agent, 1+slices.Index(r.threads, ev.Thread))
}

// elapsedSince returns prefix and the time since start, unless that is too short to mention.
func elapsedSince(prefix string, start time.Time) string {
	elapsed := time.Since(start).Round(100 * time.Millisecond)
	if start.IsZero() || elapsed == 0 {
		return ""
	}
	if elapsed < time.Minute {
		return fmt.Sprintf("%s%.1fs", prefix, elapsed.Seconds())
	}
	return prefix + elapsed.Round(time.Second).String()
}
