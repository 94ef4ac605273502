package cli

import (
	"errors"
	"math"
	"path"
	"strconv"
	"time"

	"github.com/spf13/cobra"
)

// settings are the flags that shape an agent, as the user typed them. They are
// stored with a session, each under its flag's name.
type settings struct {
	sources

	Model   string `json:"model,omitempty"`
	BaseURL string `json:"base-url,omitempty"`
	System  string `json:"system,omitempty"`
	Effort  string `json:"effort,omitempty"`
	Deep    bool   `json:"deep,omitempty"`

	Yes   bool     `json:"yes,omitempty"`
	Allow []string `json:"allow,omitempty"`

	MaxTurns        int           `json:"max-turns,omitempty"`
	MaxCost         float64       `json:"max-cost,omitempty"`
	Timeout         time.Duration `json:"timeout,omitempty"`
	MaxResultChars  int           `json:"max-result-chars,omitempty"`
	ReadChars       int           `json:"read-chars,omitempty"` // negative removes the tool
	ContextWindow   int           `json:"context-window,omitempty"`
	MaxOutputTokens int           `json:"max-output-tokens,omitempty"`
	ToolSearch      string        `json:"tool-search,omitempty"`

	// Provider is the one that BaseURL and the window were given for, once that
	// is known. No other provider's key may go to that address.
	Provider string `json:"provider,omitempty"`

	given *settings // the flags of this command, if the rest were recalled
}

func (a *app) modelFlags(cmd *cobra.Command, s *settings) {
	f := cmd.Flags()
	f.StringVar(&s.Model, "model", "", "a model `ID`, PROVIDER:ID, or a name from the config")
	f.StringVar(&s.BaseURL, "base-url", "", "replace the provider's base `URL`")
	completeFlag(cmd, "model", a.completeModels(&s.sources))
}

func (a *app) agentFlags(cmd *cobra.Command, s *settings) {
	a.sourceFlags(cmd, &s.sources)
	a.modelFlags(cmd, s)
	f := cmd.Flags()
	f.StringVar(&s.System, "system", "", "instructions for the model, as `TEXT`")
	f.StringVar(&s.Effort, "effort", "", "reasoning effort: a `LEVEL` such as low or high")
	f.BoolVar(&s.Deep, "deep", false, "add to-dos, scratch files and sub-agents")
	f.BoolVarP(&s.Yes, "yes", "y", false, "approve every call that belay would ask about")
	f.Func("allow", "approve the tools that match `GLOB` (repeatable)", func(glob string) error {
		if glob != "" { // which only replaces a resumed run's
			s.Allow = append(s.Allow, glob)
		}
		_, err := path.Match(glob, "")
		return err
	})

	f.Func("max-turns", "stop after `N` model requests (default 25)", count(&s.MaxTurns))
	f.Func("max-cost", "stop before spending more than `USD`", func(text string) (err error) {
		if s.MaxCost, err = strconv.ParseFloat(text, 64); err != nil || !(s.MaxCost > 0) || math.IsInf(s.MaxCost, 0) {
			return errors.New("want an amount above zero, such as 0.50")
		}
		return nil
	})
	timeoutFlag(cmd, &s.Timeout)
	f.Func("max-result-chars", "show the model `N` characters of a result", count(&s.MaxResultChars))
	f.Func("read-chars", "let it read on `N` at a time; 0: never", func(text string) error {
		if text == "0" {
			s.ReadChars = -1
			return nil
		}
		return count(&s.ReadChars)(text)
	})
	f.Func("context-window", "take the model's window to be `N` tokens", count(&s.ContextWindow))
	f.Func("max-output-tokens", "take the model's output limit to be `N` tokens", count(&s.MaxOutputTokens))
	choiceFlag(cmd, "tool-search", "`MODE` for tools on demand: auto (default), on, off", &s.ToolSearch, "auto", "on", "off")
	completeFlag(cmd, "effort", cobra.FixedCompletions([]string{"low", "medium", "high"}, cobra.ShellCompDirectiveNoFileComp))
}
