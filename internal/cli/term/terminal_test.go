package term

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"

	xterm "golang.org/x/term"

	"github.com/belay-go/belay/internal/testkit/termtest"
)

// open returns a terminal, which the test must leave in the mode it had.
func open(t *testing.T, termName, noColor string) (*Terminal, *termtest.PTY) {
	t.Setenv("TERM", termName)
	t.Setenv("NO_COLOR", noColor)
	p := termtest.Open(t)
	before, _ := xterm.GetState(int(p.TTY.Fd()))
	term := New(p.TTY, p.TTY, p.TTY)
	t.Cleanup(func() {
		term.Close()
		if after, _ := xterm.GetState(int(p.TTY.Fd())); !reflect.DeepEqual(before, after) {
			t.Errorf("the terminal's mode was %v, and is now %v", before, after)
		}
	})
	return term, p
}

func start[T any](f func() (T, error)) (wait func() (T, error)) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = f()
		done <- err
	}()
	return func() (T, error) {
		err := <-done
		return value, err
	}
}

func wantScreen(t *testing.T, p *termtest.PTY, want string) {
	t.Helper()
	if got := p.Settled(); got != want {
		t.Errorf("the screen is\n%q, want\n%q", got, want)
	}
}

func TestOffATerminalOutputIsPlainAndNobodyIsAsked(t *testing.T) {
	var out strings.Builder
	term := New(strings.NewReader("y\n"), &out, &out)
	status := term.Status("working")
	fmt.Fprintln(term.Err, term.Err.Paint(Red, "plain"))
	status.Stop()
	if yes, err := term.Confirm(t.Context(), "Sure?"); yes || !errors.Is(err, ErrNoTerminal) || out.String() != "plain\n" {
		t.Errorf("got %v, %v and the output %q", yes, err, &out)
	}
}

func TestColorFollowsTheEnvironment(t *testing.T) {
	for _, c := range []struct {
		term, noColor string
		color, live   bool
	}{{"xterm", "", true, true}, {"xterm", "1", false, true}, {"dumb", "", false, false}} {
		term, _ := open(t, c.term, c.noColor)
		if color := term.Out.Paint(Bold, "x") != "x"; color != c.color || term.Out.Live() != c.live {
			t.Errorf("%+v: colour %v, live %v", c, color, term.Out.Live())
		}
	}
}

func TestConfirmNeedsAYesTypedAfterTheQuestion(t *testing.T) {
	for _, c := range []struct {
		ahead, keys string
		yes         bool
		err         error
	}{
		{keys: " Yes \r", yes: true},
		{keys: "\r"},
		{keys: "yellow\rn\r"},
		{keys: "\x04", err: io.EOF},
		{keys: "y\x03", err: context.Canceled},
		{keys: pasteStart + "y\n" + pasteEnd + "\x03", err: ErrInterrupted},
		{ahead: "y\ny", keys: "\r"},
	} {
		term, p := open(t, "xterm", "")
		p.Type(c.ahead)
		p.Await(c.ahead)
		wait := start(func() (bool, error) { return term.Confirm(t.Context(), "Sure?") })
		p.Await("Sure? [y/N] ")
		p.Type(c.keys)
		if yes, err := wait(); yes != c.yes || !errors.Is(err, c.err) {
			t.Errorf("%q then %q: got %v, %v", c.ahead, c.keys, yes, err)
		}
	}
}

func TestPromptEndsWithItsContextOrTheTerminal(t *testing.T) {
	term, p := open(t, "xterm", "")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for _, c := range []struct {
		ctx context.Context
		end func()
	}{{ctx, cancel}, {t.Context(), term.Close}} {
		wait := start(func() (string, error) { return term.ReadLine(c.ctx, "Name: ") })
		p.Await("Name: ")
		c.end()
		if _, err := wait(); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	}
}

func TestPromptsLeaveTheirAnswers(t *testing.T) {
	for _, name := range []string{"xterm", "dumb"} {
		term, p := open(t, name, "")
		wait := start(func() (string, error) {
			user, _ := term.ReadLine(t.Context(), "Name\x1b[2K: ")
			town, err := term.ReadLine(t.Context(), "Town: ")
			return user + " " + town, err
		})
		p.Await(": ")
		p.Type("bop")
		p.Glimpse("bop")
		p.Type(backspace + "b\r")
		p.Answer("Town: ", "Leeds")
		if got, err := wait(); got != "bob Leeds" || err != nil {
			t.Errorf("got %q, %v", got, err)
		}
		wantScreen(t, p, "Name\\x1b[2K: bob\nTown: Leeds\n")
	}
}

func TestLongPasteIsOneEntry(t *testing.T) {
	term, p := open(t, "xterm", "")
	text := strings.Repeat("a line of text\n", 1000) + "end"
	wait := start(func() (string, error) { return term.ReadLine(t.Context(), "> ") })
	p.Await("> ")
	p.Type(pasteStart + text + pasteEnd)
	p.Glimpse("end")
	p.Type("\r")
	if got, err := wait(); got != text || err != nil {
		t.Errorf("got %d bytes of %d, %v", len(got), len(text), err)
	}
	wantScreen(t, p, "> "+strings.ReplaceAll(text, "\n", "\n  ")+"\n")
}

func TestTabListsTheChoices(t *testing.T) {
	term, p := open(t, "xterm", "")
	complete := func(string) []string { return []string{"/reload", "/reset"} }
	wait := start(func() (string, error) { return term.Read(t.Context(), Prompt{Label: "> ", Complete: complete}) })
	p.Answer("> ", "/\t")
	_, _ = wait()
	wantScreen(t, p, "/reload  /reset\n> /re\n")
}

func TestOutputWaitsForADecision(t *testing.T) {
	term, p := open(t, "xterm", "")
	defer term.Status("working").Stop()
	wait := start(func() (bool, error) { return term.Confirm(t.Context(), "Sure?") })
	p.Await("Sure?")
	fmt.Fprintln(term.Out, "news")
	p.Type("y\r")
	_, _ = wait()
	term.Close()
	wantScreen(t, p, "Sure? [y/N] y\nnews\n")
}

func TestOutputGoesAboveAnOpenLine(t *testing.T) {
	term, p := open(t, "xterm", "")
	term.Mute()
	p.Type("ear")
	wait := start(func() (string, error) { return term.ReadLine(t.Context(), "> ") })
	p.Glimpse("> ear")
	fmt.Fprintln(term.Out, "one\ntwo")
	p.Type("ly\r")
	_, _ = wait()
	wantScreen(t, p, "one\ntwo\n> early\n")
}

func TestStatusLeavesNoTrace(t *testing.T) {
	term, p := open(t, "xterm", "")
	status := term.Status("start\x1b[2King")
	p.Glimpse(`start\x1b[2King`)
	rows := make([]Row, 3*termtest.Rows)
	for i := range rows {
		rows[i].Text = strings.Repeat("wide ", 40)
	}
	status.SetRows(rows)
	fmt.Fprint(term.Out, "half")
	fmt.Fprintln(term.Out, " a line")
	p.Glimpse("wid…")
	fmt.Fprintln(term.Err, "next")
	status.Stop()
	wantScreen(t, p, "half a line\nnext\n")
}

func TestCloseUndoesMuteUnderAnOpenPrompt(t *testing.T) {
	term, p := open(t, "xterm", "")
	term.Mute()
	wait := start(func() (string, error) { return term.ReadLine(t.Context(), "> ") })
	p.Await("> ")
	term.Close()
	_, _ = wait()
	term.Mute()
	if _, err := term.ReadLine(t.Context(), "late: "); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	wantScreen(t, p, "> \n")
}

func TestFooterIsFoundAfterAResize(t *testing.T) {
	f := footer{rows: Split(strings.Repeat("x", 79+79+40), 79), row: 2, col: 40}
	for width, want := range map[int]int{200: 2, 80: 2, 79: 2, 50: 4, 40: 4, 39: 7} {
		if got := f.cursorRowAt(width); got != want {
			t.Errorf("at %d columns, the cursor is on row %d, want %d", width, got, want)
		}
	}
}

func TestKeysTypedBetweenPromptsReachTheNextOne(t *testing.T) {
	term, p := open(t, "xterm", "")
	term.Mute()
	p.Type("one\rtw")
	for _, c := range []struct{ want, thenType string }{{"one", "o\rthree\r"}, {"two", ""}, {"three", ""}} {
		if got, err := term.ReadLine(t.Context(), "> "); got != c.want || err != nil {
			t.Errorf("got %q, %v; want %q", got, err, c.want)
		}
		p.Type(c.thenType)
	}
}

func TestKeysTypedAheadOfAQuestionBecomeADraft(t *testing.T) {
	term, p := open(t, "xterm", "")
	term.Mute()
	wait := start(func() (string, error) {
		_, _ = term.ReadLine(t.Context(), "First: ")
		yes, _ := term.Confirm(t.Context(), "Sure?")
		name, _ := term.ReadLine(t.Context(), "Name: ")
		message, err := term.Read(t.Context(), Prompt{Label: "> ", RestoreDraft: true})
		return fmt.Sprintf("%t|%s|%s", yes, name, message), err
	})
	p.Answer("First: ", "\ry\rand thwn"+backspace+backspace+"en")
	p.Answer("Sure? [y/N] ", "")
	p.Answer("Name: ", "Ada")
	p.Answer("and then", "more")
	if got, err := wait(); got != "false|Ada|y\nand then\nmore" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestLongQuestionIsShownWhole(t *testing.T) {
	term, p := open(t, "xterm", "")
	question := "Start " + strings.Repeat("word ", 500) + "end?"
	wait := start(func() (bool, error) { return term.Confirm(t.Context(), question) })
	p.Await("Start", "end? [y/N] ")
	if got := strings.Count(p.Screen(), "word"); got != 500 {
		t.Errorf("%d words of 500 are shown", got)
	}
	p.Type("\r")
	_, _ = wait()
}

func TestLongAnswerStaysWrappedBetweenWords(t *testing.T) {
	term, p := open(t, "xterm", "")
	wait := start(func() (string, error) { return term.ReadLine(t.Context(), "> ") })
	p.Answer("> ", strings.Repeat("sentence ", 9)+"end")
	_, _ = wait()
	wantScreen(t, p, ">"+strings.Repeat(" sentence", 8)+"\n  sentence end\n")
}

func TestEscTypedAheadDoesNotTakeTheNextLetter(t *testing.T) {
	term, p := open(t, "xterm", "")
	wait := start(func() (string, error) {
		_, _ = term.ReadLine(t.Context(), "First: ")
		return term.ReadLine(t.Context(), "> ")
	})
	p.Await("First: ")
	p.Type("\r\x1bfix it")
	p.Answer("> fix it", "\x1bball of ")
	if got, err := wait(); got != "fix all of it" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}
