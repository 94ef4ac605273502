package dialect

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay-go/belay/internal/textfile"
	"github.com/belay-go/belay/tool"
)

func (s *source) vsCode(top *textfile.Object) []textfile.Value {
	if top.Get("mcp", "servers").Exists() { // as older versions had it, in settings.json
		top = top.Child(top.Take("mcp"))
	}
	for input := range top.Take("inputs").Items {
		id, _ := input.Get("id").Text()
		put(&s.inputs, id, input)
	}
	top.Take("sandbox") // an entry says whether it applies
	return top.Child(top.Take("servers")).Rest
}

func (s *source) gemini(top *textfile.Object) {
	lists := func(top *textfile.Object) {
		mcp := top.Child(top.Take("mcp"))
		if allowed := mcp.Strings("allowed"); allowed != nil && s.rules.only == nil {
			s.rules.only = set(allowed)
		}
		s.rules.switchOff(mcp.Strings("excluded")...)
	}
	lists(top)
	if filepath.Base(s.path) != "settings.json" {
		return
	}
	s.beside(lists, homeDir(), ".gemini", "settings.json")
	s.beside(func(toggles *textfile.Object) {
		for _, v := range toggles.Rest {
			if !toggles.Child(v).Bool("enabled", true) {
				s.rules.switchOff(v.Key)
			}
		}
	}, homeDir(), ".gemini", "mcp-server-enablement.json")
}

func (s *source) zed(top *textfile.Object) []textfile.Value {
	s.rules.timeout = top.Number("context_server_timeout", 1<<32)
	s.rules.prefix, s.rules.lastWins = func(server string) string { return "mcp:" + server + ":" }, true
	add := func(text string, rule *textfile.Object) {
		mode := ruleMode(rule, rule.Take("default"))
		// These match a call's arguments, which belay's modes do not look at.
		if mode == tool.Approve && text != "*" && (rule.Get("always_deny").Exists() || rule.Get("always_confirm").Exists()) {
			mode = tool.Ask
		}
		if mode != "" {
			s.rules.patterns = append(s.rules.patterns, pattern{text, mode})
		}
	}
	permissions := top.Child(top.Get("agent", "tool_permissions"))
	add("*", permissions)
	for _, v := range top.Child(permissions.Take("tools")).Rest {
		if strings.HasPrefix(v.Key, "mcp:") {
			add(v.Key, top.Child(v))
		}
	}
	return top.Child(top.Take("context_servers")).Rest
}

func ruleMode(o *textfile.Object, v textfile.Value) tool.Mode {
	switch text, _ := v.Text(); {
	case !v.Exists():
		return ""
	case text == "allow":
		return tool.Approve
	case text == "ask" || text == "confirm":
		return tool.Ask
	case text != "deny":
		o.Fail(v.Errorf("%q must allow, ask or deny, as the application spells them", v.Key))
	}
	return tool.Deny
}

func (s *source) openCode(top *textfile.Object) []textfile.Value {
	s.rules.prefix, s.rules.lastWins = func(server string) string { return sanitized(server) + "_" }, true
	if v := top.Get("permission"); !v.IsObject() && v.Exists() {
		s.rules.patterns = append(s.rules.patterns, pattern{"*", ruleMode(top, top.Take("permission"))})
	}
	for _, v := range top.Child(top.Take("permission")).Rest {
		name := v.Key
		if v.IsObject() { // it matches arguments, and for a server's tool only "*" does
			v = v.Get("*")
		}
		if v.Exists() {
			s.rules.patterns = append(s.rules.patterns, pattern{name, ruleMode(top, v)})
		}
	}
	// The switches hold whatever the permissions say, so they are a set of their own.
	s.switches = rules{prefix: s.rules.prefix, lastWins: true}
	for _, v := range top.Child(top.Take("tools")).Rest {
		p := pattern{text: v.Key}
		if text, _ := v.Text(); text != "true" {
			p.mode = tool.Deny
		}
		s.switches.patterns = append(s.switches.patterns, p)
	}
	return top.Child(top.Take("mcp")).Rest
}

func (s *source) claudeCode(top *textfile.Object) []textfile.Value {
	servers := top.Child(top.Take("mcpServers")).Rest
	dir, home := cmp.Or(s.project, s.workDir), homeDir()
	if s.App == ClaudeUser {
		local := s.claudeProjects(top, dir)
		for _, v := range local {
			put(&s.rules.projectOf, v.Key, dir)
		}
		servers = append(local, slices.DeleteFunc(servers, func(v textfile.Value) bool { return s.rules.projectOf[v.Key] != "" })...)
	}
	// A copy under another name has no settings that belong to it.
	if base := filepath.Base(s.path); base != ".claude.json" && base != ".mcp.json" {
		return servers
	}
	if s.App == ClaudeProject {
		s.beside(func(user *textfile.Object) { s.claudeProjects(user, dir) }, home, ".claude.json")
	}
	s.rules.prefix = func(server string) string { return "mcp__" + sanitized(server) + "__" }
	s.beside(s.claudeSettings, home, ".claude", "settings.json")
	s.beside(s.claudeSettings, dir, ".claude", "settings.json")
	s.beside(s.claudeSettings, dir, ".claude", "settings.local.json")
	return servers
}

// claudeProjects reads what ~/.claude.json says of dir, and returns its servers.
func (s *source) claudeProjects(top *textfile.Object, dir string) (servers []textfile.Value) {
	others := 0
	for v := range top.Get("projects").Items {
		if servers == nil && sameDir(v.Key, dir) {
			project := top.Child(v)
			s.rules.switchOff(project.Strings("disabledMcpServers")...)
			s.claudeSettings(project)
			servers = project.Child(project.Take("mcpServers")).Rest
		} else if len(v.Get("mcpServers").JSON()) > len("{}") {
			others++
		}
	}
	if others > 0 && s.App == ClaudeUser && s.Import {
		s.note(fmt.Errorf("%s: skipped the servers of other folders (%d); import from such a folder to get them", s.path, others))
	}
	return servers
}

func (s *source) claudeSettings(settings *textfile.Object) {
	if s.App == ClaudeProject {
		s.rules.switchOff(settings.Strings("disabledMcpjsonServers")...)
	}
	permissions := settings.Child(settings.Take("permissions"))
	for _, list := range []pattern{{"allow", tool.Approve}, {"ask", tool.Ask}, {"deny", tool.Deny}} {
		for _, rule := range permissions.Strings(list.text) {
			if text, ok := claudePattern(rule, list.mode); ok && s.rules.prefix != nil {
				s.rules.patterns = append(s.rules.patterns, pattern{text, list.mode})
			}
		}
	}
}

// claudePattern returns the names that a rule covers, if it is for servers' tools.
func claudePattern(rule string, mode tool.Mode) (string, bool) {
	name, isMCP := strings.CutPrefix(rule, "mcp__")
	server, _, hasTool := strings.Cut(name, "__")
	switch {
	case strings.Contains(server, "*"): // only a restriction can span servers
		return rule, mode != tool.Approve && !strings.Contains(server, "(")
	case !hasTool: // a server's name alone means all its tools
		return rule + "__*", isMCP
	}
	return rule, isMCP
}
