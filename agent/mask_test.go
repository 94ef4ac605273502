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

func TestOthersCredentialsAreMasked(t *testing.T) {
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
		Middleware: []agent.Middleware{{Subagents: []agent.Subagent{{Name: "helper", Inherit: []string{"*"}, Model: keyedModel{helper, "helper-key"}}}}},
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

const token = "tok_9fK2mQ7xLp4Zr8Vw"

// A keyedSet holds a credential, and declares it as a hub does.
type keyedSet struct {
	*toolbox
	masker *secret.Masker
}

func newKeyedSet(box *toolbox) keyedSet {
	set := keyedSet{box, new(secret.Masker)}
	set.masker.Add(secret.New(token))
	return set
}

func (s keyedSet) List(ctx context.Context) (*tool.List, error) {
	secret.Declare(ctx, s.masker)
	return s.toolbox.List(ctx)
}

func wantNoToken(t *testing.T, a *agent.Agent, session string) {
	t.Helper()
	if entries, _ := a.Store().Read(t.Context(), session); strings.Contains(fmt.Sprintf("%s", entries), token) {
		t.Errorf("the journal holds the token: %s", entries)
	}
}

func TestAWrapperCannotHideACredential(t *testing.T) {
	holder := newKeyedSet(newToolbox())
	keyed := at.NewModel(at.Call("srv__get", ""), at.Say("ok"))
	keyed.About.Secrets = holder.masker
	for name, cfg := range map[string]agent.Config{
		"set":   {Model: at.NewModel(at.Call("srv__get", ""), at.Say("ok")), Tools: sets(struct{ tool.Set }{holder})},
		"model": {Model: struct{ llm.Model }{keyed}},
	} {
		cfg.Tools = append(cfg.Tools, returning(tool.Text("it is "+token)))
		cfg.Middleware = []agent.Middleware{{WrapTool: func(next tool.Handler) tool.Handler {
			return func(ctx context.Context, call *tool.Call) (*tool.Result, error) {
				res, err := next(ctx, call)
				if res.Text() != "it is [redacted]" {
					t.Errorf("%s: middleware saw %q", name, res.Text())
				}
				return res, err
			}
		}}}
		a := mustNew(t, cfg)
		wantNoToken(t, a, mustRun(t, a, agent.Prompt("go"), agent.StatusDone).Session)
	}
}

func TestAMaskIsNeverWrittenBack(t *testing.T) {
	for _, written := range []string{`[redacted]`, `\u005bredacted]`, `%5Bredacted%5D`} {
		box := newToolbox(spec("put", tool.Ask))
		model := at.NewModel(at.Call("srv__get", ""), at.Call("srv__put", `{"text":"KEY=`+written+`"}`), at.Say("ok"))
		a := mustNew(t, agent.Config{Model: model, Tools: sets(newKeyedSet(returning(tool.Text("KEY="+token))), box), Approver: approveAll})
		res := mustRun(t, a, agent.Prompt("go"), agent.StatusDone)
		wantCalls(t, box)
		if !hasWarning(res, "masked in a result of srv__get") {
			t.Errorf("warnings: %q", res.Warnings)
		}
	}
}

func TestTheMasksOwnWordIsOrdinaryWhereNothingWasMasked(t *testing.T) {
	box := newToolbox(spec("put", tool.Approve))
	model := at.NewModel(at.Call("srv__get", ""), at.Call("srv__put", `{"text":"[redacted]"}`), at.Say("ok"))
	a := mustNew(t, agent.Config{Model: model, Tools: sets(newKeyedSet(returning(tool.Text("[redacted]"))), box)})
	mustRun(t, a, agent.Prompt("go"), agent.StatusDone)
	wantCalls(t, box, `put {"text":"[redacted]"}`)
}

func TestACallThatHoldsACredentialIsRefused(t *testing.T) {
	box := newToolbox(spec("put", tool.Approve))
	a := mustNew(t, agent.Config{Model: at.NewModel(at.Call("srv__put", `{"text":"`+token+`"}`), at.Say("ok")), Tools: sets(newKeyedSet(box))})
	res := mustRun(t, a, agent.Prompt("go"), agent.StatusDone)
	wantCalls(t, box)
	wantResult(t, results(res.Messages)[0], true, "hold a credential")
	wantNoToken(t, a, res.Session)
}

func TestACredentialAsAToolsNameIsMasked(t *testing.T) {
	a := mustNew(t, agent.Config{Model: at.NewModel(at.Call(token, "{}"), at.Say("ok")), Secrets: newKeyedSet(nil).masker})
	res := mustRun(t, a, agent.Prompt("go"), agent.StatusDone)
	wantNoToken(t, a, res.Session)
}

func TestACredentialInThePromptIsMasked(t *testing.T) {
	a := mustNew(t, agent.Config{Model: at.NewModel(at.Say("ok")), Secrets: newKeyedSet(nil).masker})
	in := agent.Input{Prompt: "why does " + token + " fail?", Files: []tool.File{{MediaType: "text/plain", Data: []byte(token)}}}
	res := mustRun(t, a, in, agent.StatusDone)
	wantNoToken(t, a, res.Session)
	if string(res.Messages[0].Parts[1].File.Data) != "[redacted]" || !hasWarning(res, "masked in the input") {
		t.Errorf("warnings: %q", res.Warnings)
	}
}

func TestACredentialInTheInstructionsIsMaskedAndNotWrittenBack(t *testing.T) {
	box := newToolbox(spec("get", tool.Approve))
	model := at.NewModel(at.Call("srv__get", `{"key":"[redacted]"}`), at.Say("ok"))
	a := mustNew(t, agent.Config{Model: model, Instructions: "Use " + token, Tools: sets(newKeyedSet(box))})
	res := mustRun(t, a, agent.Prompt("go"), agent.StatusDone)
	wantCalls(t, box)
	if got := model.Requests()[0].Instructions; got != "Use [redacted]" || !hasWarning(res, "masked in the instructions") {
		t.Errorf("the model got %q; warnings: %q", got, res.Warnings)
	}
}

func TestARunsErrorDoesNotUnwrapToACredential(t *testing.T) {
	cause := &llm.Error{Provider: "p", Kind: llm.ErrAuth, Message: "bad " + token}
	a := mustNew(t, agent.Config{Model: at.NewModel(at.Fail(fmt.Errorf("ask: %w", cause))), Secrets: newKeyedSet(nil).masker})
	_, err := a.Run(t.Context(), agent.Prompt("go"))
	typed, ok := errors.AsType[*llm.Error](err)
	if !ok || !errors.Is(err, llm.ErrAuth) || strings.Contains(fmt.Sprint(err, typed, errors.Unwrap(err)), token) {
		t.Errorf("got %v, which holds %v", err, typed)
	}
}

func TestPartsThatMiddlewareChangesWinOverTheReplay(t *testing.T) {
	reply := func(context.Context, *llm.Request) (*llm.Response, error) {
		m := llm.TextMessage(llm.RoleAssistant, "card 4111")
		m.Replay = &llm.Replay{Format: "f", Data: []byte(`"card 4111"`)}
		return &llm.Response{Message: m}, nil
	}
	for replacement, wantReplay := range map[string]bool{"****": false, "4111": true} {
		redact := agent.Middleware{WrapModel: func(next llm.Handler) llm.Handler {
			return func(ctx context.Context, req *llm.Request) (*llm.Response, error) {
				resp, err := next(ctx, req)
				resp.Message.Parts[0].Text = "card " + replacement
				return resp, err
			}
		}}
		a := mustNew(t, agent.Config{Model: at.NewModel(reply), Middleware: []agent.Middleware{redact}})
		s, _ := agent.Load(t.Context(), a.Store(), mustRun(t, a, agent.Prompt("go"), agent.StatusDone).Session)
		if got := s.Messages[1].Replay != nil; got != wantReplay {
			t.Errorf("with %s: the replay is kept: %t", replacement, got)
		}
	}
}
