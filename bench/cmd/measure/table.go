package main

import (
	"fmt"
	"strings"
)

// A table collects the figures, as Markdown.
type table struct {
	rows            strings.Builder
	targets, missed int
}

func (t *table) figure(what, format string, args ...any) {
	fmt.Fprintf(&t.rows, "| %s | %s | | |\n", what, fmt.Sprintf(format, args...))
}

// target adds a row that is met if got is at most limit times base.
func (t *table) target(what string, got, base float64, unit string, limit float64) {
	verdict := "met"
	if t.targets++; !(got <= limit*base) {
		verdict = "**missed**"
		t.missed++
	}
	fmt.Fprintf(&t.rows, "| %s | %s against %s %s | %.2f | %g, %s |\n", what, short(got), short(base), unit, got/base, limit, verdict)
}

func (t *table) String() string {
	return fmt.Sprintf("| What | Measured | Ratio | At most |\n|---|---|---|---|\n%s\n%d of %d targets met\n",
		&t.rows, t.targets-t.missed, t.targets)
}

// short gives three digits, with no exponent.
func short(v float64) string {
	if v >= 100 {
		return fmt.Sprintf("%.0f", v)
	}
	return fmt.Sprintf("%.3g", v)
}
