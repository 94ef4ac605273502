package dialect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/belay-go/belay/tool"
)

// rules are what an application says about servers outside their entries.
type rules struct {
	off       map[string]bool // by lowercased name
	only      map[string]bool // if not nil, every other server is off
	noGrants  bool
	timeout   float64           // for entries that have none
	projectOf map[string]string // by server, where that differs within the file

	// Patterns match qualified tool names, which start with prefix(server).
	patterns []pattern
	prefix   func(server string) string
	lastWins bool // if not, the strictest does
}

type pattern struct {
	text string
	mode tool.Mode // empty lifts an earlier deny and grants nothing
}

func (r *rules) switchOff(names ...string) {
	for _, name := range names {
		put(&r.off, strings.ToLower(name), true)
	}
}

func (r *rules) apply(e *entry) {
	e.disabled = e.disabled || r.off[strings.ToLower(e.Key)] || r.only != nil && !r.only[e.Key]
	e.noGrants = e.noGrants || r.noGrants
	if len(r.patterns) == 0 {
		return
	}
	prefix := r.prefix(e.Key)
	var whole tool.Mode
	var names []string
	byTool := map[string]tool.Mode{}
	for _, p := range r.patterns {
		head, tail, wild := cutWildcard(p.text)
		name, ours := strings.CutPrefix(p.text, prefix)
		switch {
		case !wild && ours && name != "":
			if _, seen := byTool[name]; !seen {
				names = append(names, name)
			}
			byTool[name] = r.combine(byTool[name], p.mode)
		case !wild, !strings.HasPrefix(prefix, head) && !strings.HasPrefix(head, prefix):
		case tail == "*" && strings.HasPrefix(prefix, head):
			if whole = r.combine(whole, p.mode); r.lastWins {
				names, byTool = nil, map[string]tool.Mode{}
			}
		case p.mode == tool.Deny:
			e.switchOff(fmt.Sprintf("belay cannot block tools by the pattern %q", p.text))
		case p.mode == tool.Ask:
			e.noGrants = true
		}
	}

	exceptions := []string{}
	for _, name := range names {
		mode := byTool[name]
		if !r.lastWins {
			mode = r.combine(whole, mode)
		}
		if mode == tool.Deny {
			e.blocked = append(e.blocked, name)
		} else {
			exceptions = append(exceptions, name)
			e.setMode(name, mode)
		}
	}
	if whole == tool.Deny { // belay's own deny would allow no exception
		e.allow(exceptions)
	} else {
		e.setMode("", whole)
	}
}

func (r *rules) combine(earlier, later tool.Mode) tool.Mode {
	if r.lastWins {
		return later
	}
	return stricter(earlier, later)
}

func stricter(a, b tool.Mode) tool.Mode {
	order := []tool.Mode{"", tool.Approve, tool.AskWrites, tool.Ask, tool.Deny}
	return order[max(slices.Index(order, a), slices.Index(order, b))]
}

func cutWildcard(text string) (head, tail string, found bool) {
	i := strings.IndexAny(text, "*?")
	if i < 0 {
		return text, "", false
	}
	return text[:i], text[i:], true
}

// sanitized is a server's name as Claude Code and opencode put it in tool names.
func sanitized(name string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' {
			return r
		}
		return '_'
	}, name)
}
