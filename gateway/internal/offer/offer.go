// Package offer makes what a gateway's client is offered from the lists of its tool sets.
package offer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/internal/gate"
	"github.com/belay-go/belay/internal/relay"
	"github.com/belay-go/belay/internal/stored"
	"github.com/belay-go/belay/internal/toolset"
	"github.com/belay-go/belay/policy"
	"github.com/belay-go/belay/tool"
)

// Config says how an offer is made.
type Config struct {
	DefaultMode tool.Mode
	Policy      *policy.Policy
	Search      agent.ToolSearch
	NoPrefix    bool
	Cap         *gate.Cap // nil if there is none

	// Wrap returns the set through which the calls of a set's tools go.
	Wrap func(tool.Set) tool.Set
}

// A Listed set has said what it offers.
type Listed struct {
	Set     tool.Set
	List    *tool.List
	Fixed   bool          // its tools are never hidden behind a search or a script
	Relay   relay.Servers // nil if it has none
	Servers []relay.Server
}

// An Offer never changes.
type Offer struct {
	Lists        []*tool.List   // what it was made from
	Policy       *policy.Policy // and under
	Tools        *toolset.Set   // all that can be called
	Shown        []tool.Spec    // what tools/list has
	Instructions string
	Warnings     []string
	Servers      []*Server
	RulesInDoubt bool // see [toolset.RulesInDoubt]
	HasPrivate   bool // some tool is labelled private

	ownNames map[string]string // the names in Tools, by those that the client uses
	search   bool
	noPrefix bool
}

// A Server is one MCP server behind the gateway.
type Server struct {
	relay.Server
	Relay  relay.Servers
	Reader *toolset.Tool // nil if its resources are not offered
}

// New returns the offer of the sets. It derives nothing again that previous, which may be nil, has.
func New(cfg *Config, sets []Listed, previous *Offer) (*Offer, error) {
	var known *toolset.Set
	if previous != nil {
		known = previous.Tools
	}
	collector := toolset.NewCollector(cfg.DefaultMode, cfg.Policy, known)
	o := &Offer{Policy: cfg.Policy, ownNames: map[string]string{}, noPrefix: cfg.NoPrefix}
	var fixed, others []*toolset.Tool
	var driver toolset.Driver
	for _, listed := range sets {
		tools, err := collector.Collect(cfg.Wrap(listed.Set), listed.List)
		if err != nil {
			return nil, err
		}
		if listed.Fixed {
			fixed = append(fixed, tools...)
		} else {
			others = append(others, tools...)
		}
		if d, ok := listed.Set.(toolset.Driver); ok {
			driver = d
		}
		o.add(listed, tools)
	}
	if cfg.NoPrefix {
		if err := o.removePrefixes(others); err != nil {
			return nil, err
		}
	}

	o.search = cfg.Search == agent.SearchOn || cfg.Search == agent.SearchAuto && size(others) > searchPast
	builtins := o.hide(cfg, others, driver)
	o.Tools = toolset.New(slices.Concat(builtins, fixed, others), o.Lists)
	o.show(cfg, driver)
	o.RulesInDoubt = toolset.RulesInDoubt(cfg.Policy, o.Lists)
	return o, cfg.Policy.Check(o.Lists...)
}

func (o *Offer) add(listed Listed, tools []*toolset.Tool) {
	list := listed.List
	o.Lists = append(o.Lists, list)
	o.Warnings = append(o.Warnings, list.Warnings...)
	o.Instructions = stored.Paragraphs(o.Instructions, toolset.Instructions(list))
	for _, server := range listed.Servers {
		o.Servers = append(o.Servers, &Server{Server: server, Relay: listed.Relay})
	}
	for _, t := range tools {
		o.HasPrivate = o.HasPrivate || t.Spec.Labels.IsPrivate()
		if s := o.Server(t.Spec.Server); s != nil && s.Server.Reader == t.Spec.Tool {
			s.Reader = t
		}
	}
}

// Server returns the server with a name, or nil.
func (o *Offer) Server(name string) *Server {
	for _, s := range o.Servers {
		if s.Name == name {
			return s
		}
	}
	return nil
}

// HasServerTool reports whether name is exactly that of a server's tool, which needs no other server.
func (o *Offer) HasServerTool(name string) bool {
	t := o.Tools.Resolve(name)
	return t != nil && t.Binding.Name == name && t.Spec.Server != ""
}

// MayCome reports whether a tool that is not offered may be one of a server that is still starting.
func (o *Offer) MayCome(name string) bool {
	return o.Tools.Resolve(name) == nil && slices.ContainsFunc(o.Servers, func(s *Server) bool {
		starting := s.Reachable && s.Identity == ""
		return starting && (o.noPrefix || strings.HasPrefix(name, s.Prefix))
	})
}

// Scheme starts those of the server's URIs that an earlier server has too.
func (s *Server) Scheme() string {
	return strings.ReplaceAll(strings.TrimSuffix(s.Prefix, "__"), "_", "-") + "+"
}

// Identity tells apart the servers that a call of t could reach, so that a yes
// for one never holds for another of the same name.
func (o *Offer) Identity(t *toolset.Tool) string {
	var identity strings.Builder
	for _, s := range o.Servers {
		if s.Name == t.Spec.Server || t.Binding.Resumable {
			identity.WriteString(s.Identity)
		}
	}
	return identity.String()
}

func (o *Offer) isReader(t *toolset.Tool) bool {
	s := o.Server(t.Spec.Server)
	return s != nil && s.Reader == t
}

// removePrefixes gives each tool its server's own name for it. Rules still match SERVER__TOOL.
func (o *Offer) removePrefixes(tools []*toolset.Tool) error {
	owners := map[string]string{}
	for _, t := range tools {
		if o.isReader(t) {
			continue
		}
		name := t.Binding.Tool
		if owner, taken := owners[name]; taken {
			return fmt.Errorf("the servers %q and %q both have a tool named %q; block one of the two, or keep the prefixes", owner, t.Spec.Server, name)
		}
		owners[name] = t.Spec.Server
		renamed := *t.Spec
		renamed.Name = name
		t.Spec = &renamed
	}
	return nil
}

// hide puts tools behind a search or a script, if that is wanted, and returns belay's own tools.
func (o *Offer) hide(cfg *Config, tools []*toolset.Tool, driver toolset.Driver) []*toolset.Tool {
	var builtins []*toolset.Tool
	for _, t := range tools {
		t.Deferred = o.search
		t.Driven = driver != nil
	}
	if o.search {
		builtins = append(builtins, searchTool(tools, driver))
	}
	if driver != nil {
		builtins = append(builtins, driver.Tool())
	}
	if cfg.Cap != nil && cfg.Cap.ReadChars > 0 {
		builtins = append(builtins, gate.ReadTool())
	}
	return builtins
}

// show chooses the definitions that the client sees.
func (o *Offer) show(cfg *Config, driver toolset.Driver) {
	var declared []*toolset.Tool
	for _, t := range o.Tools.Tools {
		spec := *t.Spec
		if !cfg.NoPrefix {
			spec.Name = t.Binding.Name
		}
		o.ownNames[spec.Name] = t.Binding.Name
		if cfg.Cap != nil {
			spec.OutputSchema = nil // a result that is cut would not fit it
		}
		switch {
		case t.Deferred:
		case t.Driven:
			declared = append(declared, t)
		case !o.isReader(t): // a client reads resources by the protocol
			o.Shown = append(o.Shown, spec)
		}
	}
	if driver != nil && len(declared) > 0 {
		script := &o.Shown[0] // with no search, it is the first of belay's own
		script.Description = stored.Paragraphs(script.Description, driver.Declare(declared))
	}
	if o.search {
		o.Shown = append(o.Shown, callTool)
	}
}
