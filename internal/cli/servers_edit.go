package cli

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay-go/belay/internal/vars"
	"github.com/belay-go/belay/mcpconfig"
)

func (a *app) serversAddCommand() *cobra.Command {
	var e mcpconfig.Entry
	var env, headers []string
	cmd := &cobra.Command{
		Use:   "add NAME {URL | -- COMMAND [ARG...]}",
		Short: "Add a server to your config",
		Long: `Adds a server to your config, and keeps the comments in it. Put ${VAR} in single
quotes to store the reference and not the value.`,
		Example: `  belay servers add wiki https://mcp.deepwiki.com/mcp
  belay servers add docs https://mcp.example.com/mcp --bearer-token '${TOKEN}'
  belay servers add notes -- npx -y @modelcontextprotocol/server-filesystem ~`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if err := setTarget(&e, args, cmd.ArgsLenAtDash()); err != nil {
				return err
			}
			if e.Env, err = pairs(env, "=", "--env takes NAME=VALUE"); err != nil {
				return err
			}
			if e.Headers, err = pairs(headers, ":", "--header takes 'NAME: VALUE'"); err != nil {
				return err
			}
			switch {
			case e.URL != "" && (e.Env != nil || e.Cwd != ""):
				return usagef("--env and --cwd are for a command, not a URL")
			case e.URL == "" && (e.Headers != nil || e.BearerToken != ""):
				return usagef("--header and --bearer-token are for a URL, not a command")
			}
			path, err := userConfigPath()
			if err != nil {
				return err
			}
			if err := mcpconfig.AddServers(cmd.Context(), path, e); err != nil {
				return editError(err)
			}
			a.notef("Added %q to %s. \"belay servers\" connects to it.", e.Name, path)
			return nil
		},
	}
	f := cmd.Flags()
	f.StringArrayVar(&env, "env", nil, "give the command `NAME=VALUE` (repeatable)")
	f.StringVar(&e.Cwd, "cwd", "", "run the command in `DIR`")
	f.StringArrayVar(&headers, "header", nil, "send a header: `'NAME: VALUE'` (repeatable)")
	f.StringVar(&e.BearerToken, "bearer-token", "", "send this `TOKEN`")
	f.StringVar((*string)(&e.Type), "type", "", "force the `TRANSPORT`: stdio, http or sse")
	f.StringVar((*string)(&e.Approval), "approval", "", "`MODE`: approve, ask (default), ask-writes or deny")
	return cmd
}

// setTarget takes the name, and the URL or the command, from the arguments.
func setTarget(e *mcpconfig.Entry, args []string, dash int) error {
	switch {
	case len(args) == 2 && isURL(args[1]):
		e.URL = args[1]
	case len(args) >= 2 && dash == 1:
		e.Command, e.Args = args[1], args[2:]
	default:
		return usagef(`give a name and an http(s) URL, or a name, "--" and a command; see "belay servers add --help"`)
	}
	e.Name = strings.TrimSpace(args[0])
	// The config is used from every folder.
	e.Cwd = lastingPath(e.Cwd)
	if e.Cwd == "" && filepath.Base(e.Command) != e.Command {
		e.Command = lastingPath(e.Command)
	}
	return nil
}

func lastingPath(path string) string {
	dir, err := os.Getwd()
	if err != nil || path == "" || filepath.IsAbs(path) || strings.HasPrefix(path, "~") || strings.HasPrefix(path, "${") {
		return path
	}
	return filepath.Join(vars.Escape(dir), path)
}

func pairs(flags []string, separator, usage string) (map[string]string, error) {
	if flags == nil {
		return nil, nil
	}
	m := map[string]string{}
	for _, flag := range flags {
		name, value, ok := strings.Cut(flag, separator)
		if name = strings.TrimSpace(name); !ok || name == "" || strings.ContainsAny(name, " =") {
			return nil, usagef("%s", usage)
		}
		m[name] = strings.TrimLeft(value, " ")
	}
	return m, nil
}

func (a *app) serversRemoveCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "remove NAME",
		Aliases:           []string{"rm"},
		Short:             "Remove a server from your config",
		Example:           "  belay servers remove wiki",
		Args:              exactArgs("NAME"),
		ValidArgsFunction: completeUserServers,
		RunE: func(cmd *cobra.Command, args []string) error {
			path, err := userConfigPath()
			if err != nil {
				return err
			}
			if err := mcpconfig.RemoveServer(cmd.Context(), path, args[0]); err != nil {
				return editError(err)
			}
			a.notef("Removed %q from %s.", args[0], path)
			return nil
		},
	}
}

func completeUserServers(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	var names []string
	if files, _, err := loadUserConfig(); err == nil && len(args) == 0 {
		for _, e := range files.Entries {
			names = append(names, e.Name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// editError tells a fault in the request or the config from one of the disk.
func editError(err error) error {
	_, onPath := errors.AsType[*fs.PathError](err)
	_, onRename := errors.AsType[*os.LinkError](err)
	if onPath || onRename {
		return err
	}
	return usageError{err}
}
