package term

import (
	"fmt"
	"strings"
)

// indent comes before each row of an entry but the one that has the label.
const indent = "  "

// view lays the entry out behind a label of one row, in at most width columns
// and height rows.
func (e *editor) view(out *Stream, label string, width, height int) footer {
	label = Truncate(label, width)
	e.area.SetWidth(width - len(indent))
	cursor := e.area.Cursor()
	f := footer{row: cursor.Y, col: len(indent) + cursor.X}
	for row := range strings.SplitSeq(e.area.View(), "\n") {
		row = e.placeholders.replace(strings.TrimRight(row, " "), func(original string) string {
			return out.Paint(Yellow, glyph(original))
		})
		f.rows = append(f.rows, indent+row)
	}

	fitsBeside := len(f.rows) == 1 && Width(label)+e.area.LineInfo().CharWidth <= width
	if fitsBeside || Width(label) == len(indent) {
		f.rows[0] = label + strings.TrimPrefix(f.rows[0], indent)
		f.col += Width(label) - len(indent)
	} else {
		f.rows = append([]string{label}, f.rows...)
		f.row++
	}

	notes := e.foldNotes()
	if len(f.rows)+len(notes) > height {
		var above, below int
		f, above, below = f.around(max(1, height-len(notes)-1))
		notes = append(notes, fmt.Sprintf("Rows out of sight: %d above, %d below", above, below))
	}
	for _, note := range notes {
		f.rows = append(f.rows, Truncate(indent+out.Paint(Dim, note), width))
	}
	f.rows = f.rows[:min(len(f.rows), height)]
	return f
}

// foldNotes returns a row that says how much of the entry is folded, if any is.
func (e *editor) foldNotes() []string {
	var lines, size int
	e.placeholders.replace(e.area.Value(), func(original string) string {
		if isFold(original) {
			lines += strings.Count(strings.TrimSuffix(original, "\n"), "\n") + 1
			size += len(original)
		}
		return ""
	})
	switch lines {
	case 0:
		return nil
	case 1:
		return []string{fmt.Sprintf("⋯ stands for %d more bytes", size)}
	}
	return []string{fmt.Sprintf("⋯ stands for %d more lines", lines)}
}

// echo returns the whole entry, escaped, as it stays in the scrollback.
func (e *editor) echo() string {
	return strings.NewReplacer("\t", "    ", "\n", "\n"+indent).Replace(Escape(e.text()))
}
