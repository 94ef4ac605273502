package term

import "github.com/clipperhouse/displaywidth"

// Width returns the columns that a line takes, not counting its styles.
func Width(line string) int {
	return displaywidth.Options{ControlSequences: true}.String(line)
}

// Truncate cuts a line to at most width columns, and marks the cut.
func Truncate(line string, width int) string {
	return displaywidth.Options{ControlSequences: true}.TruncateString(line, max(width, 1), "…")
}
