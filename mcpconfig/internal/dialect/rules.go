package dialect

import (
	"slices"
	"strings"

	"github.com/belay-go/belay/tool"
)

// rules are what an application says about servers outside their entries.
// A server must pass all of them.
type rules struct {
	disabled   map[string]bool   // by serverKey
	allowLists []map[string]bool // a server that one of them lacks is disabled
	filters    map[string][]toolFilter
	lists      []*ruleList
}

type toolFilter struct{ allowed, blocked []string }

// A ruleList gives modes to tools, by globs over their qualified names.
type ruleList struct {
	prefix   func(server string) string // of the qualified names
	lastWins bool                       // if not, the strictest rule does
	grants   bool                       // if not, the list only restricts
	rules    []rule
}

type rule struct {
	pattern string
	mode    tool.Mode // empty lifts an earlier deny and grants nothing
}

func serverKey(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

func (r *rules) disable(servers ...string) {
	for _, name := range servers {
		put(&r.disabled, serverKey(name), true)
	}
}

// allowOnly disables every other server, unless servers is nil.
func (r *rules) allowOnly(servers []string) {
	if servers == nil {
		return
	}
	allowed := map[string]bool{}
	for _, name := range servers {
		allowed[serverKey(name)] = true
	}
	r.allowLists = append(r.allowLists, allowed)
}

func (r *rules) filter(server string, allowed, blocked []string) {
	put(&r.filters, server, append(r.filters[server], toolFilter{allowed, blocked}))
}

// newList adds a list, for the caller to fill.
func (r *rules) newList(list ruleList) *ruleList {
	r.lists = append(r.lists, &list)
	return &list
}

func (r *rules) count() int {
	n := 0
	for _, list := range r.lists {
		n += len(list.rules)
	}
	return n
}

func (r *rules) apply(server string, p *policy) {
	key := serverKey(server)
	lacksServer := func(allowed map[string]bool) bool { return !allowed[key] }
	if r.disabled[key] || slices.ContainsFunc(r.allowLists, lacksServer) {
		p.disabled = true
	}
	for _, filter := range r.filters[server] {
		p.allow(filter.allowed)
		p.block(filter.blocked...)
	}
	for _, list := range r.lists {
		list.apply(server, p)
	}
}

func (l *ruleList) add(pattern string, mode tool.Mode) {
	if mode == tool.Approve && !l.grants {
		mode = ""
	}
	for strings.Contains(pattern, "**") {
		pattern = strings.ReplaceAll(pattern, "**", "*")
	}
	l.rules = append(l.rules, rule{pattern, mode})
}

func (l *ruleList) apply(server string, p *policy) {
	serverMode, toolRules := l.rulesFor(server)
	exceptions := []string{}
	for _, r := range toolRules {
		mode := r.mode
		if !l.lastWins {
			mode = serverMode.Stricter(mode)
		}
		switch {
		case isGlob(r.pattern) && r.mode == tool.Deny:
			p.block(r.pattern)
		case isGlob(r.pattern) && r.mode == tool.Ask:
			p.setMode(r.pattern, tool.Ask)
		case isGlob(r.pattern): // here it could match more spellings than there, and so allow more
		case mode == tool.Deny:
			p.block(r.pattern)
		default:
			exceptions = append(exceptions, r.pattern)
			p.setMode(r.pattern, mode)
		}
	}
	if serverMode == tool.Deny { // belay's own deny would allow no exception
		p.allow(exceptions)
		return
	}
	p.setMode(wholeServer, serverMode)
	if serverMode == tool.Ask && !l.grants {
		p.noGrants = true
	}
}

// rulesFor returns the mode of all of a server's tools, and one rule for each
// name or glob that is given a mode of its own.
func (l *ruleList) rulesFor(server string) (tool.Mode, []rule) {
	var serverMode tool.Mode
	var toolRules []rule
	index := map[string]int{}
	prefix := l.prefix(server)
	for _, r := range l.rules {
		for _, pattern := range globsAfter(r.pattern, prefix) {
			i, seen := index[pattern]
			switch {
			case pattern == "*" && l.lastWins:
				serverMode = r.mode
				toolRules = nil
				clear(index)
			case pattern == "*":
				serverMode = serverMode.Stricter(r.mode)
			case !seen:
				index[pattern] = len(toolRules)
				toolRules = append(toolRules, rule{pattern, r.mode})
			case l.lastWins:
				toolRules[i].mode = r.mode
			default:
				toolRules[i].mode = toolRules[i].mode.Stricter(r.mode)
			}
		}
	}
	return serverMode, toolRules
}

func isGlob(pattern string) bool { return strings.ContainsAny(pattern, "*?") }

// globsAfter returns the globs that a name must match, one or another, for
// prefix+name to match pattern. After "db_", "*_drop" leaves "*_drop" and "drop".
func globsAfter(pattern, prefix string) []string {
	// Most rules name another server, and part from prefix before any wildcard.
	for prefix != "" && pattern != "" && pattern[0] != '*' {
		if pattern[0] != prefix[0] && pattern[0] != '?' {
			return nil
		}
		pattern = pattern[1:]
		prefix = prefix[1:]
	}
	rests := []string{pattern}
	for _, c := range []byte(prefix) {
		var next []string
		for _, rest := range rests {
			if strings.HasPrefix(rest, "*") {
				next = append(next, rest)
				rest = rest[1:]
			}
			if rest != "" && (rest[0] == c || rest[0] == '?') {
				next = append(next, rest[1:])
			}
		}
		if next == nil {
			return nil
		}
		slices.Sort(next)
		rests = slices.Compact(next)
	}
	return slices.DeleteFunc(rests, func(rest string) bool { return rest == "" })
}

// sanitize spells a name as Claude Code and opencode do in a qualified name.
func sanitize(name string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' {
			return r
		}
		return '_'
	}, name)
}
