// Package catalog builds all that a model is told before the conversation: the
// instructions, and the definitions of the tools.
package catalog

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"sync"

	"github.com/belay-go/belay/internal/gate"
	"github.com/belay-go/belay/internal/journal"
	"github.com/belay-go/belay/internal/stored"
	"github.com/belay-go/belay/internal/toolset"
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/policy"
	"github.com/belay-go/belay/tool"
)

// A Catalog is built once for a combination of tool lists, and never changes.
type Catalog struct {
	Lists []*tool.List // what it was built from

	Tools        *toolset.Set
	Definitions  []llm.Tool
	Instructions string
	Size         int // bytes of instructions and of the definitions that are not deferred
	Warnings     []string
	Provisional  bool // some list is not yet confirmed

	// RulesInDoubt says that the rules or labels would be refused if the stored lists were live.
	RulesInDoubt bool

	readTool string // the name of the tool that reads what a cap has cut, if it is offered
}

// A Builder makes the catalogs of one agent or sub-agent. Set its fields before
// its first use. It is safe for concurrent use.
type Builder struct {
	Instructions string
	Model        llm.Info
	DefaultMode  tool.Mode
	Policy       *policy.Policy
	Hosted       []llm.Hosted

	FixedSets    int                  // how many of the first sets are never deferred
	OwnSets      int                  // how many of the last sets are offered whole
	Inherit      []string             // globs over the names that are offered of the other sets
	Servers      []string             // if not nil, the only ones whose tools are offered
	AlwaysSearch bool                 // defers tools however few they are
	NeverSearch  bool                 // defers none
	TaskTool     func() *toolset.Tool // nil if there are no sub-agents
	ReadTool     bool                 // offers the tool that reads what a cap has cut

	mu     sync.Mutex
	latest *Catalog
}

// Catalog returns the catalog for the lists of sets. If the sets are the same
// for every run, which shared says, the runs that see the same lists get the same one.
func (b *Builder) Catalog(sets []tool.Set, lists []*tool.List, shared bool) (*Catalog, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if shared && b.latest != nil && slices.Equal(b.latest.Lists, lists) {
		return b.latest, nil
	}
	c, err := b.build(sets, slices.Clone(lists))
	if err != nil {
		return nil, err
	}
	b.latest = c
	return c, nil
}

func (b *Builder) build(sets []tool.Set, lists []*tool.List) (*Catalog, error) {
	var previous *toolset.Set
	if b.latest != nil {
		previous = b.latest.Tools
	}
	collector := toolset.NewCollector(b.DefaultMode, b.Policy, previous)
	c := &Catalog{Lists: lists, Instructions: b.Instructions}
	var present []*tool.List
	var fixed, deferrable []*toolset.Tool
	var driver toolset.Driver
	for i, list := range lists {
		if list == nil {
			continue
		}
		whole := list
		if i < len(lists)-b.OwnSets {
			list = narrow(list, b.Inherit)
		}
		list = keepServers(list, b.Servers)
		tools, err := collector.Collect(sets[i], list)
		if err != nil {
			return nil, err
		}
		if i < b.FixedSets {
			fixed = append(fixed, tools...)
		} else {
			deferrable = append(deferrable, tools...)
		}
		if d, ok := sets[i].(toolset.Driver); ok {
			driver = d
		}
		present = append(present, whole)
		c.addList(list)
	}

	var builtins []*toolset.Tool
	searching := b.deferTools(deferrable, len(fixed))
	if searching {
		builtins = append(builtins, searchTool(deferrable, driver))
	}
	if driver != nil {
		builtins = append(builtins, driver.Tool())
		for _, t := range deferrable {
			t.Driven = true
		}
	}
	if b.TaskTool != nil {
		builtins = append(builtins, b.TaskTool())
	}
	if b.ReadTool && len(builtins)+len(fixed)+len(deferrable) > 0 {
		read := gate.ReadTool()
		builtins = append(builtins, read)
		c.readTool = read.Spec.Name
	}
	c.Tools = toolset.New(slices.Concat(builtins, fixed, deferrable), present)
	c.addDefinitions(searching, driver)
	c.RulesInDoubt = toolset.RulesInDoubt(b.Policy, present)
	return c, b.checkPolicy(c.Tools, present)
}

// narrow returns the list with only the tools that a glob names, and only their servers' instructions.
func narrow(list *tool.List, globs []string) *tool.List {
	if slices.Contains(globs, "*") {
		return list
	}
	narrowed := *list
	narrowed.Tools = nil
	narrowed.Instructions = map[string]string{}
	for _, spec := range list.Tools {
		named := slices.ContainsFunc(globs, func(glob string) bool {
			matched, _ := path.Match(glob, spec.Name) // agent.New refuses a malformed glob
			return matched
		})
		if !named {
			continue
		}
		narrowed.Tools = append(narrowed.Tools, spec)
		if advice, ok := list.Instructions[spec.Server]; ok {
			narrowed.Instructions[spec.Server] = advice
		}
	}
	return &narrowed
}

// keepServers returns the list without the tools and instructions of other servers. Nil keeps all.
func keepServers(list *tool.List, servers []string) *tool.List {
	if servers == nil {
		return list
	}
	isOther := func(server string) bool { return server != "" && !slices.Contains(servers, server) }
	kept := *list
	kept.Tools = slices.DeleteFunc(slices.Clone(list.Tools), func(spec tool.Spec) bool { return isOther(spec.Server) })
	kept.Instructions = maps.Clone(list.Instructions)
	maps.DeleteFunc(kept.Instructions, func(server, _ string) bool { return isOther(server) })
	return &kept
}

// checkPolicy refuses rules that could never match, and a guard that hosted servers would go round.
func (b *Builder) checkPolicy(tools *toolset.Set, lists []*tool.List) error {
	guarded := slices.IndexFunc(tools.Tools, func(t *toolset.Tool) bool { return t.Mode == tool.Guard })
	if guarded >= 0 && len(b.Hosted) > 0 {
		return fmt.Errorf("%s is under the guard, which cannot see the results of %s, a server that the provider connects to; let belay connect to it",
			tools.Tools[guarded].Binding.Name, b.Hosted[0].Label)
	}
	return b.Policy.Check(lists...)
}

func (c *Catalog) addList(list *tool.List) {
	c.Instructions = stored.Paragraphs(c.Instructions, toolset.Instructions(list))
	c.Warnings = append(c.Warnings, list.Warnings...)
	c.Provisional = c.Provisional || list.Confirm != nil
}

// addDefinitions describes the tools for the model. First comes the search, if
// there is one, and then the driver's tool.
func (c *Catalog) addDefinitions(searching bool, driver toolset.Driver) {
	c.Size = len(c.Instructions)
	var declared []*toolset.Tool
	for _, t := range c.Tools.Tools {
		if t.Driven {
			if !t.Deferred {
				declared = append(declared, t)
			}
			continue
		}
		if !t.Deferred {
			c.Size += t.Size()
		}
		definition := llm.Tool{Name: t.Binding.Name, Description: t.Spec.Description, InputSchema: t.Spec.InputSchema, Deferred: t.Deferred}
		c.Definitions = append(c.Definitions, definition)
	}
	if driver == nil {
		if searching {
			c.Definitions[0].Search = true
		}
		return
	}

	at := 0
	if searching {
		at = 1
	}
	declarations := driver.Declare(declared)
	c.Definitions[at].Description = stored.Paragraphs(c.Definitions[at].Description, declarations)
	c.Size += len(declarations)
}

// DefinitionsFor returns the definitions that the thread's next request has.
//
// Small models take the read tool for one that reads files, so they are shown it
// only once something has been cut. Others always are, since a change to the tools
// voids their prompt cache.
func (c *Catalog) DefinitionsFor(t *journal.Thread, window int) []llm.Tool {
	if t.Cut || window >= journal.SmallWindow {
		return c.Definitions
	}
	return slices.DeleteFunc(slices.Clone(c.Definitions), func(d llm.Tool) bool { return d.Name == c.readTool })
}

// Recorded reports whether the thread's journal has this catalog.
func (c *Catalog) Recorded(t *journal.Thread) bool {
	return c.Size == t.Size.Prefix && slices.Equal(c.Tools.Bindings, t.Tools)
}

// Confirms is Recorded, but leaves aside the servers that are down.
func (c *Catalog) Confirms(t *journal.Thread) bool {
	down := func(b journal.Binding) bool { return c.Tools.Outage(b.Server) != nil }
	if !slices.ContainsFunc(t.Tools, down) {
		return c.Recorded(t)
	}
	// The built-in tools describe the servers, so they change with an outage too.
	ignored := func(b journal.Binding) bool { return b.Server == "" || down(b) }
	seen := slices.DeleteFunc(slices.Clone(t.Tools), ignored)
	live := slices.DeleteFunc(slices.Clone(c.Tools.Bindings), ignored)
	return slices.Equal(seen, live)
}
