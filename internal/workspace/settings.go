package workspace

import (
	"context"
	"encoding/json"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/tool"
)

// Settings are the flags that shape an agent, as the user typed them. They are
// stored with a session, each under its flag's name.
type Settings struct {
	Sources

	Model   string `json:"model,omitempty"`
	BaseURL string `json:"base-url,omitempty"`
	System  string `json:"system,omitempty"`
	Effort  string `json:"effort,omitempty"`
	Deep    bool   `json:"deep,omitempty"`

	CodeMode *bool `json:"code-mode,omitempty"` // nil leaves it to the config

	Fallbacks   []string `json:"fallback,omitempty"`
	Temperature *float64 `json:"temperature,omitempty"`
	ToolChoice  string   `json:"tool-choice,omitempty"`

	RuleFlags
	Yes   bool   `json:"yes,omitempty"`
	OnAsk string `json:"on-ask,omitempty"`

	MaxTurns        int              `json:"max-turns,omitempty"`
	MaxCost         float64          `json:"max-cost,omitempty"`
	Timeout         time.Duration    `json:"timeout,omitempty"`
	MaxResultChars  int              `json:"max-result-chars,omitempty"`
	ReadChars       int              `json:"read-chars,omitempty"` // negative removes the tool
	ContextWindow   int              `json:"context-window,omitempty"`
	MaxOutputTokens int              `json:"max-output-tokens,omitempty"`
	ToolSearch      agent.ToolSearch `json:"tool-search,omitempty"`

	// Provider is the one that BaseURL and the token limits were given for, once
	// that is known. No other provider's key may go to that address.
	Provider string `json:"provider,omitempty"`

	given *Settings // the flags of this command, if the rest were stored
}

// The values of [Settings.OnAsk].
const (
	OnAskPause  = "pause"
	OnAskReject = "reject"
)

// Decide settles item as --yes says, or else by ask. That is nil with nobody to
// ask, and then --on-ask decides. A decision with no Action leaves item waiting.
func (s Settings) Decide(ctx context.Context, item agent.Pending, ask agent.Approver) (agent.Decision, error) {
	flag := s.approvingFlag(item)
	switch {
	case flag != "":
		// A flag's yes lapses with this run, so that a resume can go without the flag.
		return agent.Decision{Action: agent.Approve, By: flag, ThisRun: true}, nil
	case ask != nil:
		return ask(ctx, item)
	case s.OnAsk == OnAskReject:
		return agent.Decision{Action: agent.Reject, By: "--on-ask", Text: "nobody is there to ask, so go on without it"}, nil
	}
	return agent.Decision{}, nil
}

// approvingFlag returns the flag that approves item, or "" if none does. Rules
// do not see a provider's calls, so for those --allow is a glob over names.
func (s Settings) approvingFlag(item agent.Pending) string {
	matches := func(glob string) bool {
		ok, _ := path.Match(glob, item.Name) // a rule with conditions matches no name
		return ok
	}
	switch {
	case item.Kind != tool.PauseApproval:
		return ""
	case s.Yes:
		return "--yes"
	case item.Hosted && slices.ContainsFunc(s.Allow, matches):
		return "--allow"
	}
	return ""
}

// Overlay returns s with the changed flags taken from given.
func (s Settings) Overlay(given Settings, changed []string) (Settings, error) {
	given.Servers = replaceServers(s.Servers, given.Servers)
	if len(given.Deny) > 0 { // one more rule must not lift the earlier ones
		given.Deny = slices.Compact(slices.Concat(s.Deny, given.Deny))
	}
	if err := given.makePathsAbsolute(); err != nil {
		return Settings{}, err
	}
	fields := s.byFlag()
	givenFields := given.byFlag()
	for _, name := range changed {
		fields[name] = givenFields[name]
	}
	data, err := json.Marshal(fields)
	if err != nil {
		return Settings{}, err
	}
	merged := Settings{given: &given}
	err = json.Unmarshal(data, &merged)
	return merged, err
}

func (s Settings) byFlag() map[string]json.RawMessage {
	data, _ := json.Marshal(s) // only strings and finite numbers
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(data, &fields)
	return fields
}

// replaceServers adds the --server values in given, each in the place of any
// with its name: the order decides published names.
func replaceServers(stored, given []string) []string {
	servers := slices.Clone(stored)
	for _, server := range given {
		name, _, _ := strings.Cut(server, "=")
		i := slices.IndexFunc(stored, func(s string) bool { return strings.HasPrefix(s, name+"=") })
		if i >= 0 {
			servers[i] = server
		} else {
			servers = append(servers, server)
		}
	}
	return servers
}

// makePathsAbsolute lets the paths keep their meaning beside those that were
// typed in another folder.
func (s *Settings) makePathsAbsolute() error {
	var err error
	for i, file := range s.Configs {
		s.Configs[i], err = filepath.Abs(file)
		if err != nil {
			return err
		}
	}
	if isAgentPath(s.Agent) {
		s.Agent, err = filepath.Abs(s.Agent)
		if err != nil {
			return err
		}
	}
	if s.Files != "" {
		s.Files, err = filepath.Abs(s.Files)
	}
	return err
}

// MoveTo makes dir the run's folder. Absolute paths inside the old one move with it.
func (s *Settings) MoveTo(dir string) {
	move := func(file string) string {
		inside, err := filepath.Rel(s.Dir, file)
		if err == nil && filepath.IsAbs(file) && filepath.IsLocal(inside) {
			return filepath.Join(dir, inside)
		}
		return file
	}
	for i, file := range s.Configs {
		s.Configs[i] = move(file)
	}
	s.Files = move(s.Files)
	s.Agent = move(s.Agent)
	s.Dir = dir
}

// IsHere reports whether the run's folder is the working folder.
func (s Sources) IsHere() bool { return realPath(s.Dir) == realPath(".") }
