// Package view shows an agent's run on a terminal, or as plain lines off one,
// and asks the person there for the run's decisions.
package view

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/internal/cli/term"
	"github.com/belay-go/belay/internal/cli/term/markdown"
)

// Options adapt a [View] to a command. All are optional.
type Options struct {
	// Quiet leaves standard output to the caller.
	Quiet bool

	// Offer returns what a yes to item can cover. Without it, that is the whole
	// tool, for the session.
	Offer func(ctx context.Context, item agent.Pending) Offer

	// InputSchema returns the schema of the item's tool, or nil. With it, an
	// edit that does not fit can be corrected on the spot.
	InputSchema func(ctx context.Context, item agent.Pending) json.RawMessage

	// Replaces returns the local file that the item's call would overwrite, if that can be told.
	Replaces func(item agent.Pending) *Replacement

	// Login signs in to a server. It may use the terminal.
	Login func(ctx context.Context, server string) error

	// OpenURL opens an http or https address in a browser.
	OpenURL func(url string) error

	// Totals returns what a run's closing line says in place of the tools used.
	Totals func() []string
}

// A View shows one run at a time. Its other methods may be called meanwhile.
type View struct {
	term *term.Terminal
	opts Options

	queue queue // only Approve uses it, and an agent asks about one item at a time

	mu            sync.Mutex
	status        *term.Status // nil while there is nothing to show
	starting      []string     // servers
	startingSince time.Time
	warned        map[string]bool
	run           *run        // nil between runs
	redrawTimer   *time.Timer // nil unless a redraw is due
}

// New returns a view on t.
func New(t *term.Terminal, opts Options) *View {
	return &View{term: t, opts: opts, warned: map[string]bool{}}
}

// Run runs the agent and shows its events, each of which it first passes to
// observe, if that is not nil. If standard output is a terminal, the model's
// text streams there. Otherwise it gets the answer alone, unchanged, once the
// run is done. Errors are the caller's to report.
func (v *View) Run(ctx context.Context, a *agent.Agent, in agent.Input, observe func(agent.Event)) (*agent.Result, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r := v.newRun()
	r.interrupt = cancel
	r.streams = !v.opts.Quiet && v.term.Out.IsTerminal() && in.Schema == nil
	v.update(func() { v.run = r })

	var res *agent.Result
	var runErr error
	for ev, err := range a.Stream(ctx, in) {
		if observe != nil {
			observe(ev)
		}
		res, runErr = ev.Result, err
		v.show(ev)
	}
	v.update(func() { v.run = nil })

	if res.Status == agent.StatusDone && !v.opts.Quiet && (res.Turns > 0 || !in.Compact) {
		if err := r.answer(res); err != nil {
			runErr = fmt.Errorf("write the answer: %w", err)
		}
	}
	if res.Turns > 0 || len(res.ToolsUsed) > 0 || in.Compact && res.Usage.Total() > 0 {
		parts := append(toolsUsed(res), usageAndCost(res)...)
		if v.opts.Totals != nil {
			parts = append(usageAndCost(res), v.opts.Totals()...)
		}
		r.queueRows(term.Dim, joinToFit(parts, r.width())...)
		r.flush()
	}
	return res, runErr
}

// Warn shows a warning, unless the view has shown it already.
func (v *View) Warn(text string) {
	v.update(func() {
		r := v.newRun()
		r.warn(text)
		r.flush()
	})
}

// Servers shows which servers are still starting, in or outside a run.
func (v *View) Servers(starting []string) {
	v.update(func() {
		if len(v.starting) == 0 {
			v.startingSince = time.Now()
		}
		v.starting = starting
	})
}

// show applies an event of the current run. A piece of text that ends no line
// waits for the next frame, or a long line would be laid out again for each piece.
func (v *View) show(ev agent.Event) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.run.show(ev)

	isPiece := ev.Kind == agent.EventText || ev.Kind == agent.EventReasoning
	switch {
	case !isPiece || len(v.run.queue) > 0:
		v.redraw()
	case v.redrawTimer == nil:
		v.redrawTimer = time.AfterFunc(term.FrameTime/2, func() { v.update(func() {}) })
	}
}

// update calls change under the lock, and shows its effect.
func (v *View) update(change func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	change()
	v.redraw()
}

// redraw sets the status rows and then prints what is queued. In that order, a
// row that has become a printed line is never on screen twice.
func (v *View) redraw() {
	if v.redrawTimer != nil {
		v.redrawTimer.Stop()
		v.redrawTimer = nil
	}
	var rows []term.Row
	if v.run != nil && v.term.Err.Live() {
		rows = v.run.liveRows()
	}
	if len(v.starting) > 0 {
		text := "Starting " + term.EscapeLine(strings.Join(v.starting, ", "))
		rows = append(rows, term.Row{Text: text, Since: v.startingSince})
	}
	v.setStatus(rows)
	if v.run != nil {
		v.run.flush()
	}
}

func (v *View) setStatus(rows []term.Row) {
	if len(rows) == 0 {
		if v.status != nil {
			v.status.Stop()
			v.status = nil
		}
		return
	}
	if v.status == nil {
		v.status = v.term.Status("")
	}
	v.status.SetRows(rows)
}

// Markdown prints a whole text: rendered on a terminal, and as it is off one.
func Markdown(out *term.Stream, text string) error {
	if out.IsTerminal() {
		r := markdown.New(out)
		text = strings.Join(append(r.Add(text), r.Flush()...), "\n")
	}
	_, err := io.WriteString(out, text)
	if err == nil && text != "" && !strings.HasSuffix(text, "\n") {
		_, err = io.WriteString(out, "\n")
	}
	return err
}
