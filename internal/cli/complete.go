package cli

import (
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/internal/term"
)

// Completion reads files only: it starts no server and asks nothing.

func completeFlag(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	_ = cmd.RegisterFlagCompletionFunc(name, complete) // fails only for a flag that is not there
}

func firstArg(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, typed)
	}
}

// offer returns the words that start as typed does. Some shells evaluate what
// they are offered, so a word that would need quoting is left out.
func offer(typed string, words []string) ([]string, cobra.ShellCompDirective) {
	return slices.DeleteFunc(words, func(word string) bool {
		return !strings.HasPrefix(word, typed) || shellQuote(word) != word
	}), cobra.ShellCompDirectiveNoFileComp
}

// silent returns an app whose warnings cannot land in the shell's prompt.
func silent() *app { return &app{term: term.New(nil, io.Discard, io.Discard)} }

func (a *app) completeServers(src *sources) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		var names []string
		if cfg, err := silent().loadConfig(cmd.Context(), sources{Configs: src.Configs}); err == nil {
			for _, server := range cfg.Servers {
				names = append(names, server.Name)
			}
		}
		return offer(typed, names)
	}
}

func (a *app) completeModels(src *sources) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		var names []string
		if cfg, err := silent().loadConfig(cmd.Context(), sources{Configs: src.Configs}); err == nil {
			names = cfg.files.ModelNames()
		}
		return offer(typed, names)
	}
}

func (a *app) completeSessions(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	sessions, _ := a.listSessions(cmd.Context(), agent.Filter{}) // with no store, there are none to offer
	var ids []string
	for _, s := range sessions {
		ids = append(ids, s.ID)
	}
	ids, directive := offer(typed, ids)
	return ids, directive | cobra.ShellCompDirectiveKeepOrder
}

func (a *app) completePending(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	ids := []string{everyApproval}
	if len(args) > 0 {
		if session, err := a.loadSession(cmd.Context(), args[0]); err == nil {
			for _, item := range session.Pending {
				ids = append(ids, item.ID)
			}
		}
	}
	return offer(typed, ids)
}
