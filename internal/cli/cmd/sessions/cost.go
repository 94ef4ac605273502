package sessions

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/belay-go/belay/internal/archive"
	"github.com/belay-go/belay/internal/cli/cmdutil"
	"github.com/belay-go/belay/internal/cli/printer"
	"github.com/belay-go/belay/internal/cli/term/view"
)

// A costJSON is what "sessions cost --json" prints.
type costJSON struct {
	Days   []archive.DayTotal       `json:"days"`
	Models map[string]archive.Total `json:"models"`
	Total  archive.Total            `json:"total"`
}

func newCostCommand(f *cmdutil.Factory) *cobra.Command {
	var age time.Duration
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "cost",
		Short: "Add up what the stored conversations cost, by day and model",
		Long: `Add up what the stored conversations cost, by local day and model. A fork counts
from where it was made, and a deleted conversation not at all. An unknown price
gives "at least".`,
		Example: `  belay sessions cost
  belay sessions cost --since 7d --json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runCost(cmd.Context(), f, age, asJSON) },
	}
	cmd.Flags().Func("since", "count only the last `AGE`, such as 7d", cmdutil.ParseDuration(&age))
	cmdutil.AddJSONFlag(cmd, &asJSON)
	return cmd
}

func runCost(ctx context.Context, f *cmdutil.Factory, age time.Duration, asJSON bool) error {
	store, err := f.ExistingStore(ctx)
	if err != nil {
		return err
	}
	since := time.Unix(0, 0)
	if age > 0 {
		since = time.Now().Add(-age)
	}
	days, unread, err := archive.Costs(ctx, store, since)
	if err != nil {
		return err
	}
	warnUnread(f.Print, unread)
	costs := costJSON{Days: printer.OrEmpty(days), Models: map[string]archive.Total{}}
	for _, day := range days {
		costs.Models[day.Model] = costs.Models[day.Model].Add(day.Total)
		costs.Total = costs.Total.Add(day.Total)
	}
	switch {
	case asJSON:
		return f.Print.JSON(costs)
	case len(days) == 0:
		f.Print.Notef("No requests.")
	default:
		printCosts(f.Print, costs)
	}
	return nil
}

func printCosts(p *printer.Printer, costs costJSON) {
	rows := [][]string{{"DAY", "MODEL", "COST", "REQUESTS", "TOKENS"}}
	add := func(day, model string, t archive.Total) {
		rows = append(rows, []string{day, cmp.Or(model, "(not recorded)"), t.Cost(), view.Count(t.Requests), view.Count(t.Usage.Total())})
	}
	for _, day := range costs.Days {
		add(day.Day, day.Model, day.Total)
	}
	if len(costs.Models) > 1 && len(costs.Days) > len(costs.Models) {
		for _, model := range slices.Sorted(maps.Keys(costs.Models)) {
			add("all", model, costs.Models[model])
		}
	}
	add("all", "all", costs.Total)
	p.Table(rows)
}
