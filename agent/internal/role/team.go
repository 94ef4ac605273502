package role

import (
	"cmp"
	"context"
	"fmt"

	"github.com/belay-go/belay/internal/declared"
	"github.com/belay-go/belay/internal/journal"
	"github.com/belay-go/belay/internal/toolset"
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/policy"
	"github.com/belay-go/belay/secret"
	"github.com/belay-go/belay/tool"
)

// Config is what an agent's roles are made from. See agent.Config.
type Config struct {
	Instructions string      // the main agent's
	Models       []llm.Model // the first choice, and then its fallbacks
	Effort       string
	Temperature  *float64

	Tools        []tool.Set
	Servers      []string
	Hosted       []llm.Hosted
	HostedSearch bool
	AlwaysSearch bool
	NeverSearch  bool
	Middleware   []Middleware

	Subagents []Spec
	TaskTool  func(subagents []*Role) *toolset.Tool

	DefaultMode tool.Mode
	Policy      *policy.Policy
	Secrets     secret.Holder

	MaxCost         float64
	MaxResultChars  int
	ReadChars       int
	MaxOutputTokens int
}

// Middleware is what one adds to every role.
type Middleware struct {
	Instructions string
	Tools        []tool.Set
}

// A Team is an agent's roles. It never changes.
type Team struct {
	Main     *Role
	Warnings []string // that hold for every run

	// Masker knows the credentials of every model and tool set, since one tool can
	// come across another's, as in a file that it reads.
	Masker *secret.Masker

	subagents []*Role
}

// NewTeam checks cfg, and keeps it. It does no I/O.
func NewTeam(cfg *Config) (*Team, error) {
	t := &Team{Masker: new(secret.Masker)}
	t.Masker.Include(cfg.Secrets)
	declared.AddHosted(t.Masker, cfg.Hosted)
	main, err := t.admit(cfg, Spec{Instructions: cfg.Instructions, Inherit: []string{"*"}})
	if err != nil {
		return nil, err
	}
	for _, s := range cfg.Subagents {
		if s.Name == "" || t.Subagent(s.Name) != nil {
			return nil, fmt.Errorf("sub-agent %q needs a name of its own", s.Name)
		}
		r, err := t.admit(cfg, s)
		if err != nil {
			return nil, fmt.Errorf("sub-agent %q: %w", s.Name, err)
		}
		t.subagents = append(t.subagents, r.WithModel(r.Models[0]))
	}
	if len(t.subagents) > 0 {
		main.taskTool = func() *toolset.Tool { return cfg.TaskTool(t.subagents) }
	}
	t.Main = main.WithModel(main.Models[0])
	return t, nil
}

// admit returns a new role, whose warnings and credentials are now the team's.
func (t *Team) admit(cfg *Config, s Spec) (*Role, error) {
	r, err := newRole(cfg, s)
	if err != nil {
		return nil, err
	}
	warnings, err := r.checkModels()
	if err != nil {
		return nil, err
	}
	t.Warnings = append(t.Warnings, warnings...)
	for _, model := range r.Models {
		declared.AddModel(t.Masker, model)
	}
	declared.AddHolders(t.Masker, r.Sets(nil))
	return r, nil
}

// Declare adds to masker every credential that the input to a run with these tools must be masked for.
func (t *Team) Declare(ctx context.Context, masker *secret.Masker, runTools []tool.Set) {
	masker.Include(t.Masker)
	declared.AddSets(ctx, masker, t.Main.Sets(runTools))
	for _, r := range t.subagents {
		declared.AddSets(ctx, masker, r.ownTools)
	}
}

// Subagent returns the role of that name, or nil.
func (t *Team) Subagent(name string) *Role {
	for _, r := range t.subagents {
		if r.Name == name {
			return r
		}
	}
	return nil
}

// PolicyOf returns the policy of a sub-agent, or of the main agent if there is no such name.
func (t *Team) PolicyOf(name string) *policy.Policy { return cmp.Or(t.Subagent(name), t.Main).policy }

// PriceOf returns the price of a thread's model.
func (t *Team) PriceOf(thread *journal.Thread) *llm.Price {
	return cmp.Or(t.Subagent(thread.Agent), t.Main).Info.Price
}
