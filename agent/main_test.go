package agent_test

import (
	"context"
	"encoding/json"
	"flag"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/tool"
)

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	goleak.VerifyTestMain(m)
}

// A toolbox is a tool set that can change, and that records what reaches it.
type toolbox struct {
	handle tool.Handler // nil answers "ran NAME"

	mu    sync.Mutex
	list  *tool.List
	calls []tool.Call
}

func newToolbox(specs ...tool.Spec) *toolbox { return &toolbox{list: &tool.List{Tools: specs}} }

func (b *toolbox) offer(specs ...tool.Spec) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.list = &tool.List{Tools: specs}
}

func (b *toolbox) List(context.Context) (*tool.List, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.list, nil
}

func (b *toolbox) Call(ctx context.Context, call *tool.Call) (*tool.Result, error) {
	b.mu.Lock()
	b.calls = append(b.calls, *call)
	b.mu.Unlock()
	if b.handle != nil {
		return b.handle(ctx, call)
	}
	return tool.Text("ran " + call.Tool), nil
}

// received returns "tool arguments" for each call, sorted.
func (b *toolbox) received() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	var got []string
	for _, c := range b.calls {
		got = append(got, c.Tool+" "+string(c.Arguments))
	}
	slices.Sort(got)
	return got
}

// spec describes the tool srv__NAME.
func spec(name string, mode tool.Mode) tool.Spec {
	return tool.Spec{
		Name: "srv__" + name, Server: "srv", Tool: name, Approval: mode,
		InputSchema: json.RawMessage(`{"type":"object","properties":{"n":{"type":"integer"}}}`),
	}
}

func returning(res *tool.Result) *toolbox {
	b := newToolbox(spec("get", tool.Approve))
	b.handle = func(context.Context, *tool.Call) (*tool.Result, error) { return res, nil }
	return b
}

func sets(s ...tool.Set) []tool.Set { return s }

type fataler interface {
	Helper()
	Fatalf(string, ...any)
}

func mustNew(t fataler, cfg agent.Config) *agent.Agent {
	t.Helper()
	a, err := agent.New(cfg)
	if err != nil {
		t.Fatalf("New: %v", err)
	}
	return a
}

func mustRun(t fataler, a *agent.Agent, in agent.Input, want agent.Status) *agent.Result {
	t.Helper()
	res, err := a.Run(context.Background(), in)
	if res.Status != want || (err == nil) != (want == agent.StatusDone || want == agent.StatusPaused) {
		t.Fatalf("run ended %s with error %v, want %s", res.Status, err, want)
	}
	return res
}

func decide(res *agent.Result, decisions ...agent.Decision) agent.Input {
	for i := range decisions {
		decisions[i].ID = res.Pending[i].ID
	}
	return agent.Input{Session: res.Session, Decisions: decisions}
}

func results(messages []*llm.Message) []*llm.Result {
	var all []*llm.Result
	for _, m := range messages {
		for _, p := range m.Parts {
			if m.Role == llm.RoleTool {
				all = append(all, p.Result)
			}
		}
	}
	return all
}

func textOf(r *llm.Result) string { return (&tool.Result{Content: r.Content}).Text() }

func wantResult(t fataler, r *llm.Result, isError bool, fragment string) {
	t.Helper()
	if r.IsError != isError || !strings.Contains(textOf(r), fragment) {
		t.Fatalf("result is %q (error: %t), want one with %q (error: %t)", textOf(r), r.IsError, fragment, isError)
	}
}

func wantCalls(t fataler, b *toolbox, want ...string) {
	t.Helper()
	if got := b.received(); !slices.Equal(got, want) {
		t.Fatalf("the tools received %q, want %q", got, want)
	}
}

// wantPaired checks that each turn's calls are answered by the next message, once and in order.
func wantPaired(t fataler, messages []*llm.Message) {
	t.Helper()
	var open []string
	for i, m := range append(slices.Clip(messages), &llm.Message{}) {
		var calls, answers []string
		for _, p := range m.Parts {
			switch p.Kind {
			case llm.PartCall, llm.PartApprovalRequest:
				calls = append(calls, p.Call.ID)
			case llm.PartResult, llm.PartApproval:
				answers = append(answers, p.Result.CallID)
			}
		}
		if !slices.Equal(open, answers) {
			t.Fatalf("message %d answers %q, but the calls before it are %q", i, answers, open)
		}
		open = calls
	}
}

func hasWarning(res *agent.Result, fragment string) bool {
	return slices.ContainsFunc(res.Warnings, func(w string) bool { return strings.Contains(w, fragment) })
}
