package view

import (
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/agenttest"
	"github.com/belay-go/belay/deep"
	"github.com/belay-go/belay/internal/cli/term"
	"github.com/belay-go/belay/internal/cli/term/markdown"
	"github.com/belay-go/belay/internal/testkit/termtest"
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/tool"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// onTerminal returns a view on a pseudo-terminal.
func onTerminal(t testing.TB, opts Options) (*View, *termtest.PTY) {
	t.Setenv("TERM", "xterm")
	t.Setenv("NO_COLOR", "")
	p := termtest.Open(t)
	terminal := term.New(p.TTY, p.TTY, p.TTY)
	t.Cleanup(terminal.Close)
	return New(terminal, opts), p
}

// start runs an agent under the view, and returns a function that waits for the end.
func start(t *testing.T, v *View, cfg agent.Config, in agent.Input) func() *agent.Result {
	t.Helper()
	cfg.Approver = v.Approve
	a, err := agent.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	var res *agent.Result
	var running sync.WaitGroup
	running.Go(func() { res, _ = v.Run(t.Context(), a, in, nil) })
	t.Cleanup(running.Wait)
	return func() *agent.Result {
		running.Wait()
		return res
	}
}

func function(name string, mode tool.Mode, handler tool.Handler) tool.Set {
	return &tool.Function{Spec: tool.Spec{Name: name, Approval: mode}, Handler: handler}
}

func echo(_ context.Context, call *tool.Call) (*tool.Result, error) {
	return tool.Text(string(call.Arguments)), nil
}

func untimed(s string) string {
	return regexp.MustCompile(`( for| ·) \d+\.\ds`).ReplaceAllString(s, "")
}

func wantText(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s is\n%s\nwant\n%s", what, got, want)
	}
}

func findAndOpen() agent.Config {
	usage := llm.Usage{Input: 1000, CacheRead: 500, Output: 20}
	return agent.Config{
		Model: agenttest.NewModel(
			agenttest.Together(agenttest.Think("Where is it?\nHm."), agenttest.Say("Let me look."), agenttest.Call("find", `{"id":7}`)).WithUsage(usage),
			agenttest.Call("open", "").WithUsage(usage),
			agenttest.Say("**Found** it:\n- one\x1b[2K").WithUsage(usage),
		),
		Tools: []tool.Set{
			function("find", tool.Approve, echo),
			function("open", tool.Approve, func(context.Context, *tool.Call) (*tool.Result, error) { return nil, errors.New("locked") }),
		},
	}
}

func TestRunOnATerminalStreamsItsText(t *testing.T) {
	v, p := onTerminal(t, Options{})
	start(t, v, findAndOpen(), agent.Prompt("go"))()
	wantText(t, "the screen", untimed(p.Settled()), `Thought: Where is it?

Let me look.

✓ find id=7
  {"id":7}
✗ open
  locked

Found it:
• one\x1b[2K

find · open (1 failed) · 4,500 tokens in (1,500 cached), 60 out · $0.0048
`)
}

func TestRunOffATerminalPrintsOnlyTheAnswerToStdout(t *testing.T) {
	for quiet, want := range map[bool]string{false: "**Found** it:\n- one\x1b[2K\n", true: ""} {
		var stdout, stderr strings.Builder
		start(t, New(term.New(nil, &stdout, &stderr), Options{Quiet: quiet}), findAndOpen(), agent.Prompt("go"))()
		wantText(t, "stdout", stdout.String(), want)
		wantText(t, "stderr", untimed(stderr.String()), `Thought: Where is it?
Let me look.
→ find id=7
✓ find id=7
  {"id":7}
→ open
✗ open
  locked
find · open (1 failed) · 4,500 tokens in (1,500 cached), 60 out · $0.0048
`)
	}
}

func TestUnfinishedTextIsNotData(t *testing.T) {
	var stdout, stderr strings.Builder
	model := agenttest.NewModel(agenttest.Say("The answer is").WithStop(llm.StopLength))
	start(t, New(term.New(nil, &stdout, &stderr), Options{}), agent.Config{Model: model}, agent.Prompt("go"))()
	if stdout.Len() > 0 || !strings.Contains(stderr.String(), "The answer is") {
		t.Errorf("stdout %q, stderr %q", &stdout, &stderr)
	}
}

func TestALongUnfinishedTextIsShownWhole(t *testing.T) {
	var stdout, stderr strings.Builder
	text := "First.\n" + strings.Repeat("And so on.\n", excerptBytes) + "Last."
	model := agenttest.NewModel(agenttest.Say(text).WithStop(llm.StopLength))
	start(t, New(term.New(nil, &stdout, &stderr), Options{}), agent.Config{Model: model}, agent.Prompt("go"))()
	if !strings.Contains(stderr.String(), text) {
		t.Errorf("stderr has %d bytes, of a text of %d", stderr.Len(), len(text))
	}
}

func TestTheEndsOfATextShowWhatAllOfItWould(t *testing.T) {
	var whole, ends []byte
	for n := range 300 {
		piece := strings.Repeat("crème ", n%40) + strings.Repeat("\n", n%2)
		whole = append(whole, piece...)
		ends = appendEnds(ends, piece)
		wantText(t, "the first line", firstLine(string(ends)), firstLine(string(whole)))
		wantText(t, "the last rows", strings.Join(lastRows(ends, 70), "\n"), strings.Join(lastRows(whole, 70), "\n"))
	}
	if len(ends) > 4*excerptBytes {
		t.Errorf("%d bytes of %d are kept", len(ends), len(whole))
	}
}

func TestRetriesNotesAndWarningsAreShown(t *testing.T) {
	var stdout, stderr strings.Builder
	v := New(term.New(nil, &stdout, &stderr), Options{})
	v.run = v.newRun()
	for _, ev := range []agent.Event{
		{Kind: agent.EventText, Text: "void"},
		{Kind: agent.EventRetry, Text: "overloaded\x1b[2K"},
		{Kind: agent.EventText, Text: "for the main agent", Agent: "helper", Thread: 1},
		{Kind: agent.EventHostedCall, Server: "wiki", Tool: "ask", Text: "yes"},
		{Kind: agent.EventTurnEnd, Turn: &agent.Turn{Message: &llm.Message{}}},
		{Kind: agent.EventNote, Name: deep.TodosNote, Value: json.RawMessage(`[{"content":"a","status":"completed"},{"content":"b","status":"in_progress"}]`)},
		{Kind: agent.EventNote, Name: "other", Value: json.RawMessage(`[{"content":"private"}]`)},
		{Kind: agent.EventSummary, Text: "long", Agent: "helper", Thread: 32},
		{Kind: "unknown", Text: "skipped"},
		{Kind: agent.EventWarning, Text: "once"},
		{Kind: agent.EventDone, Result: &agent.Result{Warnings: []string{"once", "late"}}},
	} {
		v.show(ev)
	}
	wantText(t, "stderr", stderr.String(), `Retrying: overloaded\x1b[2K
✓ ask on wiki (run by the provider)
  yes
To do
  [x] a
  [>] b
[helper 1] Earlier turns were summarised to make room.
warning: once
warning: late
`)
}

func TestParallelCallsEachHaveALiveLine(t *testing.T) {
	v, p := onTerminal(t, Options{})
	release := make(chan struct{})
	slow := function("slow", tool.Approve, func(ctx context.Context, call *tool.Call) (*tool.Result, error) {
		call.Progress(tool.Progress{Done: 1, Total: 4, Message: "copying\r\x1b[2K"})
		select {
		case <-release:
		case <-ctx.Done():
		}
		return tool.Text("copied"), nil
	})
	model := agenttest.NewModel(agenttest.Together(agenttest.Call("slow", `{"n":1}`), agenttest.Call("slow", `{"n":2}`)), agenttest.Say("Done."))
	v.Servers([]string{"notes", "docs"})
	wait := start(t, v, agent.Config{Model: model, Tools: []tool.Set{slow}}, agent.Prompt("go"))
	p.Glimpse("Starting notes, docs")
	p.Glimpse(`slow n=1 25% copying\r\x1b[2K`)
	p.Glimpse(`slow n=2 25% copying\r\x1b[2K`)
	v.Servers(nil)
	close(release)
	wait()
	if screen := p.Settled(); strings.Count(screen, "slow n=") != 2 || strings.Contains(screen, "25%") || strings.Contains(screen, "Starting") {
		t.Errorf("the screen is\n%s", screen)
	}
}

func TestStructuredAnswerIsNotMarkdown(t *testing.T) {
	v, p := onTerminal(t, Options{})
	model := agenttest.NewModel(agenttest.Say(`{"glob":"a *b* c"}`))
	model.Then = agenttest.Say(`{"glob":"a *b* c"}`)
	res := start(t, v, agent.Config{Model: model}, agent.Input{Prompt: "go", Schema: json.RawMessage(`{"type":"object"}`)})()
	if screen := p.Settled(); res.Data == nil || !strings.Contains(screen, `{"glob":"a *b* c"}`+"\n") {
		t.Errorf("%v; the screen is\n%s", res.Err, screen)
	}
}

func TestParagraphsKeepTheirIndent(t *testing.T) {
	if got := strings.Join(wrapText("one\n  two three four", 12), "|"); got != "one|  two three|  four" {
		t.Errorf("got %q", got)
	}
}

// countingOutput counts how often Markdown is laid out.
type countingOutput struct {
	*term.Stream
	layouts *atomic.Int64
}

func (c countingOutput) Width() int {
	c.layouts.Add(1)
	return c.Stream.Width()
}

func TestLongStreamedLineIsLaidOutPerFrameNotPerPiece(t *testing.T) {
	const pieces = 30_000
	v, p := onTerminal(t, Options{})
	var layouts atomic.Int64
	v.run = v.newRun()
	v.run.streams = true
	v.run.markdown = markdown.New(countingOutput{v.term.Out, &layouts})
	for range pieces {
		v.show(agent.Event{Kind: agent.EventText, Text: "word "})
	}
	v.show(agent.Event{Kind: agent.EventText, Text: "last"})
	p.Glimpse("last")
	if n := layouts.Load(); n > pieces/10 {
		t.Errorf("the line was laid out %d times", n)
	}
}

func BenchmarkStream(b *testing.B) {
	const pieces = 30_000
	for _, c := range []struct {
		name          string
		piecesPerLine int
	}{{"short lines", 12}, {"paragraphs", 120}, {"one line", pieces}} {
		b.Run(c.name, func(b *testing.B) {
			v, _ := onTerminal(b, Options{})
			for b.Loop() {
				r := v.newRun()
				r.streams = true
				v.update(func() { v.run = r })
				for i := 1; i <= pieces; i++ {
					text := "word "
					if i%c.piecesPerLine == 0 {
						text = "word\n"
					}
					v.show(agent.Event{Kind: agent.EventText, Text: text})
				}
				v.update(func() { v.run = nil })
			}
		})
	}
}
