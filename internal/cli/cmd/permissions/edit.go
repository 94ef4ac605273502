package permissions

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/belay-go/belay/internal/cli/cmdutil"
	"github.com/belay-go/belay/internal/cli/exit"
	"github.com/belay-go/belay/internal/workspace"
	"github.com/belay-go/belay/mcpconfig"
	"github.com/belay-go/belay/policy"
)

func decisions() []string {
	return []string{string(policy.Allow), string(policy.Ask), string(policy.Deny)}
}

func checkDecision(word string) error {
	if !slices.Contains(decisions(), word) {
		return fmt.Errorf("want allow, ask or deny and then one rule in quotes, not %q", word)
	}
	return nil
}

func addFileFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVar(path, "config", "", "edit `FILE`, such as .mcp.json, and not your config")
}

// fileToEdit returns the file that --config names, or else the user's config.
func fileToEdit(named string) (string, error) {
	if named != "" {
		return named, nil
	}
	return workspace.UserConfigPath()
}

func newAddCommand(f *cmdutil.Factory) *cobra.Command {
	var file string
	cmd := &cobra.Command{
		Use:   "add {allow | ask | deny} RULE",
		Short: "Add a rule to your config",
		Example: `  belay permissions add allow 'shop__refund(amount:<=100)'
  belay permissions add deny 'files__*(*:**/.env)' --config .mcp.json`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				if err := checkDecision(args[0]); err != nil {
					return err
				}
			}
			return cmdutil.ExactArgs("allow, ask or deny", "RULE")(cmd, args)
		},
		ValidArgsFunction: cmdutil.FirstArg(cobra.FixedCompletions(decisions(), cobra.ShellCompDirectiveNoFileComp)),
		RunE: func(cmd *cobra.Command, args []string) error {
			return runAdd(cmd.Context(), f, file, policy.Decision(args[0]), args[1])
		},
	}
	addFileFlag(cmd, &file)
	return cmd
}

func runAdd(ctx context.Context, f *cmdutil.Factory, file string, decision policy.Decision, text string) error {
	rule, err := policy.Parse(decision, text, policy.FromConfig)
	if err != nil {
		return exit.UsageError(err)
	}
	path, err := fileToEdit(file)
	if err != nil {
		return err
	}
	if err := mcpconfig.AddRules(ctx, path, rule); err != nil {
		return cmdutil.EditError(err)
	}
	f.Print.Notef("Added the %s rule %s to %s.", decision, rule, path)
	warnIfIdle(f, file, rule)
	return nil
}

// warnIfIdle points out a rule for no server at all, which is most likely misspelt.
func warnIfIdle(f *cmdutil.Factory, file string, rule policy.Rule) {
	cfg, err := workspace.Load(workspace.Sources{})
	if err != nil || file != "" || rule.MayCover(workspace.FilesServer) {
		return
	}
	for _, s := range cfg.Servers {
		if rule.MayCover(s.Name) {
			return
		}
	}
	f.Print.Warnf(`it covers no tool of the servers that are set up here; tools are named server__tool, and "belay tools" lists them`)
}

func newRemoveCommand(f *cmdutil.Factory) *cobra.Command {
	var file string
	cmd := &cobra.Command{
		Use:     "remove [allow | ask | deny] RULE",
		Aliases: []string{"rm"},
		Short:   "Remove a rule from your config, or a saved grant",
		Long: `Removes a rule from your config, and any saved grant that has this rule. Name
the list if the rule stands in more than one. A session keeps the grants that
were given in it.`,
		Example: `  belay permissions remove 'files__write_file(path:docs/**)'
  belay permissions remove ask 'github__merge_*'`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) < 2 {
				return cmdutil.ExactArgs("RULE")(cmd, args)
			}
			return errors.Join(checkDecision(args[0]), cmdutil.AtMostArgs(2)(cmd, args))
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			lists := decisions()
			if len(args) == 2 {
				lists = args[:1]
			}
			return runRemove(cmd.Context(), f, file, lists, args[len(args)-1])
		},
	}
	addFileFlag(cmd, &file)
	return cmd
}

func runRemove(ctx context.Context, f *cmdutil.Factory, file string, lists []string, text string) error {
	path, err := fileToEdit(file)
	if err != nil {
		return err
	}
	var sources workspace.Sources
	if file != "" {
		sources.Configs = []string{file}
	}
	cfg, err := f.Config(sources)
	if err != nil {
		return err
	}

	var own, others []workspace.Permission
	for _, item := range cfg.Permissions(workspace.RuleFlags{}) {
		switch {
		case !matches(item, lists, text):
		case item.Kind == workspace.KindRule && item.Source == policy.FromConfig, item.Kind == workspace.KindGrant && file == "":
			own = append(own, item)
		case item.Kind != workspace.KindGrant:
			others = append(others, item)
		}
	}
	if len(own) == 0 {
		return notRemovable(text, others)
	}
	first := own[0]
	if slices.ContainsFunc(own, func(item workspace.Permission) bool { return item.Decision != first.Decision }) {
		return exit.Usagef("%s stands in more than one list; put allow, ask or deny before it", text)
	}

	if first.Kind == workspace.KindRule {
		rule, _ := policy.Parse(policy.Decision(first.Decision), first.Rule, first.Source) // it was read from the file
		if err := mcpconfig.RemoveRule(ctx, path, rule); err != nil {
			return cmdutil.EditError(err)
		}
		f.Print.Notef("Removed the %s rule %s from %s.", first.Decision, first.Rule, path)
	}
	if last := own[len(own)-1]; last.Kind == workspace.KindGrant {
		if err := cfg.RemoveGrants(ctx, last.Rule); err != nil {
			return err
		}
		f.Print.Notef("Removed the grant %s. A session in which you gave it keeps it.", last.Rule)
	}
	return nil
}

// matches reports whether text is a spelling of the item's rule.
func matches(item workspace.Permission, lists []string, text string) bool {
	if item.Kind == workspace.KindMode || item.Kind == workspace.KindFilter {
		return item.Rule == text
	}
	rule, err := policy.Parse(policy.Decision(item.Decision), text, item.Source)
	return err == nil && rule.String() == item.Rule && slices.Contains(lists, item.Decision)
}

// notRemovable says where a rule stands that this command does not edit.
func notRemovable(text string, others []workspace.Permission) error {
	switch {
	case len(others) == 0:
		return exit.Usagef(`there is no rule or grant %s; "belay permissions" lists them`, text)
	case others[0].Kind == workspace.KindRule:
		return exit.Usagef("%s is the project's rule; to remove it, add --config %s", text, others[0].File)
	}
	return exit.Usagef("%s is a %s in its server's entry; edit that in %s", text, others[0].Kind, others[0].File)
}
