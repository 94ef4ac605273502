package cli

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

// exactArgs requires one argument for each name.
func exactArgs(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < len(names) {
			return fmt.Errorf("%s needs %s", cmd.Name(), names[len(args)])
		}
		return atMostArgs(len(names))(cmd, args)
	}
}

func atMostArgs(n int) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) > n {
			return fmt.Errorf("unexpected argument %q", args[n])
		}
		return nil
	}
}

// jsonFlag gives cmd the --json flag, which sets a.json.
func (a *app) jsonFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.json, "json", false, "print JSON")
}

func timeoutFlag(cmd *cobra.Command, timeout *time.Duration) {
	cmd.Flags().Func("timeout", "stop after `DURATION`, such as 90s or 10m", duration(timeout))
}

func choiceFlag(cmd *cobra.Command, name, usage string, value *string, choices ...string) {
	cmd.Flags().Func(name, usage, func(text string) error {
		if !slices.Contains(choices, text) {
			return fmt.Errorf("want one of %s", strings.Join(choices, ", "))
		}
		*value = text
		return nil
	})
	completeFlag(cmd, name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

func count(n *int) func(string) error {
	return func(text string) error {
		parsed, err := strconv.ParseInt(text, 10, 32)
		if err != nil || parsed < 1 {
			return fmt.Errorf("want a whole number from 1 to %d", math.MaxInt32)
		}
		*n = int(parsed)
		return nil
	}
}

// duration reads what time.ParseDuration does, and whole days such as 30d.
func duration(d *time.Duration) func(string) error {
	return func(text string) (err error) {
		if days, isDays := strings.CutSuffix(text, "d"); isDays {
			if n, err := strconv.ParseUint(days, 10, 16); err == nil {
				text = fmt.Sprint(24*n, "h")
			}
		}
		if *d, err = time.ParseDuration(text); err != nil || *d <= 0 {
			return errors.New("want a time above zero with its unit, such as 90s, 12h or 30d")
		}
		return nil
	}
}
