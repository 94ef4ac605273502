package sessions

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay-go/belay/internal/archive"
	"github.com/belay-go/belay/internal/cli/cmdutil"
	"github.com/belay-go/belay/internal/cli/printer"
)

func newForkCommand(f *cmdutil.Factory) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "fork SESSION [NAME]",
		Short: "Copy a conversation, to take it another way",
		Long: `Copy a conversation, and print the copy's id. The copy keeps the original's
settings and grants, and what the guard knows. A call that has no result yet
stays with the original, so it runs at most once.`,
		Example: `  belay sessions fork SESSION
  belay sessions fork SESSION plan-b`,
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: cmdutil.FirstArg(cmdutil.CompleteSessions(f)),
		RunE: func(cmd *cobra.Command, args []string) error {
			return runFork(cmd.Context(), f, args[0], strings.Join(args[1:], ""), asJSON)
		},
	}
	cmdutil.AddJSONFlag(cmd, &asJSON)
	return cmd
}

func runFork(ctx context.Context, f *cmdutil.Factory, typed, name string, asJSON bool) error {
	original, err := f.SessionByPrefix(ctx, typed)
	if err != nil {
		return err
	}
	store, err := f.Store(ctx)
	if err != nil {
		return err
	}
	fork, err := archive.Fork(ctx, store, original.ID, name)
	if err != nil {
		return err
	}
	if asJSON {
		return f.Print.JSON(fork)
	}
	f.Print.Printf("%s\n", fork.ID)
	if fork.LeftBehind > 0 {
		f.Print.Notef("Left with the original: %s with no result yet.", printer.Plural(fork.LeftBehind, "call"))
	}
	f.Print.Notef("To go on: belay chat --session %s", printer.ShellQuote(fork.ID))
	return nil
}
