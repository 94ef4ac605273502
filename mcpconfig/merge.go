package mcpconfig

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/belay-go/belay/internal/vars"
	"github.com/belay-go/belay/secret"
	"github.com/belay-go/belay/tool"
)

// merge adds a later file that is trusted as much.
func (c *Config) merge(later *Config) {
	c.Model = cmp.Or(later.Model, c.Model)
	c.HostedSearch = c.HostedSearch || later.HostedSearch
	c.Warnings = append(c.Warnings, later.Warnings...)
	if c.models == nil {
		c.models = map[string]*model{}
	}
	maps.Copy(c.models, later.models)

	names := later.names()
	replaced := func(name string) bool {
		if names[name] {
			c.warnf("server %q is defined in two files; the later one is used", name)
		}
		return names[name]
	}
	c.Entries = append(slices.DeleteFunc(c.Entries, func(e Entry) bool { return replaced(e.Name) }), later.Entries...)
	c.Hosted = append(slices.DeleteFunc(c.Hosted, func(h HostedEntry) bool { return replaced(h.Label()) }), later.Hosted...)
}

// MergeProject adds a project's file, which can add servers and tighten c's
// restrictions and nothing else. What it tries beyond that is a warning.
func (c *Config) MergeProject(project *Config) {
	c.Warnings = append(c.Warnings, project.Warnings...)
	c.HostedSearch = c.HostedSearch || project.HostedSearch
	if project.Model != "" || len(project.models) > 0 {
		c.warnf(`a project's file cannot set "model" or "models"; they are ignored`)
	}
	names := c.names()
	byName, byAddress := map[string]int{}, map[string][]Entry{}
	for i, e := range c.Entries {
		byName[e.Name] = i
		byAddress[e.address()] = append(byAddress[e.address()], e)
	}
	hosted := map[string]bool{}
	for _, h := range c.Hosted {
		hosted[h.address()] = true
	}

	for _, e := range project.Entries {
		switch i, mine := byName[e.Name]; {
		case mine:
			c.tighten(&c.Entries[i], e)
		case names[e.Name] || hosted[e.address()]:
			c.warnf("%s: server %q is skipped: you have it as a hosted server", e.Source, e.Name)
		case !e.hasAddress():
			c.warnf("%s: server %q is skipped: %v, or the name of one of your servers", e.Source, e.Name, errNoAddress)
		default:
			// A new name must not be a way around the rules for the same server.
			for _, same := range byAddress[e.address()] {
				same.Approval = cmp.Or(same.Approval, tool.Ask)
				e.Restrict(same)
			}
			c.Entries = append(c.Entries, e)
		}
	}
	for _, h := range project.Hosted {
		if names[h.Label()] || hosted[h.address()] || byAddress[h.address()] != nil {
			c.warnf("the project's hosted server %q is skipped: you have a server of that name or address", h.Label())
		} else {
			c.Hosted = append(c.Hosted, h)
		}
	}
}

func (c *Config) tighten(mine *Entry, by Entry) {
	if c.limits == nil {
		c.limits = map[string]Entry{}
	}
	c.limits[by.Name] = by
	mine.Restrict(by)
	mine.Required = mine.Required || by.Required
	if ignored := differences(by, *mine); len(ignored) > 0 {
		c.warnf("%s: server %q is yours, and a project can only tighten it; ignored: %s", by.Source, by.Name, strings.Join(ignored, ", "))
	}
}

// differences returns the keys of wanted that did not make it into got.
func differences(wanted, got Entry) []string {
	var keys []string
	var want, have map[string]json.RawMessage
	got.Type = cmp.Or(got.Type, wanted.Type)
	for e, into := range map[*Entry]any{&wanted: &want, &got: &have} {
		data, _ := json.Marshal(e) // an entry always marshals, to an object
		_ = json.Unmarshal(data, into)
	}
	for _, key := range sortedKeys(want) {
		lost := string(want[key]) != string(have[key])
		switch key {
		case "approval":
			lost = wanted.Approval != got.mode("")
		case "toolApproval":
			lost = slices.ContainsFunc(sortedKeys(wanted.ToolApproval), func(name string) bool {
				return wanted.ToolApproval[name] != got.mode(name)
			})
		case "allowedTools":
			lost = len(among(wanted.AllowedTools, got.AllowedTools)) < len(wanted.AllowedTools)
		case "blockedTools":
			lost = false
		}
		if lost {
			keys = append(keys, key)
		}
	}
	return keys
}

// Restrict tightens e so that it allows nothing that by forbids: approvals, tool
// lists, instructions, disabled and pin. What by leaves unset restricts nothing.
func (e *Entry) Restrict(by Entry) {
	before := *e
	e.ToolApproval = nil
	for _, name := range slices.Concat(sortedKeys(before.ToolApproval), sortedKeys(by.ToolApproval)) {
		e.setToolMode(name, stricter(before.mode(name), cmp.Or(by.ToolApproval[name], by.Approval)))
	}
	if by.Approval != "" {
		e.Approval = stricter(before.mode(""), by.Approval)
	}

	switch {
	case e.AllowedTools == nil:
		e.AllowedTools = slices.Clone(by.AllowedTools)
	case by.AllowedTools != nil:
		e.AllowedTools = among(each(e.AllowedTools, settle), each(by.AllowedTools, settle))
	}
	if by.BlockedTools != nil {
		e.BlockedTools = slices.Compact(slices.Sorted(slices.Values(slices.Concat(e.BlockedTools, by.BlockedTools))))
	}
	if by.Instructions != nil && !*by.Instructions {
		e.Instructions = new(false)
	}
	e.Disabled, e.Pin = e.Disabled || by.Disabled, e.Pin || by.Pin
}

// mode returns the mode of a tool, or with no name that of the server.
func (e *Entry) mode(name string) tool.Mode {
	if mode(settle(string(e.Approval))) == tool.Deny {
		return tool.Deny
	}
	if name == "" {
		return cmp.Or(e.Approval, tool.Ask)
	}
	return cmp.Or(e.ToolApproval[name], e.Approval, tool.Ask)
}

func (e *Entry) setToolMode(name string, m tool.Mode) {
	if e.ToolApproval == nil {
		e.ToolApproval = map[string]tool.Mode{}
	}
	e.ToolApproval[name] = m
}

// stricter returns the stricter of a mode and a limit, which may be unset. One
// that cannot be resolved wins, so that it still fails its server.
func stricter(m, limit tool.Mode) tool.Mode {
	order := []tool.Mode{tool.Approve, tool.AskWrites, tool.Ask, tool.Deny}
	rank := func(m tool.Mode) int {
		if i := slices.Index(order, cmp.Or(mode(settle(string(m))), tool.Ask)); i >= 0 {
			return i
		}
		return len(order)
	}
	if limit != "" && rank(limit) > rank(m) {
		return limit
	}
	return m
}

// settle expands s for a comparison, if it can.
func settle(s string) string {
	var x expander
	if text := x.text("", s); x.err == nil {
		return vars.Escape(text)
	}
	return s
}

func (e *Entry) hasAddress() bool { return e.Command != "" || e.URL != "" }

// address is the same for entries that plainly reach the same server.
func (e *Entry) address() string {
	if e.URL != "" {
		return urlAddress(e.URL)
	}
	return fmt.Sprintf("%q %q", settle(e.Command), each(e.Args, settle))
}

func (h *HostedEntry) address() string {
	return urlAddress(h.hosted.URL) + h.hosted.ConnectorID
}

func urlAddress(url string) string {
	url = settle(url)
	if short := secret.URL(url); strings.Contains(short, "://") {
		url = short
	}
	return strings.ToLower(strings.TrimRight(url, "/"))
}

func (c *Config) names() map[string]bool {
	names := map[string]bool{}
	for _, e := range c.Entries {
		names[e.Name] = true
	}
	for _, h := range c.Hosted {
		names[h.Label()] = true
	}
	delete(names, "")
	return names
}

func (c *Config) warnf(format string, args ...any) {
	c.Warnings = append(c.Warnings, fmt.Sprintf(format, args...))
}
