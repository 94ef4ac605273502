package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/belay-go/belay/agent/internal/catalog"
	"github.com/belay-go/belay/agent/internal/role"
	"github.com/belay-go/belay/internal/stored"
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/policy"
	"github.com/belay-go/belay/secret"
	"github.com/belay-go/belay/tool"
)

// Config describes an agent. Only Model is needed.
type Config struct {
	Model        llm.Model
	Instructions string // count as the user's own words for the guard, unlike those of middleware

	// Fallbacks answer, in order, when the model before them has an outage or is out
	// of quota. The one that answers keeps the run; the next run starts with Model.
	Fallbacks []llm.Model

	Effort      string   // reasoning effort: one of [llm.Efforts]
	Temperature *float64 // from 0 to 2; nil for the model's default

	// ToolChoice is as in [llm.Request]. One that forces a call holds only for the
	// main agent's first turn on each prompt.
	ToolChoice string

	Tools        []tool.Set   // hubs and Go functions
	Hosted       []llm.Hosted // servers that the provider connects to
	HostedSearch bool         // adds the provider's own tool search
	Middleware   []Middleware // the first is outermost

	// Guidance is more instructions for the main agent alone. Unlike
	// Instructions it vouches for nothing, so it suits text that others can change.
	Guidance string

	// Servers, if not nil, names the only servers whose tools are offered, to
	// sub-agents too. Go functions are not affected.
	Servers []string

	// Approver is asked whenever a run needs a person. With none, the run pauses.
	Approver Approver

	// DefaultApproval is the mode of tools that name none. Unset, it is
	// [tool.Ask] if there is an Approver, and otherwise [tool.Approve]. A hub's
	// tool that names none asks, unless this is [tool.Deny].
	DefaultApproval tool.Mode

	// Policy holds the rules that judge a call by its arguments. With none, the
	// tools' modes alone decide.
	Policy *policy.Policy

	// CheckInput sees all that people say before any model does: prompts, earlier
	// messages, steering, and the words in a decision. CheckOutput sees all that a
	// model says before it is shown, stored or acted on, so with it a turn's pieces
	// come together at its end. Neither may change the message, and middleware goes
	// round neither. An error keeps the message out, as [ErrBlocked]; in a decision, it refuses the call.
	CheckInput  func(context.Context, *llm.Message) error
	CheckOutput func(context.Context, *llm.Message) error

	// Secrets knows more credentials to mask, beside those of the models and
	// tool sets: any that a tool could come across.
	Secrets secret.Holder

	// Store keeps sessions. With none, they stay in memory until they are
	// deleted through [Agent.Store].
	Store Store

	// ToolSearch says when definitions load on demand.
	ToolSearch ToolSearch

	// Summarize replaces older turns with a summary when the window is nearly
	// full. Without it, the run ends with [llm.ErrContextWindow].
	Summarize bool

	// MaxTurns limits the model's turns on one prompt, through its pauses and
	// crashes, those of sub-agents included. A run that follows [ErrMaxTurns] has
	// as many again. The default is 25.
	MaxTurns int

	// MaxCost is a ceiling in US dollars on one prompt, through its pauses and
	// crashes. It covers sub-agents, and agents that run inside a tool. It needs
	// a known price.
	MaxCost float64

	// MaxResultChars caps what the model sees of one result. The default is a
	// quarter of the window, at four characters a token.
	MaxResultChars int

	// ReadChars limits one use of the read_truncated_result tool. The default
	// is the cap on a result; a negative value removes the tool.
	ReadChars int

	MaxOutputTokens  int // of one turn; the default is the model's limit
	MaxParallelCalls int // the default is 16

	Logger *slog.Logger
}

// ToolSearch says when the model is given a search tool in place of every definition.
type ToolSearch string

// The settings of [Config.ToolSearch].
const (
	SearchAuto ToolSearch = "auto" // the default: past a tenth of the window, or the provider's count
	SearchOn   ToolSearch = "on"
	SearchOff  ToolSearch = "off"
)

const (
	defaultMaxTurns         = 25
	defaultMaxParallelCalls = 16
)

func (c *Config) check() error {
	switch {
	case c.Model == nil:
		return errors.New("agent: Config.Model is not set")
	case slices.Contains(c.Fallbacks, nil):
		return errors.New("agent: a fallback model is nil")
	case !c.DefaultApproval.Valid():
		return fmt.Errorf("unknown approval mode %q; use approve, guard, ask-writes, ask or deny", c.DefaultApproval)
	case !slices.Contains([]ToolSearch{"", SearchAuto, SearchOn, SearchOff}, c.ToolSearch):
		return fmt.Errorf("unknown tool search setting %q; use auto, on or off", c.ToolSearch)
	case !(c.MaxCost >= 0), min(c.MaxTurns, c.MaxResultChars, c.MaxOutputTokens, c.MaxParallelCalls) < 0:
		return errors.New("a limit is negative; use zero for its default")
	}
	return cmp.Or(llm.CheckEffort(c.Effort), llm.CheckTemperature(c.Temperature))
}

func (c Config) withDefaults() *Config {
	if c.Temperature != nil {
		c.Temperature = new(*c.Temperature)
	}
	c.Hosted = slices.Clone(c.Hosted)
	for i, h := range c.Hosted {
		c.Hosted[i] = catalog.CloneHosted(h)
	}
	if c.Approver != nil {
		c.DefaultApproval = cmp.Or(c.DefaultApproval, tool.Ask)
	}
	c.DefaultApproval = cmp.Or(c.DefaultApproval, tool.Approve)
	if c.Store == nil {
		c.Store = NewMemoryStore()
	}
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	c.MaxTurns = cmp.Or(c.MaxTurns, defaultMaxTurns)
	c.MaxParallelCalls = cmp.Or(c.MaxParallelCalls, defaultMaxParallelCalls)
	c.Summarize = c.Summarize || slices.ContainsFunc(c.Middleware, func(m Middleware) bool { return m.Summarize })
	return &c
}

func (c *Config) newTeam() (*role.Team, error) {
	team := &role.Config{
		Instructions:    stored.Paragraphs(c.Guidance, c.Instructions),
		Models:          append([]llm.Model{c.Model}, c.Fallbacks...),
		Effort:          c.Effort,
		Temperature:     c.Temperature,
		Tools:           slices.Clone(c.Tools),
		Servers:         c.Servers,
		Hosted:          c.Hosted,
		HostedSearch:    c.HostedSearch,
		AlwaysSearch:    c.ToolSearch == SearchOn,
		NeverSearch:     c.ToolSearch == SearchOff,
		TaskTool:        taskTool,
		DefaultMode:     c.DefaultApproval,
		Policy:          c.Policy,
		Secrets:         c.Secrets,
		MaxCost:         c.MaxCost,
		MaxResultChars:  c.MaxResultChars,
		ReadChars:       c.ReadChars,
		MaxOutputTokens: c.MaxOutputTokens,
	}
	for _, m := range c.Middleware {
		team.Middleware = append(team.Middleware, role.Middleware{Instructions: m.Instructions, Tools: m.Tools})
		for _, s := range m.Subagents {
			team.Subagents = append(team.Subagents, role.Spec(s))
		}
	}
	return role.NewTeam(team)
}
