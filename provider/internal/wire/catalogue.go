package wire

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/belay-go/belay/internal/toolname"
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/provider/internal/adapt"
)

// A Catalogue is a list of tools, adapted and encoded for one format.
type Catalogue struct {
	Native bool   // the provider hides the deferred tools
	Search string // the tool that finds them, if Native
	Notes  []Note

	format       Format
	source       []llm.Tool
	hostedSearch bool

	deferred map[string][]byte // definitions by name
	fixed    []byte            // the definitions that every request holds
	count    int               // of those
	visible  [sha256.Size]byte // a hash of those that the model sees from the start
	warnings []string

	originals map[string]map[string]string // of renamed parameters, by tool
}

// A Note says that a tool was rewritten or left out.
type Note struct {
	Tool    string
	Refused bool
	Reason  string
}

// NewCatalogue adapts and encodes tools.
func NewCatalogue(f Format, tools []llm.Tool, hostedSearch bool) *Catalogue {
	c := &Catalogue{format: f, source: slices.Clone(tools), hostedSearch: hostedSearch,
		deferred: map[string][]byte{}, originals: map[string]map[string]string{}}
	rules := f.Rules()
	tools = c.adapt(rules.Dialect)

	search := slices.IndexFunc(tools, func(t llm.Tool) bool { return t.Search && !t.Deferred })
	if slices.ContainsFunc(tools, func(t llm.Tool) bool { return t.Deferred }) {
		switch rules.Deferral {
		case ByResult: // a request may not defer every tool
			c.Native = slices.ContainsFunc(tools, func(t llm.Tool) bool { return !t.Deferred })
		case BySearcher: // a request has room for one search
			c.Native = search >= 0 && !hostedSearch
		}
	}
	if c.Native && search >= 0 {
		c.Search = tools[search].Name
	}

	visible := sha256.New()
	for i, t := range tools {
		t.Search = i == search
		definition := marshal(f.Define(&t, c.Native))
		if t.Deferred {
			c.deferred[t.Name] = definition
		} else {
			c.count++
			if rules.BindsReasoning {
				visible.Write(definition)
			}
		}
		if c.Native || !t.Deferred {
			c.fixed = appendItem(c.fixed, definition)
		}
	}
	visible.Sum(c.visible[:0])
	if c.count > rules.MaxTools {
		c.warnings = append(c.warnings, fmt.Sprintf(
			"the provider may reject %d tools, as its limit is taken to be %d; turn tool search on, or offer fewer", c.count, rules.MaxTools))
	}
	return c
}

// adapt returns copies of the tools that can be sent.
func (c *Catalogue) adapt(dialect adapt.Dialect) []llm.Tool {
	var tools []llm.Tool
	taken := map[string]bool{}
	for _, t := range c.source {
		p, err := adapt.Tool(t.InputSchema, dialect)
		switch {
		case !toolname.Legal(t.Name):
			err = errors.New("its name is not a letter or '_' followed by up to 63 letters, digits, '_' or '-'")
		case taken[t.Name]:
			err = errors.New("an earlier tool has the same name")
		}
		if err != nil {
			c.Notes = append(c.Notes, Note{t.Name, true, err.Error()})
			c.warnings = append(c.warnings, fmt.Sprintf("tool %.80q is left out: %v", t.Name, err))
			continue
		}
		if len(p.Changes) > 0 {
			c.Notes = append(c.Notes, Note{t.Name, false, strings.Join(p.Changes, "; ")})
		}
		if p.Originals != nil {
			c.originals[t.Name] = p.Originals
		}
		if p.Rule != "" {
			t.Description = strings.TrimSpace(t.Description + "\n\n" + p.Rule)
		}
		t.Description, t.InputSchema = validText(t.Description), p.Schema
		tools, taken[t.Name] = append(tools, t), true
	}
	return tools
}

// Definition returns the encoded definition of a deferred tool.
func (c *Catalogue) Definition(name string) []byte { return c.deferred[name] }

// Restore gives a call's parameters the names that its tool knows them by.
func (c *Catalogue) Restore(call *llm.Call) {
	call.Arguments = adapt.Restore(call.Arguments, c.originals[call.Name])
}

// serves reports whether c was made from req's tools. Strings and slices that
// share their memory compare at once, whatever their size.
func (c *Catalogue) serves(f Format, req *llm.Request) bool {
	return c.format == f && c.hostedSearch == req.HostedSearch && slices.EqualFunc(c.source, req.Tools, func(a, b llm.Tool) bool {
		return a.Name == b.Name && a.Deferred == b.Deferred && a.Search == b.Search &&
			a.Description == b.Description && bytes.Equal(a.InputSchema, b.InputSchema)
	})
}

const maxCatalogues = 8

// Catalogues keeps the catalogues that a model used last. The zero value is ready.
type Catalogues struct {
	mu     sync.Mutex
	recent []*Catalogue
}

func (cs *Catalogues) get(f Format, req *llm.Request) *Catalogue {
	// Building under the lock lets runs that start together share the work.
	cs.mu.Lock()
	defer cs.mu.Unlock()
	i := slices.IndexFunc(cs.recent, func(c *Catalogue) bool { return c.serves(f, req) })
	if i < 0 {
		i = min(len(cs.recent), maxCatalogues-1)
		cs.recent = append(cs.recent[:i], NewCatalogue(f, req.Tools, req.HostedSearch))
	}
	c := cs.recent[i]
	copy(cs.recent[1:], cs.recent[:i])
	cs.recent[0] = c
	return c
}
