package term

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
)

// A Prompt describes text to ask for.
type Prompt struct {
	Label   string   // may be untrusted
	Text    string   // what the person starts from
	History []string // earlier entries, the oldest first

	// Multiline lets Alt-Enter or a final backslash start a new line.
	// Pasted line breaks are always kept, and never end the entry.
	Multiline bool

	// RestoreDraft starts the entry with what [Terminal.Ask] has kept from
	// answering a question.
	RestoreDraft bool

	// Complete, if set, lists what the text before the cursor could become
	// when Tab is pressed.
	Complete func(text string) []string
}

// A reading is one call of [Dialog.Read].
type reading struct {
	dialog *Dialog
	editor *editor
	label  string         // the last row of the prompt's label, escaped
	search *historySearch // nil unless one is under way
	echoed string         // what a terminal that cannot redraw has been sent
}

// Read lets the person edit an entry until Enter. With an error, it returns
// what had been typed.
func (d *Dialog) Read(ctx context.Context, p Prompt) (string, error) {
	r := &reading{dialog: d, editor: newEditor(p)}
	r.editor.area.SetWidth(d.Width() - 1 - len(indent))
	r.printLabel(p.Label)
	if p.RestoreDraft {
		r.editor.restore(d.term.keyboard.draft)
		d.term.keyboard.draft = nil
	}
	err := r.run(ctx)
	r.finish(errors.Is(err, ErrInterrupted))
	return r.editor.text(), err
}

// printLabel prints all of a label but its last row, so that none of a long one is cut off.
func (r *reading) printLabel(label string) {
	width := r.dialog.Width() - 1
	var rows []string
	for _, row := range Wrap(EscapeLine(label), width) {
		rows = append(rows, Split(row, width)...)
	}
	for _, row := range rows[:len(rows)-1] {
		r.dialog.Print(r.dialog.Paint(Bold, row) + "\n")
	}
	r.label = rows[len(rows)-1]
}

func (r *reading) run(ctx context.Context) error {
	keyboard := r.dialog.term.keyboard
	for {
		if len(keyboard.unread) == 0 {
			r.show()
		}
		msg, err := keyboard.next(ctx)
		if err != nil {
			return err
		}
		if done, err := r.update(msg); done {
			return err
		}
	}
}

// update handles the keys that need the terminal, and leaves the rest to the editor.
func (r *reading) update(msg tea.Msg) (done bool, err error) {
	press, _ := msg.(tea.KeyPressMsg)
	switch {
	case isKey(press, "ctrl+c"):
		return true, ErrInterrupted
	case r.search != nil && r.search.update(msg):
	case r.search != nil: // any other key ends the search, and then does its usual work
		r.search = nil
		if !isEnter(press) {
			return r.update(msg)
		}
	case isKey(press, "ctrl+r") && len(r.editor.prompt.History) > 0:
		r.search = newHistorySearch(r.editor)
	case isKey(press, "ctrl+g") && r.editor.prompt.Multiline:
		r.editElsewhere()
	case isKey(press, "ctrl+d") && r.editor.text() == "":
		return true, io.EOF
	case isKey(press, "ctrl+z"):
		r.dialog.release(stopJob)
	case isKey(press, "ctrl+l"):
		r.clearScreen()
	case isKey(press, "tab") && r.editor.prompt.Complete != nil:
		r.listChoices(r.editor.complete())
	default:
		return r.editor.update(msg), nil
	}
	return false, nil
}

// editElsewhere lets the person's own editor change the entry. After an error, it is as it was.
func (r *reading) editElsewhere() {
	d := r.dialog
	text, err := d.runEditor(r.editor.text())
	if err != nil {
		d.Print(d.Paint(Red, EscapeLine(err.Error())) + "\n")
		return
	}
	r.editor.setText(text)
}

func (r *reading) clearScreen() {
	s := &r.dialog.term.screen
	s.change(func() {
		s.painter.erase()
		r.dialog.out.control(ansi.CursorHomePosition + ansi.EraseEntireScreen)
	})
}

func (r *reading) listChoices(choices []string) {
	d := r.dialog
	if len(choices) < 2 || !d.out.ansi {
		return
	}
	const most = 60
	if len(choices) > most {
		choices = append(choices[:most:most], fmt.Sprintf("and %d more", len(choices)-most))
	}
	for _, row := range Wrap(EscapeLine(strings.Join(choices, "  ")), d.Width()-1) {
		d.Print(d.Paint(Dim, strings.TrimSpace(row)) + "\n")
	}
}

// show draws the entry. On a terminal that cannot redraw, it amends what it echoed before.
func (r *reading) show() {
	d := r.dialog
	if d.out.ansi {
		width, height := d.out.size()
		if r.search != nil {
			d.setFooter(r.search.view(d.out, width-1).below(r.editor.view(d.out, r.label, width-1, height-2).rows))
			return
		}
		d.setFooter(r.editor.view(d.out, r.label, width-1, height-1))
		return
	}
	line := r.label + r.editor.echo()
	kept := len(commonPrefix(line, r.echoed))
	d.Print(strings.Repeat("\b \b", Width(r.echoed[kept:])) + line[kept:])
	r.echoed = line
}

// finish leaves the whole entry in the scrollback.
func (r *reading) finish(interrupted bool) {
	d := r.dialog
	end := "\n"
	if interrupted { // or it would look as if it had been entered
		end = d.Paint(Dim, "^C") + end
	}
	if !d.out.ansi {
		r.show()
		d.Print(end)
		return
	}
	d.setFooter(footer{})
	d.Print(wrapEntry(d.Paint(Bold, r.label)+r.editor.echo(), d.Width()-1) + end)
}

// wrapEntry breaks long lines between words, as they were while being edited.
func wrapEntry(entry string, width int) string {
	lines := strings.Split(entry, "\n")
	for i, line := range lines {
		if Width(line) > width {
			lines[i] = strings.Join(Wrap(line, width-len(indent)), "\n"+indent)
		}
	}
	return strings.Join(lines, "\n")
}
