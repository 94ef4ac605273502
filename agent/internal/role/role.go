// Package role works out what the main agent and each kind of sub-agent has:
// its models, tools, policy and limits.
package role

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/belay-go/belay/agent/internal/budget"
	"github.com/belay-go/belay/agent/internal/catalog"
	"github.com/belay-go/belay/agent/internal/summary"
	"github.com/belay-go/belay/internal/journal"
	"github.com/belay-go/belay/internal/stored"
	"github.com/belay-go/belay/internal/toolset"
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/policy"
	"github.com/belay-go/belay/tool"
)

// For a model that does not state its limits.
const (
	defaultWindow    = 32768
	defaultMaxOutput = 4096
)

// A Spec asks for a role. It has the fields of agent.Subagent.
type Spec struct {
	Name         string // empty for the main agent
	Description  string
	Instructions string
	Model        llm.Model
	Tools        []tool.Set
	Inherit      []string
	Servers      []string
	Rules        []policy.Rule
	MaxTurns     int
	MaxCost      float64
}

// A Role is the main agent or one kind of sub-agent, fitted to one of its models. It never changes.
type Role struct {
	Name        string
	Description string
	MaxTurns    int // on one task; zero for no limit
	MaxCost     float64

	Models       []llm.Model // the first choice, and then its fallbacks
	Hosted       []llm.Hosted
	HostedSearch bool

	Model       llm.Model
	Info        llm.Info
	Window      summary.Window
	ResultChars int
	ReadChars   int
	Catalogs    *catalog.Builder

	cfg             *Config
	instructions    string
	middlewareTools []tool.Set // never deferred
	ownTools        []tool.Set
	inherit         []string // globs over the tools that are not its own
	servers         []string // nil for all
	policy          *policy.Policy
	taskTool        func() *toolset.Tool // nil unless it has sub-agents
}

// newRole returns a role that is not yet fitted to a model.
func newRole(cfg *Config, s Spec) (*Role, error) {
	r := &Role{
		Name:         s.Name,
		Description:  s.Description,
		MaxTurns:     s.MaxTurns,
		MaxCost:      s.MaxCost,
		Models:       cfg.Models,
		HostedSearch: cfg.HostedSearch,
		cfg:          cfg,
		instructions: s.Instructions,
		ownTools:     slices.Clone(s.Tools),
		inherit:      slices.Clone(s.Inherit),
		servers:      stored.Intersect(cfg.Servers, s.Servers),
	}
	if s.MaxTurns < 0 || !(s.MaxCost >= 0) {
		return nil, errors.New("a limit cannot be negative")
	}
	if err := r.restrict(s.Rules); err != nil {
		return nil, err
	}
	for _, glob := range r.inherit {
		if _, err := path.Match(glob, ""); err != nil {
			return nil, fmt.Errorf("inherited tools %q: %w", glob, err)
		}
	}
	if s.Model != nil {
		r.Models = []llm.Model{s.Model}
	}
	for _, m := range cfg.Middleware {
		r.middlewareTools = append(r.middlewareTools, m.Tools...)
		if len(r.inherit) > 0 || len(m.Tools) == 0 { // they would tell of tools that it lacks
			r.instructions = stored.Paragraphs(r.instructions, m.Instructions)
		}
	}
	if slices.Contains(r.Sets(nil), nil) {
		return nil, errors.New("agent: a tool set is nil")
	}
	return r, catalog.CheckFunctions(r.Sets(nil))
}

// restrict sets the role's policy, and the hosted servers that it may use.
func (r *Role) restrict(rules []policy.Rule) (err error) {
	r.policy, err = r.cfg.Policy.Restrict(rules...)
	if err != nil || !slices.Contains(r.inherit, "*") {
		return err
	}
	for _, h := range r.cfg.Hosted {
		if r.servers != nil && !slices.Contains(r.servers, h.Label) {
			continue
		}
		if err := r.policy.CheckHosted(h.Label, h.AllowedTools); err != nil {
			return err
		}
		r.Hosted = append(r.Hosted, h)
	}
	return nil
}

// checkModels finds what would make every request to one of the role's models fail.
func (r *Role) checkModels() (warnings []string, err error) {
	for _, model := range r.Models {
		if err := budget.CheckPrice(model.Info()); max(r.cfg.MaxCost, r.MaxCost) > 0 && err != nil {
			return nil, err
		}
		more, err := model.Check(r.NewRequest())
		if err != nil {
			return nil, err
		}
		warnings = append(warnings, more...)
	}
	return warnings, nil
}

// NewRequest returns what all of the role's requests for a turn have in common.
func (r *Role) NewRequest() *llm.Request {
	return &llm.Request{Hosted: r.Hosted, HostedSearch: r.HostedSearch, Effort: r.cfg.Effort, Temperature: r.cfg.Temperature}
}

// WithModel returns a copy of r that is fitted to model.
func (r *Role) WithModel(model llm.Model) *Role {
	cfg := r.cfg
	fit := *r
	fit.Model = model
	fit.Info = model.Info()
	fit.Info.Window = cmp.Or(fit.Info.Window, defaultWindow)
	fit.Info.MaxOutput = cmp.Or(cfg.MaxOutputTokens, fit.Info.MaxOutput, defaultMaxOutput)
	fit.Window = summary.Window{Tokens: fit.Info.Window, MaxOutput: fit.Info.MaxOutput}
	fit.ResultChars = cmp.Or(cfg.MaxResultChars, fit.Info.Window/4*journal.TypicalDensity)
	fit.ReadChars = cmp.Or(cfg.ReadChars, fit.ResultChars)
	fit.Catalogs = &catalog.Builder{
		Instructions: r.instructions,
		Model:        fit.Info,
		DefaultMode:  cfg.DefaultMode,
		Policy:       r.policy,
		Servers:      r.servers,
		Hosted:       r.Hosted,
		OwnSets:      len(r.ownTools),
		Inherit:      r.inherit,
		AlwaysSearch: cfg.AlwaysSearch,
		NeverSearch:  cfg.NeverSearch,
		TaskTool:     r.taskTool,
		ReadTool:     fit.ReadChars > 0,
	}
	if len(r.inherit) > 0 {
		fit.Catalogs.FixedSets = len(r.middlewareTools)
	}
	return &fit
}

// Sets returns where the role's tools come from, in a run that adds runTools.
func (r *Role) Sets(runTools []tool.Set) []tool.Set {
	if len(r.inherit) == 0 {
		return r.ownTools
	}
	return slices.Concat(r.middlewareTools, r.cfg.Tools, runTools, r.ownTools)
}
