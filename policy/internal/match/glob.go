package match

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/belay-go/belay/internal/braces"
)

// A dialect gives the regular expressions for one character of "*" and of "**".
type dialect struct{ star, doubleStar string }

var (
	anything = dialect{star: `.`, doubleStar: `.`}
	segments = dialect{star: `[^/\x00-\x1f]`, doubleStar: `.`}
	address  = dialect{star: `[\pL\pN_.+'-]`, doubleStar: `[\pL\pN_.+'-]`} // so that one address cannot hide another
	query    = dialect{star: `[^&;]`, doubleStar: `.`}
)

// A glob matches whole strings in linear time.
type glob struct {
	prefix string // what every match starts with
	inner  string // the longest text that every match holds after that
	open   bool   // anything may follow prefix

	// These are compiled on first use, since most rules never meet a value that needs them.
	re   func() *regexp.Regexp // for what follows prefix; nil if open says it all
	tail func() *regexp.Regexp // set with re, for matchTail
}

func (g *glob) match(s string) bool {
	rest, ok := strings.CutPrefix(s, g.prefix)
	switch {
	case !ok:
		return false
	case g.re == nil:
		return g.open || rest == ""
	}
	return strings.Contains(rest, g.inner) && g.re().MatchString(rest)
}

// isExactly reports whether g has no wildcard, and is s.
func (g *glob) isExactly(s string) bool { return g.re == nil && !g.open && g.prefix == s }

// matchTail reports whether g matches what follows some slash in s.
func (g *glob) matchTail(s string) bool {
	switch {
	case g.re != nil:
		return strings.Contains(s, g.inner) && g.tail().MatchString(s)
	case g.open:
		return strings.Contains(s, "/"+g.prefix)
	}
	return strings.HasSuffix(s, "/"+g.prefix)
}

var errBadRange = errors.New("it has a bad range of characters")

// compileGlob compiles "*", "**", "?" and "[a-z]". Braces are expanded before.
func compileGlob(pattern string, d dialect) (*glob, error) {
	start := strings.IndexAny(pattern, "*?[")
	if start < 0 {
		return &glob{prefix: pattern}, nil
	}
	g := &glob{prefix: pattern[:start]}
	if rest := pattern[start:]; rest == "**" && d.doubleStar == "." || rest == "*" && d.star == "." {
		g.open = true
		return g, nil
	}
	var re strings.Builder
	for i := start; i < len(pattern); {
		rest := pattern[i:]
		size := 1
		switch {
		case strings.HasPrefix(rest, "**/") && (i == 0 || pattern[i-1] == '/'):
			re.WriteString(`(?:` + d.doubleStar + `*/)?`)
			size = 3
		case strings.HasPrefix(rest, "**"):
			re.WriteString(d.doubleStar + "*")
			size = 2
		case rest[0] == '*':
			re.WriteString(d.star + "*")
		case rest[0] == '?':
			re.WriteString(d.star)
		case rest[0] == '[':
			size = strings.IndexByte(rest, ']') + 1
			if size < 3 {
				return nil, errors.New(`a "[" needs characters and a "]" after it`)
			}
			set := class(rest[1 : size-1])
			if _, err := syntax.Parse(set, syntax.Perl); err != nil {
				return nil, errBadRange
			}
			re.WriteString(set)
		default:
			size = strings.IndexAny(rest+"*", "*?[")
			re.WriteString(regexp.QuoteMeta(rest[:size]))
			if size > len(g.inner) {
				g.inner = rest[:size]
			}
		}
		i += size
	}
	if !utf8.ValidString(pattern) {
		return nil, errBadRange
	}
	g.re = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)^` + re.String() + `$`) })
	g.tail = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?s)/` + regexp.QuoteMeta(g.prefix) + re.String() + `$`)
	})
	return g, nil
}

// class translates what stands between "[" and "]".
func class(set string) string {
	if len(set) > 1 && (set[0] == '!' || set[0] == '^') {
		return `[^` + regexp.QuoteMeta(set[1:]) + `\x00-\x1f/]`
	}
	return `[` + regexp.QuoteMeta(set) + `]`
}

const maxExpandedBytes = 16 << 10

// expandBraces turns "*.{pem,key}" into "*.pem" and "*.key".
func expandBraces(pattern string) ([]string, error) {
	expanded := []string{""}
	for {
		before, after, found := strings.Cut(pattern, "{")
		choices, rest, closed := strings.Cut(after, "}")
		if strings.Contains(before, "}") || found != closed || strings.Contains(choices, "{") {
			return nil, errors.New(`its "{" and "}" must pair up, and cannot nest`)
		}
		var next []string
		size := 0
		for _, start := range expanded {
			for choice := range strings.SplitSeq(choices, ",") {
				next = append(next, start+before+choice)
				size += len(start) + len(before) + len(choice)
			}
			if len(next) > braces.MaxAlternatives {
				return nil, errors.New("its braces give more than 64 alternatives")
			}
			if size > maxExpandedBytes {
				return nil, errors.New("its braces give more than 16 KiB of alternatives")
			}
		}
		if !found {
			return next, nil
		}
		expanded = next
		pattern = rest
	}
}

func isASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}
