package codemode_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/belay-go/belay/agent"
	at "github.com/belay-go/belay/agenttest"
	"github.com/belay-go/belay/codemode"
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/policy"
	"github.com/belay-go/belay/tool"
)

// A shop has a tool that runs unasked and one that asks. Both return their arguments.
type shop struct {
	before func(arguments string) // if set, runs in each call

	mu    sync.Mutex
	calls []string
}

func (s *shop) tool(name string, mode tool.Mode) *tool.Function {
	return &tool.Function{
		Spec: tool.Spec{Name: name, Approval: mode, Description: "Does a " + name + ".", InputSchema: []byte(`{"type":"object"}`)},
		Handler: func(_ context.Context, call *tool.Call) (*tool.Result, error) {
			s.mu.Lock()
			s.calls = append(s.calls, name+string(call.Arguments))
			s.mu.Unlock()
			if s.before != nil {
				s.before(string(call.Arguments))
			}
			if strings.Contains(string(call.Arguments), "broken") {
				return nil, errors.New("out of stock")
			}
			return &tool.Result{Structured: call.Arguments}, nil
		},
	}
}

func (s *shop) want(t *testing.T, want ...string) {
	t.Helper()
	if got := slices.Sorted(slices.Values(s.calls)); !slices.Equal(got, want) {
		t.Errorf("the tools received %q, want %q", got, want)
	}
}

// config returns an agent whose model writes code, and then answers with what came of it.
func (s *shop) config(code string, limits codemode.Config) agent.Config {
	arguments, _ := json.Marshal(map[string]string{"code": code})
	model := at.NewModel()
	model.Then = at.Choose(func(req *llm.Request) at.Step {
		if len(req.Messages) == 1 {
			return at.Call("run_code", string(arguments))
		}
		return at.Say(at.LastText(req))
	})
	return agent.Config{
		Model: model, Store: agent.NewMemoryStore(), Middleware: []agent.Middleware{codemode.New(limits)},
		Tools: []tool.Set{s.tool("lookup", tool.Approve), s.tool("refund", tool.Ask)},
	}
}

func run(t testing.TB, cfg agent.Config, in agent.Input, want agent.Status) *agent.Result {
	t.Helper()
	a, err := agent.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	res, err := a.Run(t.Context(), in)
	if res.Status != want {
		t.Fatalf("the run ended %s with error %v and output %q, want %s", res.Status, err, res.Output, want)
	}
	return res
}

func decideAll(res *agent.Result, action agent.Action) agent.Input {
	in := agent.Input{Session: res.Session}
	for _, item := range res.Pending {
		in.Decisions = append(in.Decisions, agent.Decision{ID: item.ID, Action: action})
	}
	return in
}

func wantText(t *testing.T, got string, fragments ...string) {
	t.Helper()
	for _, fragment := range fragments {
		if !strings.Contains(got, fragment) {
			t.Errorf("%.600q lacks %q", got, fragment)
		}
	}
}

func TestWhatAScriptReturnsAndLogsIsItsResult(t *testing.T) {
	for code, want := range map[string]string{
		`console.log("a", {b: 1}); return [1, "x"]`:                                        "a {\"b\":1}\n[1,\"x\"]",
		`return (await Promise.all([1, 2].map(n => tools.lookup({n})))).map(r => r.n)`:     "[1,2]",
		`const r = await tools.lookup({id: 1152921504606846977n}); return [r, r.id + 1n]`:  `[{"id":1152921504606846977},1152921504606846978]`,
		`return [Object.keys(tools), new Set([1]), new Map([["k", 2]])] // the end`:        `[["lookup","refund"],[1],{"k":2}]`,
		`return [typeof require, typeof fetch, typeof host, typeof std, typeof os]`:        `["undefined","undefined","undefined","undefined","undefined"]`,
		`return new Date(0).toString().includes("GMT+0000") && new Date() instanceof Date`: "true",
		`const x = 1`: "(no output)",
	} {
		if got := run(t, new(shop).config(code, codemode.Config{}), agent.Prompt("go"), agent.StatusDone).Output; got != want {
			t.Errorf("%s gave %q, want %q", code, got, want)
		}
	}
}

func TestAScriptGetsResultsWholeAndOnlyItsOwnIsCapped(t *testing.T) {
	cfg := new(shop).config(`const r = await tools.lookup({s: "x".repeat(50000)}); return r.s.length + r.s`, codemode.Config{})
	cfg.MaxResultChars = 100
	wantText(t, run(t, cfg, agent.Prompt("go"), agent.StatusDone).Output, "50000xxx", "[Truncated: 49905 of 50005")
}

func TestAnErrorGivesItsLineAndTheCallsThatRan(t *testing.T) {
	for code, want := range map[string][]string{
		"await tools.lookup({n: 1});\nconsole.log('so far');\nnull.x":       {"line 3: TypeError", `1. lookup({"n":1}): ran`, "so far"},
		"\nawait tools.lookup({is: 'broken'})":                              {"line 2: Error: lookup: out of stock", "): failed"},
		"\n\nconst x: number = 1":                                           {"line 3: SyntaxError", "no call"},
		"await tools.lookups({})":                                           {"no tool named \"lookups\"; similar names are lookup"},
		"await tools.run_code({code: '1'})":                                 {"no tool named"},
		"await tools.lookup('text')":                                        {"not a valid JSON object"},
		"try { await tools.lookup({is: 'broken'}) } catch {} return 'fine'": {"did not succeed", "fine"},
	} {
		wantText(t, run(t, new(shop).config(code, codemode.Config{}), agent.Prompt("go"), agent.StatusDone).Output, want...)
	}
}

func TestAReplayHasTheSameTimeRandomnessAndOrder(t *testing.T) {
	const code = `
		const order = [];
		await Promise.all(["slow", "fast"].map(async name => order.push((await tools.lookup({name})).name) && name == "fast" && tools.lookup({after: 1})));
		const facts = {order, now: Date.now(), date: new Date(), random: Math.random()};
		await tools.refund(facts);
		return facts;`
	fastIsDone := make(chan struct{})
	s := &shop{before: func(arguments string) {
		if strings.Contains(arguments, "slow") {
			<-fastIsDone
		} else if strings.Contains(arguments, "after") {
			close(fastIsDone)
		}
	}}
	cfg := s.config(code, codemode.Config{})
	paused := run(t, cfg, agent.Prompt("go"), agent.StatusPaused)
	facts := string(paused.Pending[0].Arguments)
	wantText(t, facts, `"order":["fast","slow"]`, fmt.Sprintf(`"date":"%d-`, time.Now().UTC().Year()))
	if got := run(t, cfg, decideAll(paused, agent.Approve), agent.StatusDone).Output; got != facts {
		t.Errorf("the replay gave %s, and the first attempt %s", got, facts)
	}
	s.want(t, `lookup{"after":1}`, `lookup{"name":"fast"}`, `lookup{"name":"slow"}`, "refund"+facts)
}

func TestEachInnerCallIsJudged(t *testing.T) {
	s := new(shop)
	cfg := s.config(`return (await Promise.allSettled([5, 500, 5000].map(amount => tools.refund({amount})))).map(r => r.status)`, codemode.Config{})
	var err error
	cfg.Policy, err = policy.New(policy.Config{Allow: []string{"refund(amount:<=100)"}, Ask: []string{"run_*"}, Deny: []string{"refund(amount:>1000)"}})
	if err != nil {
		t.Fatal(err)
	}
	paused := run(t, cfg, agent.Prompt("go"), agent.StatusPaused)
	wantText(t, run(t, cfg, decideAll(paused, agent.Reject), agent.StatusDone).Output, `["fulfilled","rejected","rejected"]`)
	s.want(t, `refund{"amount":5}`)
}

func TestAResultThatAScriptReadTaintsItsLaterCalls(t *testing.T) {
	s := new(shop)
	cfg := s.config(`await tools.send({to: "one"}); await tools.lookup({}); await tools.send({to: "two"})`, codemode.Config{})
	send := s.tool("send", tool.Guard)
	send.Labels = tool.Labels{Destructive: new(false), Trusted: new(true)}
	cfg.Tools = append(cfg.Tools, send)
	wantText(t, run(t, cfg, agent.Prompt("go"), agent.StatusPaused).Pending[0].Reason, "lookup")
	s.want(t, "lookup{}", `send{"to":"one"}`)
}

func TestACallThatIsNotAwaitedStillWaitsForItsApproval(t *testing.T) {
	s := new(shop)
	cfg := s.config(`tools.refund({}); return "sent"`, codemode.Config{})
	cfg.Approver = func(context.Context, agent.Pending) (agent.Decision, error) {
		return agent.Decision{Action: agent.Approve}, nil
	}
	wantText(t, run(t, cfg, agent.Prompt("go"), agent.StatusDone).Output, "sent")
	s.want(t, "refund{}")
}

// A dyingStore stops storing once dead is closed, as if its process had been killed.
type dyingStore struct {
	agent.Store
	dead chan struct{}
}

func (s dyingStore) Open(ctx context.Context, id string) (agent.Journal, error) {
	j, err := s.Store.Open(ctx, id)
	return dyingJournal{j, s.dead}, err
}

type dyingJournal struct {
	agent.Journal
	dead chan struct{}
}

func (j dyingJournal) Append(ctx context.Context, info agent.SessionInfo, entries ...[]byte) error {
	select {
	case <-j.dead:
		return errors.New("killed")
	default:
		return j.Journal.Append(ctx, info, entries...)
	}
}

func TestACallInFlightAtACrashThrowsAndIsNotRepeated(t *testing.T) {
	dead := make(chan struct{})
	s := &shop{before: func(arguments string) {
		if arguments == `{"n":2}` {
			close(dead)
		}
	}}
	cfg := s.config(`await tools.lookup({n: 1}); try { await tools.lookup({n: 2}) } catch (e) { await tools.lookup({n: 3}); return e.message }`, codemode.Config{})
	dying := cfg
	dying.Store = dyingStore{cfg.Store, dead}
	crashed := run(t, dying, agent.Prompt("go"), agent.StatusFailed)
	wantText(t, run(t, cfg, agent.Input{Session: crashed.Session}, agent.StatusDone).Output, "lookup: The run stopped during the call; outcome unknown")
	s.want(t, `lookup{"n":1}`, `lookup{"n":2}`, `lookup{"n":3}`)
}

func TestAReplayThatDivergesStops(t *testing.T) {
	s := new(shop)
	cfg := s.config(`const n = Object.keys(tools).length; try { await tools.lookup({n}) } catch {} await tools.refund({n})`, codemode.Config{})
	paused := run(t, cfg, agent.Prompt("go"), agent.StatusPaused)
	cfg.Tools = append(cfg.Tools, s.tool("new", tool.Approve))
	wantText(t, run(t, cfg, decideAll(paused, agent.Approve), agent.StatusDone).Output, "the replay diverged", `2. refund({"n":2}): did not run`)
	s.want(t, `lookup{"n":2}`)
}

func TestTheModelSeesDeclarationsInPlaceOfTools(t *testing.T) {
	type order struct {
		ID    int      `json:"id" jsonschema:"the order */ number"`
		Items []string `json:"line-items,omitempty"`
	}
	cancel := tool.Func("cancel", "Cancels an order.", func(context.Context, order) (string, error) { return "", nil })
	const want = "/** Cancels an order. */\ncancel(args: {/** the order *\\/ number */ id: number; \"line-items\"?: null | Array<string>}): Promise<any>;"
	for _, search := range []agent.ToolSearch{agent.SearchOff, agent.SearchOn} {
		model := at.NewModel(at.Call("search_tools", `{"query":"cancel order"}`), at.Say("ok"))
		cfg := agent.Config{Model: model, Tools: []tool.Set{cancel}, ToolSearch: search, Middleware: []agent.Middleware{codemode.New(codemode.Config{})}}
		run(t, cfg, agent.Prompt("go"), agent.StatusDone)
		last := model.Requests()[1]
		if slices.ContainsFunc(last.Tools, func(d llm.Tool) bool { return d.Name == "cancel" }) {
			t.Errorf("with search %s, the tool is defined", search)
		}
		shown := last.Tools[0].Description
		if search == agent.SearchOn {
			shown = at.LastText(last)
		}
		wantText(t, shown, want)
		if slices.ContainsFunc(last.Tools, func(d llm.Tool) bool { return strings.Contains(d.Description, "tools: {\n};") }) {
			t.Errorf("with search %s, the model is told that there are no tools", search)
		}
	}
}

func TestStopEndsAScript(t *testing.T) {
	for name, test := range map[string]struct {
		code string
		want agent.Status
	}{
		"between calls": {`for (;;) await tools.lookup({})`, agent.StatusStopped},
		"that catches":  {`for (;;) try { await tools.lookup({}) } catch {}`, agent.StatusStopped},
		"that computes": {`await tools.lookup({later: true}); for (;;);`, agent.StatusStopped},
		"that waits":    {`await Promise.all([tools.refund({}), tools.lookup({})])`, agent.StatusPaused},
	} {
		t.Run(name, func(t *testing.T) {
			s := new(shop)
			cfg := s.config(test.code, codemode.Config{CPU: time.Hour})
			a, err := agent.New(cfg)
			if err != nil {
				t.Fatal(err)
			}
			stop := func() {
				if err := a.Stop(t.Context(), "s", ""); err != nil {
					t.Error(err)
				}
			}
			s.before = func(arguments string) {
				if strings.Contains(arguments, "later") {
					time.AfterFunc(100*time.Millisecond, stop)
				} else {
					stop()
				}
			}
			res, _ := a.Run(t.Context(), agent.Input{Session: "s", Prompt: "go"})
			if res.Status != test.want || len(res.Due) > 0 || len(s.calls) != 1 {
				t.Fatalf("the run ended %s with error %v, calls %q and %d due", res.Status, res.Err, s.calls, len(res.Due))
			}
			if use := res.ToolsUsed[0]; use.Name != "lookup" || use.Errors > 0 {
				t.Errorf("the call in flight did not finish: %+v", use)
			}
			s.before = nil
			next := agent.Input{Session: "s", Prompt: "never mind"}
			if test.want == agent.StatusPaused {
				next = decideAll(res, agent.Approve)
			}
			run(t, cfg, next, agent.StatusDone)
		})
	}
}
