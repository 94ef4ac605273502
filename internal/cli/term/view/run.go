package view

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/deep"
	"github.com/belay-go/belay/internal/cli/term"
	"github.com/belay-go/belay/internal/cli/term/markdown"
)

// A run turns the events of one run into printed lines and live status rows.
type run struct {
	term      *term.Terminal
	interrupt context.CancelFunc
	warned    map[string]bool // shared by the view's runs
	streams   bool            // the model's text goes to standard output as it comes

	markdown     *markdown.Renderer
	text         []byte      // the two ends of the text of the main agent's latest turn
	reasoning    []byte      // and of its reasoning
	ended        *agent.Turn // that turn, once it is over and until it is known not to be the answer
	calls        []*call     // in flight, in the order they started
	threads      []int       // of the sub-agents
	waitingSince time.Time   // when the wait for the model began

	queue []output
	last  *term.Stream // where the previous lines went
}

type output struct {
	to    *term.Stream
	lines []string
}

func (v *View) newRun() *run {
	return &run{term: v.term, warned: v.warned, markdown: markdown.New(v.term.Out), waitingSince: time.Now()}
}

func (r *run) show(ev agent.Event) {
	if ev.Thread == 0 && ev.Kind != agent.EventReasoning && ev.Kind != agent.EventWarning {
		r.endReasoning()
	}
	switch ev.Kind {
	case agent.EventText, agent.EventReasoning, agent.EventTurnEnd:
		if ev.Thread == 0 { // a sub-agent's text goes only to the main agent
			r.showTurn(ev)
		}
	case agent.EventRetry:
		if ev.Thread == 0 {
			r.flushMarkdown()
			r.text = nil
		}
		r.queueText(term.Yellow, r.subagentPrefix(ev)+"Retrying: "+ev.Text)
	case agent.EventToolStart, agent.EventProgress, agent.EventToolResult, agent.EventHostedCall:
		r.showCall(ev)
	case agent.EventNote:
		r.showTodos(ev)
	case agent.EventMessage:
		r.flushMarkdown()
		r.queueText(term.Bold, "> "+ev.Text)
	case agent.EventSummary:
		r.queueText(term.Dim, r.subagentPrefix(ev)+"Earlier turns were summarised to make room.")
	case agent.EventWarning:
		r.warn(ev.Text)
	case agent.EventDone:
		r.flushMarkdown()
		if ev.Result.Status != agent.StatusDone && r.ended != nil {
			r.showInterimText()
		}
		for _, warning := range ev.Result.Warnings {
			r.warn(warning)
		}
	}
}

func (r *run) showTurn(ev agent.Event) {
	if r.ended != nil {
		r.showInterimText()
	}
	switch ev.Kind {
	case agent.EventReasoning:
		r.reasoning = appendEnds(r.reasoning, ev.Text)
	case agent.EventText:
		r.text = appendEnds(r.text, ev.Text)
		if r.streams {
			r.enqueue(r.term.Out, r.markdown.Add(ev.Text))
		}
	default:
		r.flushMarkdown()
		r.ended = ev.Turn
		r.waitingSince = time.Now()
	}
}

func (r *run) flushMarkdown() { r.enqueue(r.term.Out, r.markdown.Flush()) }

// showInterimText shows the text of a turn that proved not to be the answer.
func (r *run) showInterimText() {
	if text := strings.TrimSpace(r.ended.Message.Text()); text != "" && !r.streams {
		r.queueText("", text)
	}
	r.text = nil
	r.ended = nil
}

func (r *run) endReasoning() {
	if text := firstLine(string(r.reasoning)); text != "" {
		r.queueRows(term.Dim, term.Truncate("Thought"+elapsedSince(" for ", r.waitingSince)+": "+text, r.width()))
	}
	r.reasoning = nil
}

func (r *run) showTodos(note agent.Event) {
	todos, ok := deep.TodosOf(note)
	if !ok {
		return
	}
	r.queueText(term.Bold, r.subagentPrefix(note)+"To do")
	for _, todo := range todos {
		box := "[ ] "
		var style term.Style
		switch todo.Status {
		case deep.TodoCompleted:
			box = "[x] "
			style = term.Dim
		case deep.TodoInProgress:
			box = "[>] "
			style = term.Cyan
		}
		r.queueRows(style, term.Truncate("  "+box+flatten(todo.Content), r.width()))
	}
}

func (r *run) warn(text string) {
	if !r.warned[text] {
		r.warned[text] = true
		r.queueText(term.Yellow, "warning: "+text)
	}
}

// answer prints what has not already streamed.
func (r *run) answer(res *agent.Result) error {
	out := r.term.Out
	switch {
	case res.Data != nil:
		_, err := fmt.Fprintf(out, "%s\n", term.EscapeJSON(res.Data))
		return err
	case r.streams && len(r.text) > 0:
		return nil
	}
	return Markdown(out, res.Output)
}

// liveRows returns the status rows for what is in progress.
func (r *run) liveRows() []term.Row {
	var rows []term.Row
	if preview := r.markdown.Preview(); len(preview) > 0 {
		if r.last == r.term.Err {
			rows = append(rows, term.Row{})
		}
		for _, line := range preview {
			rows = append(rows, term.Row{Text: strings.ReplaceAll(line, "\t", "    ")})
		}
	}
	for _, c := range r.calls {
		rows = append(rows, term.Row{Text: c.indent + c.line(r.term.Err, r.width()-10), Since: c.since})
	}
	if len(rows) > 0 {
		return rows
	}
	label := "Working"
	latest := r.text
	if len(r.reasoning) > 0 {
		label = "Thinking"
		latest = r.reasoning
	} else if r.streams || r.ended != nil {
		latest = nil
	}
	rows = append(rows, term.Row{Text: r.term.Err.Paint(term.Dim, label), Since: r.waitingSince})
	for _, line := range lastRows(latest, r.width()-2) {
		rows = append(rows, term.Row{Text: "  " + r.term.Err.Paint(term.Dim, line)})
	}
	return rows
}

// width is the room for a line on standard error.
func (r *run) width() int {
	if !r.term.Err.IsTerminal() {
		return 200
	}
	return r.term.Err.Width() - 1
}

// queueText queues untrusted text for standard error, whole.
func (r *run) queueText(style term.Style, text string) {
	r.queueRows(style, wrapFor(r.term.Err, text)...)
}

// queueRows queues escaped rows for standard error.
func (r *run) queueRows(style term.Style, lines ...string) {
	for i, line := range lines {
		lines[i] = r.term.Err.Paint(style, line)
	}
	r.enqueue(r.term.Err, lines)
}

func (r *run) enqueue(to *term.Stream, lines []string) {
	if len(lines) == 0 {
		return
	}
	if r.last != nil && r.last != to && r.term.Err.IsTerminal() && lines[0] != "" {
		r.queue = append(r.queue, output{r.term.Err, []string{""}}) // a blank line sets the model's text apart
	}
	r.queue = append(r.queue, output{to, lines})
	r.last = to
}

func (r *run) flush() {
	for _, o := range r.queue {
		fmt.Fprintln(o.to, strings.Join(o.lines, "\n"))
	}
	r.queue = nil
}
