package policy

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/belay-go/belay/internal/toolname"
	"github.com/belay-go/belay/policy/internal/match"
	"github.com/belay-go/belay/tool"
)

// Check reports each rule and label that names an argument which none of its
// tools has, and each deny or ask rule that misspells a tool's name, since these
// would never match. Give it all the lists that are offered together. It judges
// arguments only by live schemas that list their properties, and passes over a
// rule that may be meant for a server which is down.
func (p *Policy) Check(lists ...*tool.List) error {
	var errs []error
	var tools []*listedTool
	var down []string
	for _, list := range lists {
		if list == nil {
			continue
		}
		down = slices.AppendSeq(down, maps.Keys(list.Outages))
		for i := range list.Tools {
			spec := &list.Tools[i]
			t := &listedTool{spec: spec, live: list.Confirm == nil && list.Outages[spec.Server] == nil}
			errs = append(errs, t.checkLabels())
			if p != nil {
				t.name = match.NewTool(spec.Name, spec.Server, spec.Tool)
				tools = append(tools, t)
			}
		}
	}
	if p != nil {
		for _, r := range slices.Concat(p.deny, p.ask, p.allow) {
			if !slices.ContainsFunc(down, r.tool.MayMatchServer) {
				errs = append(errs, r.checkSpelling(tools), r.checkArguments(tools))
			}
		}
	}
	return errors.Join(errs...)
}

type listedTool struct {
	spec *tool.Spec
	name match.Tool
	live bool

	// These are made for the first rule that needs them.
	spelling *toolname.Tool
	schema   any
}

func (t *listedTool) checkLabels() error {
	for _, name := range slices.Concat(t.spec.Labels.Destinations, t.spec.Labels.ExtraDestinations) {
		if !t.mayHave(name) {
			return fmt.Errorf("the labels of %s name the destination %q, but it has no such argument", t.spec.Name, name)
		}
	}
	return nil
}

// checkSpelling refuses a restriction that covers no tool, but nearly names one.
func (r *Rule) checkSpelling(tools []*listedTool) error {
	name, _, _ := strings.Cut(r.text, "(")
	covered := func(t *listedTool) bool { return r.covers(&t.name, t.spec.Server) }
	if r.decision == Allow || strings.ContainsAny(name, "*?[{") || slices.ContainsFunc(tools, covered) {
		return nil
	}
	var typed *toolname.Name // nil for a server that the rule is not about
	for i, t := range tools {
		server := t.spec.Server
		if i == 0 || server != tools[i-1].spec.Server {
			typed = nil
			if !strings.Contains(name, "__") || r.MayCover(server) {
				typed = toolname.NewName(name, server)
			}
		}
		if typed == nil {
			continue // it is for another server, which this run may have left out
		}
		if t.spelling == nil {
			t.spelling = toolname.NewTool(server, cmp.Or(t.spec.Tool, t.spec.Name))
		}
		if typed.Means(t.spelling) || typed.Resembles(t.spelling) {
			return fmt.Errorf("%s rule %q covers no tool; did you mean %s? If not, end its name with *", r.decision, r.text, t.spec.Name)
		}
	}
	return nil
}

func (r *Rule) checkArguments(tools []*listedTool) error {
	for _, c := range r.conditions {
		if c.argument == anyArgument {
			continue
		}
		covered, found := false, false
		for i := 0; i < len(tools) && !found; i++ {
			if t := tools[i]; r.covers(&t.name, t.spec.Server) {
				covered = true
				found = t.mayHave(c.argument)
			}
		}
		if covered && !found {
			return fmt.Errorf("%s rule %q: none of its tools has the argument %q", r.decision, r.text, c.argument)
		}
	}
	return nil
}

// mayHave is false only if the tool certainly has no such argument.
func (t *listedTool) mayHave(argument string) bool {
	if !t.live || t.schema == nil && json.Unmarshal(t.spec.InputSchema, &t.schema) != nil {
		return true
	}
	return schemaMayHave(t.schema, argument)
}

func schemaMayHave(schema any, name string) bool {
	keywords, _ := schema.(map[string]any)
	for _, keyword := range []string{"$ref", "allOf", "anyOf", "oneOf", "if", "dependentSchemas", "patternProperties"} {
		if keywords[keyword] != nil {
			return true
		}
	}
	if items := keywords["items"]; items != nil {
		return schemaMayHave(items, name)
	}
	properties, listed := keywords["properties"].(map[string]any)
	if !listed {
		return !slices.Contains([]any{"string", "number", "integer", "boolean"}, keywords["type"])
	}
	for key, inner := range properties {
		rest, nested := strings.CutPrefix(name, key+".")
		if key == name || nested && schemaMayHave(inner, rest) {
			return true
		}
	}
	return false
}

// CheckHosted reports what the policy could not enforce on a server whose calls
// a provider runs without asking: a deny or ask rule that may cover one of its
// tools, or a [Config.Func]. tools lists the server's tools, or is nil if they
// are not known.
func (p *Policy) CheckHosted(server string, tools []string) error {
	if p == nil || tools != nil && len(tools) == 0 {
		return nil
	}
	if p.judge != nil {
		return fmt.Errorf("the provider runs the calls of %q itself, so the policy's function cannot judge them", server)
	}
	for _, r := range slices.Concat(p.deny, p.ask) {
		covers := func(own string) bool {
			name := match.NewTool(own, server, own)
			return r.tool.Match(&name)
		}
		if tools == nil && r.tool.MayMatchServer(server) || slices.ContainsFunc(tools, covers) {
			return fmt.Errorf("the provider runs the calls of %q itself, so the %s rule %q cannot apply to them", server, r.decision, r.text)
		}
	}
	return nil
}
