package term

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"
	xterm "golang.org/x/term"
)

// ErrNoTerminal is the error for a question that nobody is there to answer.
var ErrNoTerminal = errors.New("there is no terminal to ask on")

// ErrInterrupted reports Ctrl-C at a prompt, where it sends no signal. It
// matches [context.Canceled]. Ctrl-D and a closed terminal give io.EOF.
var ErrInterrupted error = interrupted{}

type interrupted struct{}

func (interrupted) Error() string { return "interrupted" }
func (interrupted) Unwrap() error { return context.Canceled }

// Confirm asks a question, which may be untrusted, and adds "[y/N]". Only a yes
// that is typed after the question appears counts as one.
func (t *Terminal) Confirm(ctx context.Context, question string) (bool, error) {
	d, err := t.Ask(ctx)
	if err != nil {
		return false, err
	}
	defer d.Close()
	for {
		answer, err := d.Read(ctx, Prompt{Label: question + " [y/N] "})
		if err != nil {
			return false, err
		}
		switch strings.ToLower(strings.TrimSpace(answer)) {
		case "y", "yes":
			return true, nil
		case "", "n", "no":
			return false, nil
		}
		d.Print("Type y or n.\n")
	}
}

// ReadLine asks for a line of text. The label, such as "Name: ", may be untrusted.
func (t *Terminal) ReadLine(ctx context.Context, label string) (string, error) {
	answer, err := t.Read(ctx, Prompt{Label: label})
	return strings.TrimSpace(answer), err
}

// Read asks for text. Unlike a dialog from [Terminal.Ask], it takes what was
// typed ahead, and lets other output appear above the prompt.
func (t *Terminal) Read(ctx context.Context, p Prompt) (string, error) {
	d, err := t.open(ctx, false)
	if err != nil {
		return "", err
	}
	defer d.Close()
	t.keyboard.readAhead(ctx)
	return d.Read(ctx, p)
}

// A Dialog has the terminal to itself until Close.
type Dialog struct {
	term      *Terminal
	out       *Stream
	exclusive bool // other output waits
	savedMode *xterm.State
	footer    footer // guarded by the screen's lock
}

// Ask opens a dialog for a decision, after any that is open now. What was typed
// ahead is set aside for [Prompt.RestoreDraft], and other output waits until the
// dialog closes, so the answer is to what the person sees.
func (t *Terminal) Ask(ctx context.Context) (*Dialog, error) {
	d, err := t.open(ctx, true)
	if err != nil {
		return nil, err
	}
	typed, err := t.keyboard.setAside(ctx)
	if err != nil {
		d.Close()
		return nil, err
	}
	if typed && !t.muted() { // its echo stays, on a line of its own
		d.Print("\n")
	}
	return d, nil
}

func (t *Terminal) open(ctx context.Context, exclusive bool) (*Dialog, error) {
	if !t.Interactive() {
		return nil, ErrNoTerminal
	}
	select {
	case t.dialogLock <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	d := &Dialog{term: t, out: t.promptOut, exclusive: exclusive || !t.promptOut.ansi}
	var err error
	t.screen.change(func() { err = d.takeTerminal() })
	if err != nil {
		<-t.dialogLock
		return nil, fmt.Errorf("set up the terminal: %w", err)
	}
	return d, nil
}

// takeTerminal needs the screen's lock.
func (d *Dialog) takeTerminal() error {
	t := d.term
	if err := t.closed.Err(); err != nil { // the process may end before this dialog would
		return err
	}
	mode, err := xterm.MakeRaw(t.keyboard.fd())
	if err != nil {
		return err
	}
	d.savedMode = mode
	t.screen.dialog = d
	d.out.control(ansi.SetModeBracketedPaste)
	if t.screen.midLine {
		_ = t.screen.print(d.out, "\n")
	}
	return nil
}

// Close gives the terminal back, and prints the output that waited.
func (d *Dialog) Close() {
	s := &d.term.screen
	s.change(func() {
		s.painter.erase()
		if d.term.unmuted == nil {
			d.out.control(ansi.ResetModeBracketedPaste)
		}
		d.term.keyboard.setMode(d.savedMode)
		s.dialog = nil
		for _, held := range s.held {
			_ = s.print(held.out, held.text)
		}
		s.held = nil
	})
	<-d.term.dialogLock
}

// release calls f with the terminal as it was found, so that another program
// can use it. Other output waits meanwhile.
func (d *Dialog) release(f func()) {
	t := d.term
	t.screen.change(func() {
		raw, err := xterm.GetState(t.keyboard.fd())
		if err != nil {
			return
		}
		t.screen.painter.erase()
		d.out.control(ansi.ResetModeBracketedPaste)
		t.keyboard.setMode(cmp.Or(t.unmuted, d.savedMode))
		f()
		t.keyboard.setMode(raw)
		d.out.control(ansi.SetModeBracketedPaste)
	})
}

func (d *Dialog) setFooter(f footer) {
	d.term.screen.change(func() { d.footer = f })
}

// Print shows text, which must already be escaped.
func (d *Dialog) Print(text string) {
	s := &d.term.screen
	s.change(func() { _ = s.print(d.out, text) }) // if the terminal is gone, the next read says so
}

// Paint is [Stream.Paint] for the dialog's terminal.
func (d *Dialog) Paint(style Style, text string) string { return d.out.Paint(style, text) }

// Width is [Stream.Width] for the dialog's terminal.
func (d *Dialog) Width() int { return d.out.Width() }

// Height returns the rows of the dialog's terminal.
func (d *Dialog) Height() int {
	_, height := d.out.size()
	return height
}
