package cli

import (
	"fmt"
	"strings"

	"github.com/belay-go/belay/internal/term"
	"github.com/belay-go/belay/internal/term/view"
)

// printTable aligns rows, the first of which is the heading. On a terminal, the
// last column is cut to fit.
func (a *app) printTable(rows [][]string) {
	out := a.term.Out
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			row[i] = term.EscapeLine(cell)
			widths[i] = max(widths[i], term.Width(row[i]))
		}
	}
	for n, row := range rows {
		var line strings.Builder
		last := len(row) - 1
		for i, cell := range row[:last] {
			line.WriteString(cell + strings.Repeat(" ", widths[i]-term.Width(cell)+2))
		}
		text := strings.TrimRight(line.String()+row[last], " ")
		if out.IsTerminal() {
			text = term.Truncate(text, max(out.Width(), term.Width(line.String())+12))
		}
		if n == 0 {
			text = out.Paint(term.Dim, text)
		}
		fmt.Fprintln(out, text)
	}
}

func (a *app) heading(text string) {
	fmt.Fprintln(a.term.Out, a.term.Out.Paint(term.Bold, term.EscapeLine(text)))
}

func indent(text, prefix string) string {
	return prefix + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n"+prefix)
}

func oneLine(s string) string { return strings.Join(strings.Fields(s), " ") }

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return view.Count(n) + " " + noun
}

// orEmpty makes a list marshal as [] and not as null.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
