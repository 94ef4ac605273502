package cli

import (
	"cmp"
	"context"
	"errors"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
)

// version is set by the release script's linker flags.
var version string

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return cmp.Or(info.Main.Version, "(devel)")
	}
	return version
}

// rootCommand sets none of cobra's templates: with text/template in use, the
// linker keeps every method, and every start is slower.
func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "belay",
		Short: "Let any model use any MCP server",
		Long: `belay lets any model use any MCP server: many servers at once, with approvals,
bounded cost and no leaked credentials.`,
		Example: `  belay demo
  belay servers import
  belay run "What does this project do?" --files .`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.PersistentFlags().BoolVar(&a.verbose, "verbose", false, "log MCP traffic and servers' stderr")

	root.AddCommand(
		a.loginCommand(),
		a.logoutCommand(),
		a.trustCommand(),
		a.runCommand(),
		a.chatCommand(),
		a.resumeCommand(),
		a.sessionsCommand(),
		a.serversCommand(),
		a.toolsCommand(),
		a.callCommand(),
		a.resourcesCommand(),
		a.promptsCommand(),
		a.demoCommand(),
		a.serveFilesCommand(),
	)
	return root
}

// execute runs one command, and calls onStart just before the command's own
// code. What cobra refuses until then is a usage error.
func (a *app) execute(ctx context.Context, args []string, onStart func()) error {
	root := a.rootCommand()
	root.SetArgs(args)
	root.SetIn(a.stdin)
	root.SetOut(a.term.Out)
	root.SetErr(a.term.Err)
	refuseUnknownTopics(root)
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		if started = err == nil; started {
			onStart()
		}
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !started {
		err = usageOf(cmd, err)
	}
	return cmp.Or(a.printResult(cmd, args, err), err)
}

// usageOf puts cobra's complaint, and the commands that it suggests, on one line.
func usageOf(cmd *cobra.Command, err error) error {
	fault, near, suggests := strings.Cut(oneLine(err.Error()), " Did you mean this? ")
	if suggests {
		return usagef("%s; did you mean %s?", fault, strings.ReplaceAll(near, " ", " or "))
	}
	return usagef(`%s; see "%s --help"`, fault, cmd.CommandPath())
}

// refuseUnknownTopics makes a slip after "help" or "completion" an error. Cobra
// would print help and succeed, and that help would be saved as the script.
func refuseUnknownTopics(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Args = func(_ *cobra.Command, topic []string) error {
				_, _, err := root.Find(topic)
				return err
			}
		case "completion":
			cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() } // so that its Args are checked
		}
	}
}
