// Package toolset makes one set of the tools that several lists offer. It
// publishes their names, checks and repairs arguments, and searches.
package toolset

import (
	"cmp"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/belay-go/belay/internal/journal"
	"github.com/belay-go/belay/internal/schema"
	"github.com/belay-go/belay/policy"
	"github.com/belay-go/belay/tool"
)

// A Tool is one tool as it is offered.
type Tool struct {
	Spec    *tool.Spec
	Source  tool.Set        // runs it
	Mode    tool.Mode       // the spec's, or else the default
	Binding journal.Binding // what the journal records of it; [New] sets the name

	Deferred  bool // hidden until a search finds it
	Driven    bool // is for a [Driver] to call, and not defined to the model
	NeverAsks bool // has no effect of its own, so only a deny rule stops it
	Uncapped  bool // keeps its results to a limit of its own

	validator func() (*schema.Validator, error)
}

// NewTool returns the tool that spec describes.
func NewTool(source tool.Set, spec *tool.Spec, mode tool.Mode) *Tool {
	t := &Tool{Spec: spec}
	t.Binding.Fingerprint = spec.Fingerprint()
	t.validator = sync.OnceValues(func() (*schema.Validator, error) {
		return schema.CompileInput(spec.InputSchema)
	})
	return t.offeredBy(source, mode)
}

// Builtin returns one of belay's own tools. It runs unasked, and returns only
// what is made of things that the session has read already.
func Builtin(f *tool.Function) *Tool {
	f.Labels.Derived = true
	return NewTool(f, &f.Spec, tool.Approve)
}

// offeredBy returns a tool that shares what t has derived from its spec.
func (t *Tool) offeredBy(source tool.Set, mode tool.Mode) *Tool {
	binding := journal.Binding{
		Server:      t.Spec.Server,
		Tool:        cmp.Or(t.Spec.Tool, t.Spec.Name),
		Fingerprint: t.Binding.Fingerprint,
		Mode:        mode,
	}
	if mode == tool.AskWrites {
		binding.Mode = tool.Ask
		if t.Spec.IsReadOnly() {
			binding.Mode = tool.Approve
		}
	}
	return &Tool{Spec: t.Spec, Source: source, Mode: mode, Binding: binding, validator: t.validator}
}

// Size returns about how many bytes the definition adds to a request.
func (t *Tool) Size() int {
	const framing = 50
	return len(t.Spec.Name) + len(t.Spec.Description) + len(t.Spec.InputSchema) + framing
}

// Validate returns why arguments do not fit the tool's schema. If the schema
// cannot be read, the check is left to the tool's server, and unchecked says why.
func (t *Tool) Validate(arguments json.RawMessage) (unchecked, invalid error) {
	if err := schema.CheckItems(arguments); err != nil {
		return nil, err
	}
	v, err := t.validator()
	if err != nil {
		return err, nil
	}
	return nil, v.Validate(arguments)
}

// A Driver is a tool set of middleware that offers one tool in place of the
// agent's others, and calls those itself.
type Driver interface {
	Tool() *Tool

	// Declare describes tools to the model, which is given no definitions of them.
	Declare(tools []*Tool) string
}

// A Collector turns lists into tools.
type Collector struct {
	defaultMode tool.Mode
	policy      *policy.Policy
	known       map[*tool.Spec]*Tool
}

// NewCollector returns a collector that derives nothing again which previous,
// if not nil, has derived from the same spec.
func NewCollector(defaultMode tool.Mode, p *policy.Policy, previous *Set) *Collector {
	c := &Collector{defaultMode: defaultMode, policy: p, known: map[*tool.Spec]*Tool{}}
	if previous != nil {
		for _, t := range previous.Tools {
			c.known[t.Spec] = t
		}
	}
	return c
}

// Collect returns the tools of source's list, less those that are always denied.
func (c *Collector) Collect(source tool.Set, list *tool.List) ([]*Tool, error) {
	var tools []*Tool
	for i := range list.Tools {
		spec := &list.Tools[i]
		mode := cmp.Or(spec.Approval, c.defaultMode)
		if !mode.Valid() {
			return nil, fmt.Errorf("tool %q: unknown approval mode %q; use approve, guard, ask-writes, ask or deny", spec.Name, mode)
		}
		if spec.Defaulted {
			mode = mode.Stricter(c.defaultMode)
		}
		if mode == tool.Deny || c.denies(spec) {
			continue
		}
		if known := c.known[spec]; known != nil {
			tools = append(tools, known.offeredBy(source, mode))
		} else {
			tools = append(tools, NewTool(source, spec, mode))
		}
	}
	return tools, nil
}

// denies reports whether a rule denies the tool, whatever its arguments.
func (c *Collector) denies(spec *tool.Spec) bool {
	return c.policy.Denies(policy.Call{Name: spec.Name, Server: spec.Server, Tool: cmp.Or(spec.Tool, spec.Name)})
}
