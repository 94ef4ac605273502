package mcphub_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/belay-go/belay/mcphub"
	"github.com/belay-go/belay/tool"
)

const (
	form         = `{"type":"object","properties":{"n":{"type":"integer"},"color":{"type":"string","default":"red"}},"required":["n"]}`
	formParams   = `{"message":"How many?","requestedSchema":` + form + `}`
	formRequest  = `{"method":"elicitation/create","params":` + formParams + `}`
	visitParams  = `{"mode":"url","message":"Pay","url":"https://pay.test/1","elicitationId":"e"}`
	formAccepted = `{"action":"accept","content":{"color":"red","n":1152921504606846977}}`
	formAnswer   = `{"n":1152921504606846977}`
)

func paused(t testing.TB, err error) *tool.Pause {
	t.Helper()
	pause, ok := errors.AsType[*tool.Pause](err)
	if !ok {
		t.Fatalf("got %v, want a pause", err)
	}
	return pause
}

// answer continues a paused call of echo on a new hub, as another process would.
func answer(t testing.TB, s mcphub.Server, pause *tool.Pause, a tool.Answer) (*tool.Result, error) {
	a.State = pause.State
	return open(t, s).Call(within(t), &tool.Call{Name: "s__echo", Answer: &a})
}

func TestInputRequiredPausesOneRequestAtATime(t *testing.T) {
	t.Parallel()
	f := &fake{revision: stateless, on: func(r *request) bool {
		if r.calls("echo") && r.Params.InputResponses == nil {
			return r.reply(`{"resultType":"input_required","requestState":"opaque","inputRequests":{"a":` + formRequest +
				`,"b":{"method":"roots/list"},"c":{"method":"elicitation/create","params":` + visitParams + `}}}`)
		}
		return r.calls("echo") && r.text(string(r.Params.RequestState)+string(r.Params.InputResponses))
	}}
	s := f.http(t)
	first := paused(t, callErr(t, open(t, s), "echo", ""))
	equal(t, fmt.Sprintf("%s %s %s", first.Kind, first.Message, first.Schema), "input How many? "+form)
	for _, bad := range []string{`{"n":"x"}`, `{}`, `yes`} {
		_, err := answer(t, s, first, tool.Answer{Text: bad})
		fails(t, err, nil, "form")
	}
	_, err := answer(t, s, first, tool.Answer{Text: formAnswer})
	second := paused(t, err)
	equal(t, second.URL, "https://pay.test/1")
	equal(t, len(f.got("tools/call")), 1)
	res, err := answer(t, s, second, tool.Answer{Declined: true})
	check(t, err)
	equal(t, res.Text(), `"opaque"{"a":`+formAccepted+`,"b":{"roots":[]},"c":{"action":"decline"}}`)
}

func TestInputThatCannotBeGiven(t *testing.T) {
	t.Parallel()
	hub := open(t, (&fake{revision: stateless, on: scripted, tools: scriptedTools()}).http(t))
	for want, requests := range map[string]string{
		"does not offer":  `{"a":{"method":"sampling/createMessage"}}`,
		"start with http": `{"a":{"method":"elicitation/create","params":{"mode":"url","url":"javascript:alert(1)"}}}`,
		"unknown mode":    `{"a":{"method":"elicitation/create","params":{"mode":"dance"}}}`,
		"10 times":        `{"a":{"method":"roots/list"}}`,
	} {
		fails(t, callErr(t, hub, "reply", `{"result":{"resultType":"input_required","inputRequests":`+requests+`}}`), nil, want)
	}
}

func TestURLsToVisitFirst(t *testing.T) {
	t.Parallel()
	var paid atomic.Bool
	f := &fake{on: func(r *request) bool {
		if !r.calls("echo") || paid.Swap(true) {
			return false
		}
		r.send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32042,"message":"pay","data":{"elicitations":[%s]}}}`, r.ID, visitParams))
		return true
	}}
	s := f.http(t)
	pause := paused(t, callErr(t, open(t, s), "echo", ""))
	_, err := answer(t, s, pause, tool.Answer{Declined: true})
	fails(t, err, nil, "declined")
	_, err = answer(t, s, pause, tool.Answer{})
	check(t, err)
	equal(t, len(f.got("tools/call")[1].Params.InputResponses), 0)
}

// asking has a tool that makes a request of the client and returns the answer.
func asking(method, params string) *fake {
	f := new(fake)
	f.on = func(r *request) bool {
		if !r.calls("echo") {
			return false
		}
		answer := f.ask(r, method, params)
		return r.text(string(answer.Result) + string(answer.Error))
	}
	return f
}

func TestBlockingElicitation(t *testing.T) {
	t.Parallel()
	s := asking("elicitation/create", formParams).http(t)
	equal(t, call(t, open(t, s), "echo", "").Text(), `{"action":"decline"}`)

	type key struct{}
	s.CallTimeout, s.IdleTimeout = time.Second, time.Second
	hub := openWith(t, mcphub.Config{Elicit: func(ctx context.Context, server string, q *tool.Pause) (tool.Answer, error) {
		if ctx.Value(key{}) == nil || server != "s" || string(q.Schema) != form {
			return tool.Answer{}, errors.New("no terminal")
		}
		time.Sleep(1200 * time.Millisecond)
		return tool.Answer{Text: formAnswer}, nil
	}}, s)
	equal(t, call(t, hub, "echo", "").Text(), `{"action":"cancel"}`)
	res, err := hub.Call(context.WithValue(within(t), key{}, true), &tool.Call{Name: "s__echo"})
	check(t, err)
	equal(t, res.Text(), formAccepted)
}

func TestQuestionEndsWithItsCall(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(within(t))
	defer cancel()
	var withdrawn atomic.Bool
	hub := openWith(t, mcphub.Config{Elicit: func(ctx context.Context, _ string, _ *tool.Pause) (tool.Answer, error) {
		cancel()
		<-ctx.Done()
		withdrawn.Store(true)
		return tool.Answer{}, ctx.Err()
	}}, asking("elicitation/create", formParams).http(t))
	_, err := hub.Call(ctx, &tool.Call{Name: "s__echo"})
	fails(t, err, context.Canceled)
	eventually(t, "the question's end", withdrawn.Load)
}

func TestRootsAreOptIn(t *testing.T) {
	t.Parallel()
	f := asking("roots/list", "{}")
	s := f.http(t)
	contains(t, call(t, open(t, s), "echo", "").Text(), "-32601")
	lacks(t, string(f.got("initialize")[0].Params.Capabilities), "roots", "sampling")
	s.Roots = []string{filepath.Join(t.TempDir(), "my notes")}
	contains(t, call(t, open(t, s), "echo", "").Text(), `"uri":"file:///`, "/my%20notes")
	contains(t, string(f.got("initialize")[1].Params.Capabilities), "roots")
	equal(t, call(t, open(t, asking("ping", "{}").sse(t)), "echo", "").Text(), "{}")
}

func TestPromptAsksThroughTheCallback(t *testing.T) {
	t.Parallel()
	f := &fake{revision: stateless, on: func(r *request) bool {
		if r.Method == "prompts/get" && r.Params.InputResponses == nil {
			return r.reply(`{"resultType":"input_required","inputRequests":{"a":` + formRequest + `}}`)
		}
		return r.Method == "prompts/get" && r.reply(`{"messages":[{"role":"user","content":{"type":"text","text":`+quote(string(r.Params.InputResponses))+`}}]}`)
	}}
	hub := openWith(t, mcphub.Config{Elicit: func(context.Context, string, *tool.Pause) (tool.Answer, error) {
		return tool.Answer{Text: formAnswer}, nil
	}}, f.http(t))
	messages, err := hub.GetPrompt(within(t), "s", "p", nil)
	check(t, err)
	equal(t, messages[0].Content.Text, `{"a":`+formAccepted+`}`)
}

// tasked has a tool that starts a task, whose polls get the states in turn.
func tasked(revision string, states ...string) *fake {
	var polls atomic.Int64
	const task = `"taskId":"t1","pollInterval":1,"pollIntervalMs":1`
	return &fake{revision: revision, tools: []string{`{"name":"echo","execution":{"taskSupport":"required"}}`}, on: func(r *request) bool {
		switch {
		case r.calls("echo") && revision == stateless:
			return r.reply(`{"resultType":"task",` + task + `}`)
		case r.calls("echo") && r.Params.Task != nil:
			return r.reply(`{"task":{` + task + `}}`)
		case r.Method == "tasks/get":
			return r.reply(`{` + task + `,` + states[min(int(polls.Add(1)), len(states))-1] + `}`)
		case r.Method == "tasks/result":
			return r.text("old result")
		}
		return r.Params.TaskID == "t1" && r.reply("{}")
	}}
}

func TestTasks(t *testing.T) {
	t.Parallel()
	const working, needsInput = `"status":"working","statusMessage":"digging"`, `"status":"input_required","inputRequests":{"a":` + formRequest + `}`
	var said string
	res, err := open(t, tasked(stateful, working, working, `"status":"completed"`).http(t)).Call(within(t),
		&tool.Call{Name: "s__echo", Progress: func(p tool.Progress) { said += p.Message }})
	check(t, err)
	equal(t, said+", "+res.Text(), "digging, old result")

	f := tasked(stateless, working, needsInput, needsInput, `"status":"completed","result":{"structuredContent":{"z":1,"a":2}}`)
	s := f.http(t)
	res, err = answer(t, s, paused(t, callErr(t, open(t, s), "echo", "")), tool.Answer{Text: formAnswer})
	check(t, err)
	equal(t, string(res.Structured), `{"z":1,"a":2}`)
	equal(t, fmt.Sprint(len(f.got("tools/call")), len(f.got("tasks/update"))), "1 1")
	update := f.got("tasks/update")[0]
	equal(t, update.header.Get("Mcp-Name")+string(update.Params.InputResponses), `t1{"a":`+formAccepted+`}`)
	var capabilities struct{ Extensions map[string]any }
	check(t, json.Unmarshal(update.Params.Meta["io.modelcontextprotocol/clientCapabilities"], &capabilities))
	contains(t, fmt.Sprint(capabilities), "io.modelcontextprotocol/tasks")

	fails(t, callErr(t, open(t, tasked(stateless, `"status":"failed","error":{"message":"disk full"}`).http(t)), "echo", ""), nil, "disk full")

	f = tasked(stateless, working)
	s = f.http(t)
	s.CallTimeout = time.Second
	fails(t, callErr(t, open(t, s), "echo", ""), tool.ErrUnknownOutcome, "call timeout")
	eventually(t, "tasks/cancel", func() bool { return len(f.got("tasks/cancel")) == 1 })
}
