package view

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/internal/term"
	"github.com/belay-go/belay/llm"
)

// glimpseBytes is more of a long text than any excerpt of it shows.
const glimpseBytes = 2000

// paragraphs escapes and wraps a text.
func paragraphs(text string, width int) []string {
	var rows []string
	for line := range strings.SplitSeq(term.Escape(text), "\n") {
		rows = append(rows, term.Wrap(strings.ReplaceAll(line, "\t", "    "), width)...)
	}
	return rows
}

// flatten escapes a text, and makes each run of white space one space.
func flatten(text string) string { return strings.Join(strings.Fields(term.Escape(text)), " ") }

func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text[:min(len(text), glimpseBytes)]), "\n")
	return flatten(strings.TrimSuffix(line, "\r"))
}

// head returns the start of a text in at most n rows.
func head(text string, width, n int) []string {
	text = flatten(text[:min(len(text), glimpseBytes)])
	if text == "" {
		return nil
	}
	rows := term.Wrap(text, width)
	if len(rows) > n {
		rows[n-1] = strings.Join(rows[n-1:], " ")
		rows = rows[:n]
	}
	last := &rows[len(rows)-1]
	*last = term.Truncate(*last, width)
	return rows
}

// tail returns the last rows of a text that is still growing.
func tail(text []byte, width int) []string {
	// Moving the start in steps keeps the line breaks still in between.
	start := max(0, len(text)/glimpseBytes-1) * glimpseBytes
	flat := flatten(string(text[start:]))
	if flat == "" {
		return nil
	}
	rows := term.Wrap(flat, width)
	return rows[max(0, len(rows)-3):]
}

// summary returns the parts of a run's closing line.
func summary(res *agent.Result) []string {
	var parts []string
	for _, use := range res.ToolsUsed {
		part := term.EscapeLine(use.Name)
		if use.Calls > 1 {
			part += fmt.Sprintf(" ×%d", use.Calls)
		}
		if use.Errors > 0 {
			part += fmt.Sprintf(" (%d failed)", use.Errors)
		}
		parts = append(parts, part)
	}
	if n := len(res.HostedCalls); n > 0 {
		parts = append(parts, fmt.Sprintf("%d run by the provider", n))
	}
	if res.Usage.Total() > 0 {
		parts = append(parts, Tokens(res.Usage))
	}
	if !res.Cost.Known {
		return append(parts, "cost unknown")
	}
	return append(parts, res.Cost.String())
}

// Tokens describes usage, as in "1,200 tokens in (800 cached), 35 out".
func Tokens(u llm.Usage) string {
	cached := ""
	if u.CacheRead > 0 {
		cached = " (" + Count(u.CacheRead) + " cached)"
	}
	return Count(u.Total()-u.Output) + " tokens in" + cached + ", " + Count(u.Output) + " out"
}

// Count writes a count with its thousands apart.
func Count(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", Count(n/1000), n%1000)
}

// fill joins parts into as few lines as will hold them.
func fill(parts []string, width int) []string {
	const separator = " · "
	var lines []string
	for _, part := range parts {
		if last := len(lines) - 1; last >= 0 && term.Width(lines[last]+separator+part) <= width {
			lines[last] += separator + part
		} else {
			lines = append(lines, part)
		}
	}
	return lines
}
