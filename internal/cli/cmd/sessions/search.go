package sessions

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/internal/archive"
	"github.com/belay-go/belay/internal/cli/cmdutil"
	"github.com/belay-go/belay/internal/cli/exit"
	"github.com/belay-go/belay/internal/cli/printer"
)

type searchOptions struct {
	query string
	limit int
	json  bool
}

func newSearchCommand(f *cmdutil.Factory) *cobra.Command {
	var opts searchOptions
	cmd := &cobra.Command{
		Use:   "search WORD...",
		Short: "Find the conversations that hold every word",
		Long: `Find the conversations that hold every word, in any case, in a message, a call
or a result as the model saw it. It reads each one, so --limit makes it quicker.`,
		Example: `  belay sessions search flaky login test
  belay sessions search refund --limit 5 --json`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			opts.query = strings.TrimSpace(strings.Join(args, " "))
			if opts.query == "" {
				return exit.Usagef("search needs a word to look for")
			}
			return runSearch(cmd.Context(), f, opts)
		},
	}
	cmd.Flags().Func("limit", "list only the latest `N`", cmdutil.ParseCount(&opts.limit))
	cmdutil.AddJSONFlag(cmd, &opts.json)
	return cmd
}

func runSearch(ctx context.Context, f *cmdutil.Factory, opts searchOptions) error {
	store, err := f.ExistingStore(ctx)
	if err != nil {
		return err
	}
	sessions, err := store.List(ctx, agent.Filter{AllOwners: true})
	if err != nil {
		return err
	}
	hits, unread, err := archive.Search(ctx, store, sessions, opts.query, opts.limit)
	if err != nil {
		return err
	}
	warnUnread(f.Print, unread)
	switch {
	case opts.json:
		return f.Print.JSON(printer.OrEmpty(hits))
	case len(hits) == 0:
		f.Print.Notef("No session has all of those words.")
		return nil
	}
	rows := [][]string{{"SESSION", "AGE", "MATCH"}}
	for _, hit := range hits {
		rows = append(rows, []string{hit.ID, printer.Age(time.Since(hit.Updated)), hit.Excerpt})
	}
	f.Print.Table(rows)
	return nil
}

func warnUnread(p *printer.Printer, unread []error) {
	for _, err := range unread {
		p.Warnf("left out %v", err)
	}
}
