package servers

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay-go/belay/internal/cli/cmdutil"
	"github.com/belay-go/belay/internal/cli/exit"
	"github.com/belay-go/belay/internal/cli/printer"
	"github.com/belay-go/belay/internal/workspace"
	"github.com/belay-go/belay/mcpconfig"
)

type addOptions struct {
	entry   mcpconfig.Entry
	env     []string
	headers []string
	sandbox bool
}

func newAddCommand(f *cmdutil.Factory) *cobra.Command {
	var opts addOptions
	cmd := &cobra.Command{
		Use:   "add NAME {URL | -- COMMAND [ARG...]}",
		Short: "Add a server to your config",
		Long: `Adds a server to your config, and keeps the comments in it. Put ${VAR} in single
quotes to store the reference and not the value. A token that is spelt out makes
the file readable by you alone.

A command with a relative path will start in this folder. Any other starts in an
empty folder of its own, and never in the one where you run belay.`,
		Example: `  belay servers add wiki https://mcp.deepwiki.com/mcp
  belay servers add docs https://mcp.example.com/mcp --bearer-token '${TOKEN}'
  belay servers add fs -- npx -y @modelcontextprotocol/server-filesystem ~/notes
  belay servers add time --sandbox -- uvx mcp-server-time`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := setTarget(&opts.entry, args, cmd.ArgsLenAtDash()); err != nil {
				return err
			}
			return runAdd(cmd.Context(), f.Print, opts)
		},
	}
	cmd.SetFlagErrorFunc(hintAtDash)
	flags := cmd.Flags()
	flags.StringArrayVar(&opts.env, "env", nil, "give the command `NAME=VALUE` (repeatable)")
	flags.StringVar(&opts.entry.Cwd, "cwd", "", "run the command in `DIR`")
	flags.BoolVar(&opts.sandbox, "sandbox", false, "confine it to the files that it names (Linux)")
	flags.StringArrayVar(&opts.headers, "header", nil, "send a header: `'NAME: VALUE'` (repeatable)")
	flags.StringVar(&opts.entry.BearerToken, "bearer-token", "", "send this `TOKEN`")
	flags.StringVar((*string)(&opts.entry.Type), "type", "", "force the `TRANSPORT`: stdio, http or sse")
	flags.StringVar((*string)(&opts.entry.Approval), "approval", "", "`MODE`: approve, guard, ask-writes, ask, deny")
	return cmd
}

// hintAtDash explains a flag that follows a command, and so is most likely that command's.
func hintAtDash(cmd *cobra.Command, err error) error {
	parsed := cmd.Flags().Args()
	if len(parsed) < 2 || workspace.IsURL(parsed[1]) || !strings.HasPrefix(err.Error(), "unknown") {
		return err
	}
	return fmt.Errorf("%w; %s", err, dashHint(parsed[0], parsed[1]))
}

func dashHint(name, command string) string {
	return fmt.Sprintf(`put "--" before the command, as in "belay servers add %s -- %s ..."`, printer.ShellQuote(name), printer.ShellQuote(command))
}

// setTarget takes the name, and the URL or the command, from the arguments.
func setTarget(entry *mcpconfig.Entry, args []string, argsBeforeDash int) error {
	switch {
	case len(args) == 2 && workspace.IsURL(args[1]):
		entry.URL = args[1]
	case len(args) >= 2 && argsBeforeDash == 1:
		entry.Command = args[1]
		entry.Args = args[2:]
	case len(args) >= 2 && argsBeforeDash < 0 && !strings.ContainsAny(args[1], ":@ "): // not a mistyped URL, which may hold a password
		return exit.Usagef("give an http(s) URL, or %s", dashHint(args[0], args[1]))
	default:
		return exit.Usagef(`give a name and an http(s) URL, or a name, "--" and a command; see "belay servers add --help"`)
	}
	entry.Name = strings.TrimSpace(args[0])
	return nil
}

func runAdd(ctx context.Context, p *printer.Printer, opts addOptions) error {
	typed, err := opts.fullEntry()
	if err != nil {
		return err
	}
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	entry := workspace.FromAnyFolder(typed, dir)
	if opts.sandbox {
		if err := addSandbox(p, &entry); err != nil {
			return err
		}
	}
	path, err := addToConfig(ctx, p, entry)
	if err != nil {
		return err
	}
	p.Notef(`Added %q to %s. "belay servers" connects to it.`, entry.Name, path)
	if entry.Cwd != typed.Cwd {
		p.Notef("It starts in %s, wherever you run belay.", entry.Cwd)
	}
	noteSandbox(p, entry)
	return nil
}

// fullEntry returns the entry with its variables and headers.
func (opts addOptions) fullEntry() (mcpconfig.Entry, error) {
	entry := opts.entry
	var ok bool
	entry.Env, ok = parsePairs(opts.env, "=")
	if !ok {
		return entry, exit.Usagef("--env takes NAME=VALUE")
	}
	entry.Headers, ok = parsePairs(opts.headers, ":")
	switch {
	case !ok:
		return entry, exit.Usagef("--header takes 'NAME: VALUE'")
	case entry.URL != "" && (entry.Env != nil || entry.Cwd != ""):
		return entry, exit.Usagef("--env and --cwd are for a command, not a URL")
	case entry.URL == "" && (entry.Headers != nil || entry.BearerToken != ""):
		return entry, exit.Usagef("--header and --bearer-token are for a URL, not a command")
	}
	return entry, nil
}

func parsePairs(words []string, separator string) (map[string]string, bool) {
	if words == nil {
		return nil, true
	}
	pairs := map[string]string{}
	for _, word := range words {
		name, value, found := strings.Cut(word, separator)
		name = strings.TrimSpace(name)
		if !found || name == "" || strings.ContainsAny(name, " =") {
			return nil, false
		}
		pairs[name] = strings.TrimLeft(value, " ")
	}
	return pairs, true
}

// addToConfig returns the path of the user's config.
func addToConfig(ctx context.Context, p *printer.Printer, entries ...mcpconfig.Entry) (string, error) {
	edit, err := workspace.AddServers(ctx, entries...)
	if err != nil {
		return "", cmdutil.EditError(err)
	}
	if edit.MadePrivate {
		p.Notef("%s now holds a credential, so only you can read it from now on.", edit.Path)
	}
	return edit.Path, nil
}
