// Fantasy does the job with charm.land/fantasy's streaming agent.
package main

import (
	"context"
	"encoding/json"

	"charm.land/fantasy"
	"charm.land/fantasy/providers/anthropic"

	"github.com/belay-go/belay/bench/internal/workload"
)

// A tool has its schema as data, as one from an MCP server does.
type tool struct {
	info   fantasy.ToolInfo
	result string
}

func (t *tool) Info() fantasy.ToolInfo                   { return t.info }
func (*tool) ProviderOptions() fantasy.ProviderOptions   { return nil }
func (*tool) SetProviderOptions(fantasy.ProviderOptions) {}

func (t *tool) Run(context.Context, fantasy.ToolCall) (fantasy.ToolResponse, error) {
	return fantasy.NewTextResponse(t.result), nil
}

func main() {
	ctx, job := context.Background(), workload.Load()
	var tools []fantasy.AgentTool
	for _, t := range job.Tools {
		var schema struct {
			Properties map[string]any
			Required   []string
		}
		workload.Check(json.Unmarshal(t.InputSchema, &schema))
		info := fantasy.ToolInfo{Name: t.Name, Description: t.Description, Parameters: schema.Properties, Required: schema.Required}
		tools = append(tools, &tool{info, job.Result})
	}
	provider := workload.Must(anthropic.New(anthropic.WithBaseURL(job.URL), anthropic.WithAPIKey(workload.Key)))
	agent := fantasy.NewAgent(workload.Must(provider.LanguageModel(ctx, workload.Model)),
		fantasy.WithTools(tools...), fantasy.WithMaxOutputTokens(workload.MaxOutput))

	job.Each(func() string {
		return workload.Must(agent.Stream(ctx, fantasy.AgentStreamCall{Prompt: job.Prompt})).Response.Content.Text()
	})
}
