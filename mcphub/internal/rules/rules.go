// Package rules applies what a server's entry says about single tools to its list.
// A name that loosens counts only in the server's own spelling. One that
// restricts counts for every tool that it could mean.
package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/belay-go/belay/internal/toolname"
	"github.com/belay-go/belay/tool"
)

// An Entry has the fields of the same names of mcphub.Server.
type Entry struct {
	Name           string
	Approval       tool.Mode
	ToolApproval   map[string]tool.Mode
	AllowedTools   []string // sorted
	BlockedTools   []string // sorted
	ForceAsk       []string
	ToolLabels     map[string]tool.Labels
	ForceAskExcept []string
	NoNetwork      bool // of its sandbox
}

// Rules are an entry's, for one list of tools.
type Rules struct {
	server  *Entry
	ordinal int                 // the server's place among those with its prefix
	tools   []string            // the server's, sorted
	spelt   []*toolname.Tool    // the same, once a name is compared with them
	meant   map[string][]string // the tools that each of the entry's names could mean, sorted

	Warnings []string // about names that match no tool
}

// New returns the rules for a server with these tools, sorted. ordinal is its
// place among the servers with its prefix, from 1.
func New(server *Entry, ordinal int, tools []string) *Rules {
	r := &Rules{server: server, ordinal: ordinal, tools: tools, meant: map[string][]string{}}
	for _, name := range server.AllowedTools {
		if !hasSorted(tools, name) {
			r.warnMissing(name, "allowed")
		}
	}
	for _, name := range server.BlockedTools {
		r.resolve(name, "blocked")
	}
	for _, name := range server.ForceAsk {
		r.resolve(name, "made to ask")
	}
	for _, name := range slices.Sorted(maps.Keys(server.ToolApproval)) {
		if base := cmp.Or(server.Approval, tool.Ask); server.ToolApproval[name].Stricter(base) != base || server.ToolApproval[name] == base {
			r.resolve(name, "given an approval mode")
			continue
		}
		// It loosens the server's mode, but may still tighten another name's.
		r.meant[name] = r.matching(name)
		if !hasSorted(tools, name) {
			r.warnMissing(name, "given an approval mode")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(server.ToolLabels)) {
		r.resolve(name, "labelled")
	}
	return r
}

// resolve notes the tools that a restricting name covers. If no tool is spelt
// that way, it covers those that it may be a slip for.
func (r *Rules) resolve(name, role string) {
	tools := r.matching(name)
	if len(tools) == 0 && !strings.ContainsAny(name, "*?") {
		tools = r.filter(toolname.NewName(name, r.server.Name).Resembles)
		if len(tools) == 0 {
			r.warnMissing(name, role)
		} else {
			r.Warnings = append(r.Warnings, fmt.Sprintf("it has no tool %q, which is %s; until the name is corrected, its restrictions cover %q",
				name, role, tools))
		}
	}
	r.meant[name] = tools
}

func (r *Rules) warnMissing(name, role string) {
	r.Warnings = append(r.Warnings, fmt.Sprintf("it has no tool %q, which is %s; spell it as the server does", name, role))
}

// matching returns the tools that name is a spelling of. A published name has a
// suffix if its server, or its tool, shares a normalized name with another.
func (r *Rules) matching(name string) []string {
	tools := r.filter(toolname.NewName(name, r.server.Name).Means)
	cut := strings.LastIndex(name, "_")
	suffix, err := strconv.Atoi(name[cut+1:])
	if cut < 0 || err != nil {
		return tools
	}
	numbered := r.filter(toolname.NewName(name[:cut], r.server.Name).Means)
	if len(numbered) > 1 || suffix == r.ordinal && suffix > 1 {
		tools = slices.Concat(tools, numbered)
		slices.Sort(tools)
	}
	return tools
}

func (r *Rules) filter(keep func(*toolname.Tool) bool) []string {
	if r.spelt == nil {
		for _, name := range r.tools {
			r.spelt = append(r.spelt, toolname.NewTool(r.server.Name, name))
		}
	}
	var kept []string
	for i, name := range r.tools {
		if keep(r.spelt[i]) {
			kept = append(kept, name)
		}
	}
	return kept
}

func (r *Rules) covers(name, tool string) bool { return hasSorted(r.meant[name], tool) }

func (r *Rules) anyCovers(names []string, tool string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return r.covers(name, tool) })
}

// Apply sets a spec's mode and labels.
func (r *Rules) Apply(spec *tool.Spec) {
	s := r.server
	mode := cmp.Or(s.ToolApproval[spec.Tool], s.Approval)
	spec.Approval = cmp.Or(mode, tool.Ask)
	for name, other := range s.ToolApproval {
		if r.covers(name, spec.Tool) {
			spec.Approval = spec.Approval.Stricter(other)
		}
	}
	spec.Defaulted = mode == "" && spec.Approval == tool.Ask
	spec.ForceAsk = slices.ContainsFunc(s.ForceAsk, func(name string) bool {
		return r.covers(name, spec.Tool) && (name != "*" || !slices.Contains(s.ForceAskExcept, spec.Tool))
	})
	spec.Labels = r.labels(spec.Tool)

	filtered := s.AllowedTools != nil && !hasSorted(s.AllowedTools, spec.Tool) || r.anyCovers(s.BlockedTools, spec.Tool)
	switch {
	case filtered, s.Approval == tool.Deny, spec.Approval == tool.Deny:
		spec.Approval = tool.Deny
	case spec.ForceAsk:
		spec.Approval = tool.Ask
	}
}

// labels returns a tool's own labels, tightened by those under any other spelling of its name.
func (r *Rules) labels(toolName string) tool.Labels {
	labels := r.server.ToolLabels[toolName]
	for _, name := range slices.Sorted(maps.Keys(r.server.ToolLabels)) {
		if name == toolName || !r.covers(name, toolName) {
			continue
		}
		other := r.server.ToolLabels[name]
		tighten(&labels.ReadOnly, other.ReadOnly, false)
		tighten(&labels.Trusted, other.Trusted, false)
		tighten(&labels.Destructive, other.Destructive, true)
		tighten(&labels.OpenWorld, other.OpenWorld, true)
		tighten(&labels.Private, other.Private, true)
		labels.ExtraDestinations = slices.Concat(labels.ExtraDestinations, other.ExtraDestinations)
	}
	if r.server.NoNetwork && labels.OpenWorld == nil {
		labels.OpenWorld = new(false)
	}
	return labels
}

// tighten sets a label to other, if that has the cautious value.
func tighten(label **bool, other *bool, cautious bool) {
	if other != nil && *other == cautious {
		*label = other
	}
}

// Denies reports whether the entry rules a tool out, whatever the server lists.
func (s *Entry) Denies(name string) bool {
	return s.Approval == tool.Deny || s.ToolApproval[name] == tool.Deny ||
		s.AllowedTools != nil && !hasSorted(s.AllowedTools, name) || hasSorted(s.BlockedTools, name)
}

func hasSorted(names []string, name string) bool {
	_, found := slices.BinarySearch(names, name)
	return found
}
