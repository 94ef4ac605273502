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

type keyedModel struct {
	*at.Model
	key string
}

func (m keyedModel) Mask(s string) string { return strings.ReplaceAll(s, m.key, "[redacted]") }

func TestP51OthersCredentialsAreMasked(t *testing.T) {
	const leak = "main-key helper-key hosted-token query-value"
	box := newToolbox(spec("get", tool.Approve))
	box.handle = func(_ context.Context, c *tool.Call) (*tool.Result, error) {
		if c.Progress(tool.Progress{Message: leak}); c.Answer == nil {
			return nil, &tool.Pause{Kind: tool.PauseLogin, Message: leak}
		}
		return &tool.Result{Content: []tool.Content{{Text: leak}, {File: &tool.File{Name: leak, MediaType: "image/svg+xml", Data: []byte(leak)}}}}, nil
	}
	main := at.NewModel(at.Call("srv__get", ""), task("go"), at.Fail(errors.New(leak)))
	helper := at.NewModel(at.Call("srv__get", ""), at.Say("ok"))
	a := mustNew(t, agent.Config{
		Model: keyedModel{main, "main-key"}, Tools: sets(box), Approver: approveAll,
		Middleware: []agent.Middleware{{Subagents: []agent.Subagent{{Name: "helper", Model: keyedModel{helper, "helper-key"}}}}},
		Hosted:     []llm.Hosted{{Label: "wiki", URL: "https://example.com/mcp?key=query-value", Token: secret.New("hosted-token")}},
	})

	said := map[string]string{"the agent": fmt.Sprintf("%+v", a)}
	for ev, err := range a.Stream(t.Context(), agent.Input{Session: "s", Prompt: "go"}) {
		said["events"] += fmt.Sprint(ev.Text, ev.Progress, err)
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
