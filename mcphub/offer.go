package mcphub

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/belay-go/belay/mcphub/internal/clock"
	"github.com/belay-go/belay/mcphub/internal/session"
	"github.com/belay-go/belay/tool"
)

// A listing is what a server says of itself, masked. Stored lists and pins are listings.
type listing struct {
	Tools        []definition `json:"tools"` // sorted by name
	Instructions string       `json:"instructions,omitempty"`
	Warnings     []string     `json:"warnings,omitempty"`
}

type definition struct {
	Name         string          `json:"name"`
	Description  string          `json:"description,omitempty"`
	InputSchema  json.RawMessage `json:"inputSchema,omitempty"`
	OutputSchema json.RawMessage `json:"outputSchema,omitempty"`
	Annotations  json.RawMessage `json:"annotations,omitempty"`
	Execution    struct {
		TaskSupport string `json:"taskSupport,omitempty"`
	} `json:"execution,omitzero"`

	// Reader marks the hub's own tool for the server's resources.
	Reader bool `json:"reader,omitempty"`
}

// An offer is a listing after the filters and the pin. It never changes.
type offer struct {
	*listing
	live         bool     // false if it comes from the store
	entries      []*entry // the tools that can be called, sorted
	withheld     []string // the names of the others
	byName       map[string]*entry
	count        int // of the server's own tools in entries
	instructions string
	warnings     []string
	untrusted    error
}

type entry struct {
	*definition
	spec        tool.Spec // without its published name
	fingerprint func() string
}

// list asks the server for its tools.
func (m *member) list(ctx context.Context, s *session.Session) (*listing, error) {
	ctx, timer := clock.Start(ctx, clock.Limits{Name: "connect", Total: m.ConnectTimeout})
	defer timer.Stop()
	m.stale.Store(false)
	limits := m.pool.cfg.Limits
	items, unusable, err := s.Tools(ctx, limits.Tools, limits.MessageBytes)
	if err != nil {
		return nil, fmt.Errorf("list tools: %w", err)
	}

	found := &listing{Instructions: m.mask.Text(s.Instructions)}
	for _, item := range items {
		var d definition
		if err := json.Unmarshal(item, &d); err != nil || d.Name == "" {
			found.Warnings = append(found.Warnings, fmt.Sprintf("tool %q is left out: its definition is malformed", d.Name))
			continue
		}
		if unusable(d.Name) {
			found.Warnings = append(found.Warnings, fmt.Sprintf("tool %q is left out: its schema misuses x-mcp-header", d.Name))
			continue
		}
		d.Reader, d.Description = false, m.mask.Text(d.Description)
		for _, raw := range []*json.RawMessage{&d.InputSchema, &d.OutputSchema, &d.Annotations} {
			*raw = compact(m.mask.Schema(*raw))
		}
		found.Tools = append(found.Tools, d)
	}
	if s.Has("resources") {
		found.Tools = append(found.Tools, readerFor(found.Tools))
	}
	// Of two tools with one name, the same one must win whatever their order.
	slices.SortFunc(found.Tools, func(a, b definition) int {
		if a.Name != b.Name {
			return strings.Compare(a.Name, b.Name)
		}
		return strings.Compare(m.entryOf(&a).fingerprint(), m.entryOf(&b).fingerprint())
	})
	found.Tools = slices.CompactFunc(found.Tools, func(a, b definition) bool { return a.Name == b.Name })
	slices.Sort(found.Warnings)
	return found, nil
}

// compact gives a live definition the bytes that it will have when it is recalled.
func compact(raw json.RawMessage) json.RawMessage {
	var out bytes.Buffer
	if json.Compact(&out, raw) != nil || out.String() == "null" {
		return nil
	}
	return out.Bytes()
}

func (l *listing) encode() []byte {
	var out bytes.Buffer
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(l) // it holds only strings and valid JSON
	return out.Bytes()
}

func (m *member) entryOf(d *definition) *entry {
	var hints map[string]any
	_ = json.Unmarshal(d.Annotations, &hints) // malformed hints claim nothing
	spec := tool.Spec{
		Server: m.Name, Tool: d.Name, Approval: m.mode(d.Name), Description: d.Description,
		InputSchema: d.InputSchema, OutputSchema: d.OutputSchema, Annotations: d.Annotations,
		ReadOnly: hints["readOnlyHint"] == true,
	}
	return &entry{definition: d, spec: spec, fingerprint: sync.OnceValue(spec.Fingerprint)}
}

// offerOf applies the filters and the pin to a listing. The caller holds m.pinning.
func (m *member) offerOf(ctx context.Context, found *listing, live bool) (*offer, error) {
	accepted := found
	var pinned map[string]*entry
	if m.Pin {
		var err error
		if accepted, err = m.pinned(ctx, found, live); err != nil {
			return nil, err
		}
		pinned = m.entriesOf(accepted)
	}

	o := &offer{listing: found, live: live, byName: map[string]*entry{}}
	var changed []string
	for i := range found.Tools {
		e := m.entryOf(&found.Tools[i])
		switch {
		case e.spec.Approval == tool.Deny:
			o.withheld = append(o.withheld, e.Name)
		case m.Pin && !e.same(pinned[e.Name]):
			o.withheld, changed = append(o.withheld, e.Name), append(changed, fmt.Sprintf("tool %q", e.Name))
		default:
			o.entries, o.byName[e.Name] = append(o.entries, e), e
			if !e.Reader {
				o.count++
			}
		}
	}
	if !m.NoInstructions && m.Approval != tool.Deny {
		if o.instructions = accepted.Instructions; o.instructions != found.Instructions {
			changed = append(changed, "the instructions")
		}
	}

	for _, text := range slices.Concat(found.Warnings, m.misnamed(found)) {
		o.warnings = append(o.warnings, m.mask.Text(fmt.Sprintf("MCP server '%s': %s", m.Name, text)))
	}
	if len(changed) > 0 {
		o.untrusted = m.failure(untrusted(m.Name, changed...))
		o.warnings = append(o.warnings, o.untrusted.Error())
	}
	return o, nil
}

// misnamed reports the tools that the config names and the server lacks.
func (m *member) misnamed(found *listing) []string {
	var warnings []string
	check := func(role string, names []string) {
		for _, name := range names {
			if !found.has(name) {
				warnings = append(warnings, fmt.Sprintf("it has no tool %q, which is %s; spell it as the server does", name, role))
			}
		}
	}
	check("allowed", m.AllowedTools)
	check("blocked", m.BlockedTools)
	check("given an approval mode", slices.Sorted(maps.Keys(m.ToolApproval)))
	return warnings
}

func (l *listing) has(name string) bool {
	_, ok := slices.BinarySearchFunc(l.Tools, name, func(d definition, name string) int { return cmp.Compare(d.Name, name) })
	return ok
}

// recall offers the list that an earlier run stored, until the server answers.
func (m *member) recall(ctx context.Context) {
	store := m.pool.cfg.Store
	if store == nil || m.Unusable != nil {
		return
	}
	m.recalled.Do(func() {
		m.pinning.Lock()
		defer m.pinning.Unlock()
		var stored listing
		data, err := store.Get(ctx, m.listKey())
		if err != nil || json.Unmarshal(data, &stored) != nil {
			return // the live list will replace it
		}
		o, _ := m.offerOf(ctx, &stored, false)
		m.mu.Lock()
		defer m.mu.Unlock()
		if !m.tried {
			m.offer = o
			m.pool.version.Add(1)
		}
	})
}

func (m *member) remember(ctx context.Context, found *listing) {
	store := m.pool.cfg.Store
	if store == nil {
		return
	}
	key, data := m.listKey(), found.encode()
	if old, _ := store.Get(ctx, key); !bytes.Equal(old, data) {
		if err := store.Put(ctx, key, data); err != nil {
			m.log.Warn("cannot store the tool list", "error", err)
		}
	}
}
