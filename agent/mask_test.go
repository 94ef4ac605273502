package agent_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/belay-go/belay/agent"
	at "github.com/belay-go/belay/agenttest"
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/secret"
	"github.com/belay-go/belay/tool"
)

const leak = "main-key helper-key hosted-token query-value"

type keyedModel struct {
	*at.Model
	key string
}

func (m keyedModel) Mask(s string) string { return strings.ReplaceAll(s, m.key, "[redacted]") }

// Generate has the model report a retry and a warning that both quote every credential.
func (m keyedModel) Generate(ctx context.Context, req *llm.Request) (*llm.Response, error) {
	if req.OnDelta != nil {
		req.OnDelta(llm.Delta{Kind: llm.DeltaRetry, Text: leak})
	}
	resp, err := m.Model.Generate(ctx, req)
	if resp != nil {
		resp.Warnings = []string{leak}
	}
	return resp, err
}

func TestP51OthersCredentialsAreMasked(t *testing.T) {
	box := newToolbox(spec("get", tool.Approve))
	box.handle = func(_ context.Context, c *tool.Call) (*tool.Result, error) {
		if c.Progress(tool.Progress{Message: leak}); c.Answer == nil {
			return nil, &tool.Pause{Kind: tool.PauseLogin, Message: leak}
		}
		return &tool.Result{Content: []tool.Content{{Text: leak}, {File: &tool.File{Name: leak, MediaType: "image/svg+xml", Data: []byte(leak)}}}}, nil
	}
	failure := errors.New(leak)
	main := at.NewModel(at.Call("srv__get", ""), task("go"), at.Fail(failure))
	helper := at.NewModel(at.Call("srv__get", ""), at.Say("ok"))
	a := mustNew(t, agent.Config{
		Model: keyedModel{main, "main-key"}, Tools: sets(box), Approver: approveAll,
		Middleware: []agent.Middleware{{Subagents: []agent.Subagent{{Name: "helper", Model: keyedModel{helper, "helper-key"}}}}},
		Hosted:     []llm.Hosted{{Label: "wiki", URL: "https://example.com/mcp?key=query-value", Token: secret.New("hosted-token")}},
	})

	said := map[string]string{"the agent": fmt.Sprintf("%+v", a)}
	for ev, err := range a.Stream(t.Context(), agent.Input{Session: "s", Prompt: "go"}) {
		said["events"] += fmt.Sprint(ev.Text, ev.Progress)
		if ev.Kind == agent.EventDone {
			said["the result"] = fmt.Sprint(err, ev.Result.Err, ev.Result.Warnings)
			if !errors.Is(err, failure) {
				t.Errorf("the run ended with %v", err)
			}
		}
	}
	entries, _ := a.Store().Read(t.Context(), "s")
	said["the journal"] = fmt.Sprintf("%s", entries)
	for name, model := range map[string]*at.Model{"the main model's request": main, "the helper's request": helper} {
		got := results(model.Requests()[1].Messages)[0]
		wantResult(t, got, false, "[redacted]")
		said[name] = fmt.Sprintf("%s %s", textOf(got), got.Content[1].File)
	}
	for where, text := range said {
		for credential := range strings.FieldsSeq(leak) {
			if strings.Contains(text, credential) {
				t.Errorf("%s is in %s", credential, where)
			}
		}
	}
}
