package cli

import "github.com/spf13/cobra"

// sources says where a command's servers come from, as the user typed it.
type sources struct {
	// Dir stands in for the working directory, for a run that is resumed from
	// elsewhere: relative paths, .mcp.json and child servers go by it.
	Dir string `json:"dir,omitempty"`

	Configs []string `json:"config,omitempty"`
	Servers []string `json:"server,omitempty"`
	Only    []string `json:"only,omitempty"`
	Files   string   `json:"files,omitempty"`
}

func (a *app) sourceFlags(cmd *cobra.Command, s *sources) {
	f := cmd.Flags()
	f.StringArrayVar(&s.Configs, "config", nil, "use `FILE`, not the usual config (repeatable)")
	f.StringArrayVar(&s.Servers, "server", nil, "add `NAME=URL` or 'NAME=COMMAND ARGS' (repeatable)")
	f.StringSliceVar(&s.Only, "only", nil, "use only these servers: `A,B`")
	f.StringVar(&s.Files, "files", "", "add a read-only server for the files in `DIR`")
	completeFlag(cmd, "only", a.completeServers(s))
	completeFlag(cmd, "files", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs))
}
