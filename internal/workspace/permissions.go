package workspace

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay-go/belay/internal/toolname"
	"github.com/belay-go/belay/internal/workspace/labels"
	"github.com/belay-go/belay/mcpconfig"
	"github.com/belay-go/belay/mcphub"
	"github.com/belay-go/belay/policy"
	"github.com/belay-go/belay/tool"
)

// RuleFlags are the rules of one command, as the user typed them. They are
// stored with a session, each under its flag's name.
type RuleFlags struct {
	Allow []string `json:"allow,omitempty"`
	Deny  []string `json:"deny,omitempty"`
}

// Policy returns the policy of the config's rules, the grants that hold in this
// folder, the flags, and any more rules that the caller has.
func (c *Config) Policy(flags RuleFlags, more ...policy.Rule) (*policy.Policy, error) {
	dir, err := filepath.Abs(c.layers.src.Dir)
	if err != nil {
		return nil, err
	}
	cfg := policy.Config{Dir: dir, Rules: slices.Concat(more, c.grantedRules(dir))}
	if home, _ := os.UserHomeDir(); filepath.IsAbs(home) {
		cfg.Home = home
	}
	for _, r := range c.Rules() {
		cfg.Rules = append(cfg.Rules, r.Rule)
	}
	for decision, texts := range map[policy.Decision][]string{policy.Allow: flags.Allow, policy.Deny: flags.Deny} {
		for _, text := range texts {
			rule, err := policy.Parse(decision, text, policy.FromFlag)
			if err != nil {
				return nil, err
			}
			cfg.Rules = append(cfg.Rules, rule)
		}
	}
	for i, r := range cfg.Rules {
		if err := c.checkServerSpelling(r); err != nil {
			return nil, err
		}
		// A server may know a folder that is behind a link by its real path.
		if target := realPath(cmp.Or(r.Dir, dir)); r.Decision() != policy.Allow && target != dir {
			cfg.Rules[i].Dir = target
		}
	}
	return policy.New(cfg)
}

// checkServerSpelling refuses a restriction that is for no server, but nearly names one.
// A policy cannot tell, since it does not know the servers that a command leaves out.
func (c *Config) checkServerSpelling(r policy.Rule) error {
	name, _, _ := strings.Cut(r.String(), "(")
	typed, _, qualified := strings.Cut(strings.TrimPrefix(name, "mcp__"), "__")
	if r.Decision() == policy.Allow || !qualified || strings.ContainsAny(typed, "*?[{") {
		return nil
	}
	var servers []string
	for _, e := range c.layers.all {
		servers = append(servers, e.Name)
	}
	for _, s := range c.Servers {
		servers = append(servers, s.Name)
	}
	if slices.ContainsFunc(servers, r.MayCover) {
		return nil
	}
	for _, server := range servers {
		if toolname.Resembles(typed, "", server) {
			return fmt.Errorf("%s rule %q names no server; did you mean %s? If not, write %s*", r.Decision(), r.String(), server, typed)
		}
	}
	return nil
}

// Rules returns the rules of the config files that apply.
func (c *Config) Rules() []mcpconfig.Rule { return c.layers.files.Rules }

// addProjectRules applies a project's deny and ask rules and, if it is trusted,
// its allow rules for its own servers.
func (l *layers) addProjectRules(rules []mcpconfig.Rule, trusted bool) {
	for _, r := range rules {
		if r.Decision() == policy.Allow {
			if !trusted {
				continue
			}
			if !slices.ContainsFunc(l.projectServers, r.MayCover) {
				l.warnf("%s: the allow rule %q is ignored: a project can allow only the tools of its own servers", r.File, r.String())
				continue
			}
			r.Servers = l.projectServers
		}
		l.files.Rules = append(l.files.Rules, r)
	}
}

func allows(r mcpconfig.Rule) bool { return r.Decision() == policy.Allow }

// hasRulesFor reports whether the user's rules may restrict one of these entries.
func (l *layers) hasRulesFor(entries []mcpconfig.Entry) bool {
	return slices.ContainsFunc(entries, func(e mcpconfig.Entry) bool {
		return slices.ContainsFunc(l.files.Rules, func(r mcpconfig.Rule) bool { return r.Restricts(e.Name) })
	})
}

// keepCautiousLabels drops the labels of a project's own server that would let
// more run: what one server's result vouches for holds for every server.
func (l *layers) keepCautiousLabels(e *mcpconfig.Entry) {
	written := *e
	e.ToolLabels = tightenLabels(nil, written.ToolLabels)
	if loosensLabels(written, *e) {
		l.warnf(`%s: server %q: a project can only tighten "toolLabels", so the others are ignored`, e.Source, e.Name)
	}
}

// tightenLabels returns base with the labels of limit that only make the guard ask more.
func tightenLabels(base, limit map[string]tool.Labels) map[string]tool.Labels {
	if len(limit) == 0 {
		return base
	}
	tightened := map[string]tool.Labels{}
	for _, name := range slices.Concat(sortedKeys(base), sortedKeys(limit)) {
		tightened[name] = labels.Tighten(base[name], limit[name])
	}
	return tightened
}

// loosensLabels reports whether wanted has a label that did not make it into got.
func loosensLabels(wanted, got mcpconfig.Entry) bool {
	for name, labels := range wanted.ToolLabels {
		have := members(got.ToolLabels[name])
		for key, value := range members(labels) {
			if have[key] == nil || key != "destinations" && string(have[key]) != string(value) {
				return true
			}
		}
	}
	return false
}

// forceAsk marks the tools of s for which a project sets the mode ask, which no allow rule lifts.
func (l *layers) forceAsk(s *mcphub.Server) {
	wholeServer := 0
	for _, limit := range l.limits[s.Name] {
		asksAll := limit.Approval != "" && resolveMode(limit.Approval) == tool.Ask
		if asksAll {
			wholeServer++
			s.ForceAsk = append(s.ForceAsk, "*")
		}
		for _, name := range sortedKeys(limit.ToolApproval) {
			switch {
			case resolveMode(limit.ToolApproval[name]) == tool.Ask:
				s.ForceAsk = append(s.ForceAsk, expandOrKeep(name))
			case asksAll:
				s.ForceAskExcept = append(s.ForceAskExcept, expandOrKeep(name))
			}
		}
	}
	if wholeServer > 1 {
		s.ForceAskExcept = nil // one entry's exception does not lift another's mode
	}
}

// askingTools returns what a project's own entry holds back on purpose: the tools that it sets to ask.
func askingTools(e mcpconfig.Entry) mcpconfig.Entry {
	limit := mcpconfig.Entry{Name: e.Name, Source: e.Source, ToolApproval: map[string]tool.Mode{}}
	for name, mode := range e.ToolApproval {
		if resolveMode(mode) == tool.Ask {
			limit.ToolApproval[name] = tool.Ask
		}
	}
	return limit
}
