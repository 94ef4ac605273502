package view

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/internal/cli/term"
	"github.com/belay-go/belay/internal/cli/term/markdown"
	"github.com/belay-go/belay/llm"
)

// excerptBytes is how much of a long text is read to make an excerpt of it.
const excerptBytes = 2000

// Say prints untrusted text whole. On a terminal, it breaks lines between words.
func Say(out *term.Stream, style term.Style, text string) {
	for _, row := range wrapFor(out, text) {
		fmt.Fprintln(out, out.Paint(style, row))
	}
}

func wrapFor(out *term.Stream, text string) []string {
	if !out.IsTerminal() {
		return wrapText(text, math.MaxInt)
	}
	return wrapText(text, out.Width()-1)
}

// wrapText escapes and wraps a text, and keeps each line's indent.
func wrapText(text string, width int) []string {
	var rows []string
	for line := range strings.SplitSeq(term.Escape(text), "\n") {
		line = strings.ReplaceAll(line, "\t", "    ")
		words := strings.TrimLeft(line, " ")
		indent := line[:min(len(line)-len(words), width/2)]
		for _, row := range term.Wrap(words, width-len(indent)) {
			rows = append(rows, indent+row)
		}
	}
	return rows
}

// flatten escapes a text, and makes each run of white space one space.
func flatten(text string) string { return strings.Join(strings.Fields(term.Escape(text)), " ") }

func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text[:min(len(text), excerptBytes)]), "\n")
	return flatten(strings.TrimSuffix(line, "\r"))
}

// firstRows returns the start of a text in at most n rows.
func firstRows(text string, width, n int) []string {
	if len(text) > excerptBytes {
		text = strings.ToValidUTF8(text[:excerptBytes], "") + "…"
	}
	text = flatten(text)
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

// appendEnds adds a piece to a text, of which it keeps what firstLine and lastRows read.
func appendEnds(text []byte, piece string) []byte {
	for piece != "" {
		n := min(len(piece), excerptBytes)
		text = append(text, piece[:n]...)
		piece = piece[n:]
		if len(text) >= 4*excerptBytes {
			text = slices.Delete(text, excerptBytes, 2*excerptBytes)
		}
	}
	return text
}

// lastRows returns the last rows of a text that is still growing.
func lastRows(text []byte, width int) []string {
	flat := flatten(string(markdown.Tail(text, excerptBytes)))
	if flat == "" {
		return nil
	}
	rows := term.Wrap(flat, width)
	return rows[max(0, len(rows)-3):]
}

// toolsUsed and usageAndCost return the parts of a run's closing line.
func toolsUsed(res *agent.Result) []string {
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
	return parts
}

func usageAndCost(res *agent.Result) (parts []string) {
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

// Count formats a number with thousands separators.
func Count(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", Count(n/1000), n%1000)
}

// joinToFit joins parts into as few lines as will hold them.
func joinToFit(parts []string, width int) []string {
	const separator = " · "
	var lines []string
	for _, part := range parts {
		last := len(lines) - 1
		if last >= 0 && term.Width(lines[last]+separator+part) <= width {
			lines[last] += separator + part
		} else {
			lines = append(lines, part)
		}
	}
	return lines
}
