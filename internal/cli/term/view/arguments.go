package view

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/belay-go/belay/internal/cli/term"
)

// screenful is how many rows of arguments are sure to be in sight at the prompt.
const screenful = 18

// A member is one key of a JSON object, with its value as it was written.
type member struct {
	key   string
	value json.RawMessage
}

// members returns an object's members in order, repeated keys included.
func members(object json.RawMessage) (list []member, ok bool) {
	dec := json.NewDecoder(bytes.NewReader(object))
	open, err := dec.Token()
	if err != nil || open != json.Delim('{') || !json.Valid(object) {
		return nil, false
	}
	for dec.More() {
		key, _ := dec.Token() // the object is valid
		m := member{key: key.(string)}
		_ = dec.Decode(&m.value)
		list = append(list, m)
	}
	return list, true
}

// label quotes a key that could be taken for more than a key.
func (m member) label() string {
	quoted := quoteText(m.key)
	if m.key == "" || len(quoted) != len(m.key)+2 || strings.ContainsAny(m.key, " :=│┆") {
		return quoted
	}
	return m.key
}

// quoteText escapes a string and puts it in quotes.
func quoteText(text string) string {
	text = strings.ReplaceAll(text, `\`, `\\`)
	text = strings.ReplaceAll(text, `"`, `\"`)
	return `"` + term.EscapeLine(text) + `"`
}

// text returns the value if it is a string that decodes without loss. Half a
// surrogate pair does not, and is better shown as it was written.
func (m member) text() (s string, ok bool) {
	if m.value[0] != '"' || json.Unmarshal(m.value, &s) != nil {
		return "", false
	}
	const replacement = string(utf8.RuneError)
	return s, strings.Count(s, replacement) == bytes.Count(m.value, []byte(replacement))
}

// compact returns the value on one line. A number keeps its digits.
func (m member) compact() string {
	if s, ok := m.text(); ok {
		return quoteText(s)
	}
	var b bytes.Buffer
	_ = json.Compact(&b, m.value) // the value is valid
	return string(term.EscapeJSON(b.Bytes()))
}

// summarizeArguments returns the start of a call's arguments, on one line.
func summarizeArguments(arguments json.RawMessage) string {
	const maxDecoded = 1 << 20 // decoding copies them many times over
	if len(arguments) > maxDecoded {
		return term.EscapeLine(strings.ToValidUTF8(string(arguments[:excerptBytes]), ""))
	}
	list, _ := members(arguments)
	parts := make([]string, len(list))
	for i, m := range list {
		parts[i] = m.label() + "=" + m.compact()
	}
	line := strings.Join(parts, " ")
	return strings.ToValidUTF8(line[:min(len(line), excerptBytes)], "")
}

// Arguments lays out a call's arguments whole and escaped, in indented lines of
// at most width columns. A value that needs several is marked with a bar, so no
// part of it can pass for another argument.
func Arguments(arguments json.RawMessage, width int) []string {
	list, ok := members(arguments)
	if !ok {
		return blockQuote(string(arguments), width)
	}
	names, edit, list := takeEdit(list, width)
	var blocks [][]string
	for _, m := range list {
		blocks = append(blocks, m.lines(width))
	}
	if edit != nil {
		blocks = append(blocks, append(splitWithPrefix("  ", "  ┆ ", names+":", width), edit...))
	}
	if len(slices.Concat(blocks...)) > screenful { // a long value must not push the others out of sight
		slices.SortStableFunc(blocks, func(a, b []string) int { return cmp.Compare(len(b), len(a)) })
	}
	return slices.Concat(blocks...)
}

func (m member) lines(width int) []string {
	if rows := m.editList(width); rows != nil {
		return rows
	}
	label := "  " + m.label() + ":"
	text, isText := m.text()
	multiline := strings.Contains(strings.TrimSuffix(text, "\n"), "\n")
	line := label + " " + m.compact()
	if !multiline && term.Width(line) <= width {
		return []string{line}
	}
	if !isText {
		text = indented(m.value)
	}
	return append(splitWithPrefix("  ", "  ┆ ", m.label()+":", width), blockQuote(text, width)...)
}

func indented(value json.RawMessage) string {
	var b bytes.Buffer
	if json.Indent(&b, value, "", "  ") != nil {
		return string(value)
	}
	return string(term.EscapeJSON(b.Bytes()))
}

// blockQuote marks each line of text with "│", and each row that continues one with "┆".
func blockQuote(text string, width int) []string {
	var rows []string
	for line := range strings.SplitSeq(text, "\n") {
		rows = append(rows, splitWithPrefix("    │ ", "    ┆ ", exactLine(line), width)...)
	}
	return rows
}

// splitWithPrefix cuts a line into rows, with one prefix for the first and another for the rest.
func splitWithPrefix(first, rest, line string, width int) []string {
	rows := term.Split(line, width-term.Width(rest))
	rows[0] = first + rows[0]
	for i := 1; i < len(rows); i++ {
		rows[i] = rest + rows[i]
	}
	return rows
}

// exactLine escapes a line that has no closing quote. Spelling out a last space
// also reveals those before it.
func exactLine(line string) string {
	line = term.EscapeLine(line)
	if trimmed, ok := strings.CutSuffix(line, " "); ok {
		return trimmed + `\x20`
	}
	return line
}
