package toolname

import (
	"path"
	"strings"
	"unicode"
)

// A Tool is the name of a server's tool, ready to be compared with many a [Name].
type Tool struct {
	name      string
	letters   string
	qualified string // the letters of its server's name and its own
	published string
	runes     []rune // of letters
}

// NewTool returns the tool that its server calls name.
func NewTool(server, name string) *Tool {
	t := &Tool{name: name, letters: letters(name), qualified: letters(server + name)}
	t.published = Numbered(Normalize(server+"__"+name), 1)
	t.runes = []rune(t.letters)
	return t
}

// A Name is what a person typed for a tool of one server.
type Name struct {
	server      string
	text        string
	letters     string
	published   string
	glob        bool
	wholeServer bool
	own         string // the letters that stand for the tool alone
	runes       []rune // of own
}

// NewName returns typed as a name among the tools of server.
func NewName(typed, server string) *Name {
	text := withoutServer(typed, server)
	n := &Name{server: server, text: text, letters: letters(text), glob: strings.ContainsAny(text, "*?")}
	n.published = strings.TrimPrefix(Normalize(text), "mcp__")
	n.wholeServer = Normalize(text) == Normalize("mcp__"+server)
	if i := strings.LastIndex(typed, "__"); i >= 0 && strings.HasSuffix(letters(typed[:i]), letters(server)) {
		typed = typed[i:]
	}
	n.own = letters(withoutServer(typed, server))
	n.runes = []rune(n.own)
	return n
}

// Means is [Name.Means] for one comparison.
func Means(name, server, tool string) bool { return NewName(name, server).Means(NewTool(server, tool)) }

// Resembles is [Name.Resembles] for one comparison.
func Resembles(name, server, tool string) bool {
	return NewName(name, server).Resembles(NewTool(server, tool))
}

// Means reports whether n could stand for t. It is for names that restrict, so it
// errs toward yes: case and separators do not count, the name may start with the
// server's or with "mcp__", and * and ? are wildcards.
func (n *Name) Means(t *Tool) bool {
	if n.glob {
		return globMeans(n.text, n.server, t.name)
	}
	switch n.letters {
	case "":
		return n.text == t.name
	case t.letters, t.qualified:
		return true
	}
	return strings.TrimPrefix(n.letters, "mcp") == t.qualified || n.published == t.published || n.wholeServer
}

func globMeans(glob, server, tool string) bool {
	spellings := []string{tool, snakeCase(tool)}
	// Otherwise "git*" would match every tool of the server "github".
	if strings.Contains(glob, "__") {
		qualified := server + "__" + tool
		spellings = append(spellings, qualified, "mcp__"+qualified, Numbered(Normalize(qualified), 1))
	}
	for _, spelling := range spellings {
		for _, pattern := range []string{glob, snakeCase(glob)} {
			if ok, _ := path.Match(fold(pattern), fold(spelling)); ok { // fold leaves no bad syntax
				return true
			}
		}
	}
	return false
}

// Resembles reports whether n could be a slip of the keyboard for t's name.
func (n *Name) Resembles(t *Tool) bool {
	if isTransposed(n.own, t.letters) {
		return true
	}
	slips := min(len(n.own)/4, 2)
	return slips > 0 && len(t.letters) <= len(n.own)+slips && isWithin(n.runes, t.runes, slips)
}

// isWithin reports whether the edit distance of a and b is at most slips. For two
// slips that takes a few steps, where finding the distance takes len(a) × len(b).
func isWithin(a, b []rune, slips int) bool {
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a = a[1:]
		b = b[1:]
	}
	switch {
	case len(a) == 0 || len(b) == 0:
		return len(a)+len(b) <= slips
	case slips == 0:
		return false
	}
	return isWithin(a[1:], b[1:], slips-1) || isWithin(a[1:], b, slips-1) || isWithin(a, b[1:], slips-1)
}

// isTransposed reports whether a is b with two neighbouring letters swapped. That
// is one slip, which the edit distance counts as two.
func isTransposed(a, b string) bool {
	if len(a) != len(b) {
		return false
	}
	for i := range len(a) - 1 {
		if a[i] != b[i] {
			return a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:]
		}
	}
	return false
}

// withoutServer takes the "db." from "db.drop-table", and likewise "db/" and "db:".
func withoutServer(name, server string) string {
	name = strings.TrimSpace(name)
	for _, separator := range []string{".", "/", ":"} {
		prefix := server + separator
		if len(name) > len(prefix) && strings.EqualFold(name[:len(prefix)], prefix) {
			return name[len(prefix):]
		}
	}
	return name
}

// fold lowercases s and gives it one separator. It keeps wildcards.
func fold(s string) string {
	return strings.Map(func(r rune) rune {
		if isAlphanumeric(r) || r == '*' || r == '?' {
			return unicode.ToLower(r)
		}
		return '_'
	}, s)
}

// letters returns the letters and digits of s, in lower case.
func letters(s string) string {
	return strings.Map(func(r rune) rune {
		if isAlphanumeric(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, s)
}

// snakeCase puts an underscore between the words of dropTable.
func snakeCase(s string) string {
	var out strings.Builder
	var previous rune
	for _, r := range s {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			out.WriteByte('_')
		}
		out.WriteRune(r)
		previous = r
	}
	return out.String()
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
