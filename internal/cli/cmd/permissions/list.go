// Package permissions holds "belay permissions" and its subcommands.
package permissions

import (
	"github.com/spf13/cobra"

	"github.com/belay-go/belay/internal/cli/cmdutil"
	"github.com/belay-go/belay/internal/cli/printer"
	"github.com/belay-go/belay/internal/cli/term"
	"github.com/belay-go/belay/internal/workspace"
)

// NewCommand returns "belay permissions".
func NewCommand(f *cmdutil.Factory) *cobra.Command {
	cmd := newListCommand(f)
	cmd.Use = "permissions"
	cmd.Short = "List, edit or check the rules that decide calls"
	cmd.Example = `  belay permissions
  belay permissions add allow 'files__write_file(path:docs/**)'
  belay permissions check files__write_file path=docs/../.env`
	cmd.AddCommand(newListCommand(f), newAddCommand(f), newRemoveCommand(f), newCheckCommand(f))
	return cmd
}

func newListCommand(f *cmdutil.Factory) *cobra.Command {
	var sources workspace.Sources
	var rules workspace.RuleFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List every rule, grant and mode, with its source",
		Long: `List every rule, grant and mode, with its source. With --json, each has the keys
kind, decision, rule, source, file, folder and active.`,
		Example: "  belay permissions list --json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			cfg, err := f.Config(sources)
			if err != nil {
				return err
			}
			if asJSON {
				return f.Print.JSON(printer.OrEmpty(cfg.Permissions(rules)))
			}
			List(f.Print, cfg, rules)
			return nil
		},
	}
	cmdutil.AddSourceFlags(cmd, &sources)
	cmdutil.AddAgentFlag(cmd, &sources)
	cmdutil.AddRuleFlags(cmd, &rules)
	cmdutil.AddJSONFlag(cmd, &asJSON)
	return cmd
}

// List prints the permissions under the names of their sources. No rule is cut
// short, since it may be pasted into "belay permissions remove".
func List(p *printer.Printer, cfg *workspace.Config, rules workspace.RuleFlags) {
	var headings []string
	groups := map[string][]workspace.Permission{}
	for _, item := range cfg.Permissions(rules) {
		heading := describeSource(item)
		if groups[heading] == nil {
			headings = append(headings, heading)
		}
		groups[heading] = append(groups[heading], item)
	}
	for _, heading := range headings {
		p.Heading(heading)
		for _, item := range groups[heading] {
			p.Printf("  %-6s  %-10s  %s\n", item.Kind, term.EscapeLine(item.Decision), term.EscapeLine(item.Rule))
		}
	}
	if len(headings) == 0 {
		p.Notef(`There are no rules, grants or servers. "belay permissions add" adds a rule.`)
	}
}

func describeSource(item workspace.Permission) string {
	switch {
	case item.Kind != workspace.KindGrant && item.File == "":
		return "Flags"
	case item.Kind != workspace.KindGrant:
		return item.File
	}
	heading := "Granted everywhere"
	if item.Folder != "" {
		heading = "Granted in " + item.Folder + ", for its project"
	}
	if !item.Active {
		heading += " (not in force here)"
	}
	return heading
}
