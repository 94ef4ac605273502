// Sdk is a hand-written loop on Anthropic's Go SDK.
package main

import (
	"context"
	"encoding/json"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/belay-go/belay/bench/internal/workload"
)

func main() {
	job := workload.Load()
	client := anthropic.NewClient(option.WithBaseURL(job.URL), option.WithAPIKey(workload.Key))
	var tools []anthropic.ToolUnionParam
	for _, t := range job.Tools {
		param := anthropic.ToolParam{Name: t.Name, Description: anthropic.String(t.Description)}
		workload.Check(json.Unmarshal(t.InputSchema, &param.InputSchema))
		tools = append(tools, anthropic.ToolUnionParam{OfTool: &param})
	}

	job.Each(func() string {
		messages := []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(job.Prompt))}
		for {
			stream := client.Messages.NewStreaming(context.Background(), anthropic.MessageNewParams{
				Model: workload.Model, MaxTokens: workload.MaxOutput, Messages: messages, Tools: tools,
			})
			var turn anthropic.Message
			for stream.Next() {
				workload.Check(turn.Accumulate(stream.Current()))
			}
			workload.Check(stream.Err())
			var results []anthropic.ContentBlockParamUnion
			for _, block := range turn.Content {
				if block.Type == "tool_use" {
					results = append(results, anthropic.NewToolResultBlock(block.ID, job.Result, false))
				}
			}
			if len(results) == 0 {
				return turn.Content[0].Text
			}
			messages = append(messages, turn.ToParam(), anthropic.NewUserMessage(results...))
		}
	})
}
