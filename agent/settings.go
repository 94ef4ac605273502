package agent

import (
	"cmp"

	"github.com/belay-go/belay/agent/internal/budget"
	"github.com/belay-go/belay/internal/stored"
)

// A Budget is a limit that all runs which name its account share, in any
// process. It needs a store that is [Accounts], and a known price.
type Budget struct {
	// Account is the owner, unless it is set. Add the month to it for a monthly limit.
	Account string

	// USD is the most that the account may ever have spent. Zero allows nothing.
	USD float64
}

func (in *Input) hasSettings() bool {
	return in.Instructions != "" || in.Model != nil || in.Effort != "" || in.MaxCost != 0
}

// withSettings returns the agent as the input's settings change it.
func (a *Agent) withSettings(in *Input) (*Agent, error) {
	if !in.hasSettings() {
		return a, nil
	}
	cfg := *a.cfg
	cfg.Instructions = stored.Paragraphs(cfg.Instructions, in.Instructions)
	cfg.Effort = cmp.Or(in.Effort, cfg.Effort)
	cfg.MaxCost = cmp.Or(in.MaxCost, cfg.MaxCost)
	if in.Model != nil {
		cfg.Model = in.Model
	}
	if err := cfg.check(); err != nil {
		return nil, invalid("%w", err)
	}
	team, err := cfg.newTeam()
	if err != nil {
		return nil, invalid("%w", err)
	}
	changed := *a
	changed.cfg = &cfg
	changed.team = team
	return &changed, nil
}

// account returns the account of the input's budget, or nil.
func (a *Agent) account(in *Input) (*budget.Account, error) {
	if in.Budget == nil {
		return nil, nil
	}
	accounts, ok := a.cfg.Store.(Accounts)
	name := cmp.Or(in.Budget.Account, in.Owner)
	switch {
	case !ok:
		return nil, invalid("a budget needs a store that is an agent.Accounts")
	case name == "" || !(in.Budget.USD >= 0):
		return nil, invalid("a budget needs an account or an owner, and an amount of zero or more")
	}
	return &budget.Account{Store: accounts, Name: name, Limit: in.Budget.USD}, nil
}
