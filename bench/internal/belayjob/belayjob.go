// Package belayjob sets belay up for a job.
package belayjob

import (
	"cmp"
	"context"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/bench/internal/workload"
	"github.com/belay-go/belay/provider"
	"github.com/belay-go/belay/secret"
	"github.com/belay-go/belay/tool"
)

// Config returns an agent's config with the job's tools as Go functions.
func Config(job *workload.Job, model string) agent.Config {
	cfg := agent.Config{ToolSearch: agent.SearchOff, MaxTurns: job.Turns}
	cfg.Model = workload.Must(provider.New(model, provider.Config{
		BaseURL: job.URL, APIKey: secret.New(workload.Key), Window: cmp.Or(job.Window, 1_000_000), MaxOutput: workload.MaxOutput,
	}))
	for _, t := range job.Tools {
		cfg.Tools = append(cfg.Tools, &tool.Function{
			Spec:    tool.Spec{Name: t.Name, Description: t.Description, InputSchema: t.InputSchema},
			Handler: func(context.Context, *tool.Call) (*tool.Result, error) { return tool.Text(job.Result), nil },
		})
	}
	return cfg
}
