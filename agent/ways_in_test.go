package agent_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/belay-go/belay/agent"
	at "github.com/belay-go/belay/agenttest"
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/tool"
)

// A watchedStore keeps all that is written to it, even what is later removed or replaced.
type watchedStore struct {
	agent.Store
	agent.Inbox
	written strings.Builder
}

func newWatchedStore() *watchedStore {
	memory := agent.NewMemoryStore()
	return &watchedStore{Store: memory, Inbox: memory.(agent.Inbox)}
}

func (s *watchedStore) Post(ctx context.Context, session, key string, data []byte, limit int) error {
	s.written.Write(data)
	return s.Inbox.Post(ctx, session, key, data, limit)
}

func (s *watchedStore) Open(ctx context.Context, id string) (agent.Journal, error) {
	j, err := s.Store.Open(ctx, id)
	return watchedJournal{j, s}, err
}

type watchedJournal struct {
	agent.Journal
	store *watchedStore
}

func (j watchedJournal) Append(ctx context.Context, info agent.SessionInfo, entries ...[]byte) error {
	fmt.Fprintf(&j.store.written, "%s %s", info.Title, entries)
	return j.Journal.Append(ctx, info, entries...)
}

// leakyInputs have the token in each place that takes words. A decision is on the item that pauseOn's tool makes.
var leakyInputs = map[string]struct {
	agent.Input
	pauseOn string
}{
	"prompt":    {Input: agent.Input{Prompt: token}},
	"file name": {Input: agent.Input{Files: []tool.File{{Name: token, MediaType: "image/png", Data: []byte{0x89}}}}},
	"file type": {Input: agent.Input{Files: []tool.File{{MediaType: "text/plain; key=" + token, Data: []byte("x")}}}},
	"SVG file":  {Input: agent.Input{Files: []tool.File{{MediaType: "image/svg+xml", Data: []byte(token)}}}},
	"schema":    {Input: agent.Input{Prompt: "go", Schema: []byte(`{"description":"` + token + `"}`)}},
	"note":      {Input: agent.Input{Prompt: "go", Notes: map[string]json.RawMessage{"n": []byte(`"` + token + `"`)}}},
	"replay": {Input: agent.Input{Prompt: "go", Messages: []*llm.Message{
		{Role: llm.RoleAssistant, Parts: []llm.Part{{Kind: llm.PartText, Text: "hi"}}, Replay: &llm.Replay{Format: "f", Data: []byte(`"` + token + `"`)}},
	}}},
	"earlier result": {Input: agent.Input{Prompt: "go", Messages: []*llm.Message{
		{Role: llm.RoleAssistant, Parts: []llm.Part{{Kind: llm.PartCall, Call: &llm.Call{ID: "c", Name: "x", Arguments: []byte("{}")}}}},
		{Role: llm.RoleTool, Parts: []llm.Part{{Kind: llm.PartResult, Result: &llm.Result{CallID: "c", Content: []tool.Content{
			{File: &tool.File{Name: token, MediaType: "text/plain", Data: []byte(token)}},
		}}}}},
	}}},
	"reason":   {agent.Input{Decisions: []agent.Decision{{Action: agent.Reject, Text: token}}}, "srv__pay"},
	"response": {agent.Input{Decisions: []agent.Decision{{Action: agent.Respond, Text: token}}}, "srv__pay"},
	"edit":     {agent.Input{Decisions: []agent.Decision{{Action: agent.Edit, Arguments: []byte(`{"to":"` + token + `"}`)}}}, "srv__pay"},
	"rule":     {agent.Input{Decisions: []agent.Decision{{Action: agent.Approve, ForSession: true, Rule: "srv__pay(n:" + token + ")"}}}, "srv__pay"},
	"answer":   {agent.Input{Decisions: []agent.Decision{{Action: agent.Respond, Text: token}}}, "srv__ask"},
}

func TestNoWayInLetsACredentialThrough(t *testing.T) {
	submit := func(store agent.Store, in agent.Input) error {
		_, err := agent.Submit(t.Context(), store, in)
		return err
	}
	ways := map[string]func(*agent.Agent, agent.Input) error{
		"run":    nil,
		"submit": func(a *agent.Agent, in agent.Input) error { return submit(agent.ForOwner(a.Store(), "ann"), in) },
		"steer":  func(a *agent.Agent, in agent.Input) error { return a.Steer(t.Context(), in) },

		// These cannot know the credential, so it is stored once. It must go no further.
		"submit elsewhere": func(a *agent.Agent, in agent.Input) error { return submit(&struct{ agent.Store }{a.Store()}, in) },
		"steer elsewhere":  func(a *agent.Agent, in agent.Input) error { return replica(t, a).Steer(t.Context(), in) },
	}
	for way, send := range ways {
		for name, leaky := range leakyInputs {
			in := leaky.Input
			if strings.HasPrefix(way, "steer") && len(in.Messages)+len(in.Decisions)+len(in.Notes)+len(in.Schema) > 0 {
				continue
			}
			t.Run(way+"/"+name, func(t *testing.T) {
				box := newToolbox(spec("pay", tool.Ask), spec("ask", tool.Approve))
				box.handle = func(_ context.Context, c *tool.Call) (*tool.Result, error) {
					if c.Tool == "ask" && c.Answer == nil {
						return nil, &tool.Pause{Kind: tool.PauseQuestion, Message: "Which?"}
					}
					return tool.Text("ok"), nil
				}
				model := at.NewModel()
				if leaky.pauseOn != "" {
					model = at.NewModel(at.Call(leaky.pauseOn, ""))
				}
				model.Then = at.Say("{}")
				store := newWatchedStore()
				a := mustNew(t, agent.Config{Model: model, Store: store, Tools: sets(newKeyedSet(box))})
				in.Session = "s"
				in.Owner = "ann"
				if leaky.pauseOn != "" {
					in.Decisions[0].ID = mustRun(t, a, agent.Input{Session: "s", Owner: "ann", Prompt: "go"}, agent.StatusPaused).Pending[0].ID
				}

				if send != nil {
					if err := send(a, in); err != nil {
						t.Fatal(err)
					}
					in = agent.Input{Session: "s", Owner: "ann"}
				}
				if strings.HasSuffix(way, "elsewhere") {
					store.written.Reset()
				}
				var events []agent.Event
				for ev, err := range a.Stream(t.Context(), in) {
					if err != nil {
						t.Fatal(err)
					}
					events = append(events, ev)
				}
				if name == "prompt" && !hasWarning(events[len(events)-1].Result, "masked in the input") {
					t.Error("the mask came with no warning")
				}
				seen := map[string]any{"an event": events, "the result": events[len(events)-1].Result.Messages}
				for _, req := range model.Requests() {
					seen["a request"] = []any{seen["a request"], req.Messages, req.Schema}
				}
				for _, call := range box.calls {
					seen["a call"] = []any{seen["a call"], call.Arguments, call.Answer}
				}
				wantClean(t, "the store", store.written.String())
				for where, value := range seen {
					data, err := json.Marshal(value)
					if err != nil {
						t.Fatal(err)
					}
					wantClean(t, where, string(data))
				}
			})
		}
	}
}

func wantClean(t *testing.T, where, text string) {
	t.Helper()
	asFile, _ := json.Marshal([]byte(token))
	if strings.Contains(text, token) || strings.Contains(text, string(asFile)) {
		t.Errorf("the token is in %s: %s", where, text)
	}
}

func TestANoteHoldsNoCredential(t *testing.T) {
	box := newToolbox(spec("a", tool.Approve))
	box.handle = func(ctx context.Context, _ *tool.Call) (*tool.Result, error) {
		return nil, agent.ScopeOf(ctx).SetNote("n", []byte(`"`+token+`"`))
	}
	a := mustNew(t, agent.Config{Model: at.NewModel(at.Call("srv__a", ""), at.Say("ok")), Tools: sets(newKeyedSet(box))})
	wantNoToken(t, a, mustRun(t, a, agent.Prompt("go"), agent.StatusDone).Session)
}
