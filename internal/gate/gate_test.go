package gate

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/belay-go/belay/internal/journal"
	"github.com/belay-go/belay/internal/ledger"
	"github.com/belay-go/belay/internal/toolset"
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/policy"
	"github.com/belay-go/belay/tool"
)

// A world is a session with a client, a refund tool, and a script that refunds the amounts that it is given.
type world struct {
	t       *testing.T
	policy  *policy.Policy
	handler tool.Handler
	offer   *Offer

	stored   [][]byte
	writes   int
	refunded []int
	gate     *Gate
}

func (w *world) Append(_ context.Context, _ *journal.State, entries [][]byte) error {
	w.stored = append(w.stored, entries...)
	w.writes++
	return nil
}
func (*world) PutBlob(context.Context, string, []byte) error { return errors.ErrUnsupported }
func (*world) Blob(context.Context, string) ([]byte, error)  { return nil, ledger.ErrNotFound }

type silent struct{}

func (silent) Started(*journal.Call, json.RawMessage)     {}
func (silent) Progressed(*journal.Call, tool.Progress)    {}
func (silent) Answered(*journal.Call, *tool.Result, bool) {}
func (silent) Warn(*journal.Call, string)                 {}

type refund struct {
	Amount int `json:"amount"`
}

func newWorld(t *testing.T) *world {
	rules, err := policy.New(policy.Config{Allow: []string{"refund(amount:<=100)"}, Deny: []string{"refund(amount:>1000)"}})
	if err != nil {
		t.Fatal(err)
	}
	w := &world{t: t, policy: rules}
	pay := tool.Func("refund", "", func(_ context.Context, in refund) (refund, error) {
		w.refunded = append(w.refunded, in.Amount)
		return in, nil
	})
	script := toolset.Builtin(tool.Func("script", "", w.script))
	script.Binding.Resumable = true
	w.offer = &Offer{Tools: toolset.New([]*toolset.Tool{toolset.NewTool(pay, &pay.Spec, tool.Ask), script}, nil)}
	w.restart()
	w.append(&journal.Entry{Kind: journal.KindSession})
	return w
}

func (w *world) script(ctx context.Context, in struct{ Amounts []int }) (string, error) {
	for i, amount := range in.Amounts {
		arguments, _ := json.Marshal(refund{amount})
		child, err := w.gate.AddChild(FromContext(ctx).Call(), i+1, llm.Call{Name: "refund", Arguments: arguments}, w.offer)
		if err != nil {
			return "", err
		}
		if _, err := w.gate.Do(ctx, child, w.offer); err != nil {
			return "", Halt(err)
		}
	}
	return "done", nil
}

// restart goes on from what is stored, as another process would.
func (w *world) restart() *journal.State {
	state, err := journal.Fold(w.stored)
	if err != nil {
		w.t.Fatal(err)
	}
	w.gate = New(Config{
		Ledger: ledger.New("s", w, state), Policy: w.policy, Handler: w.handler,
		Observer: silent{}, Logger: slog.Default(), MaxParallel: 1,
	})
	return state
}

func (w *world) append(e *journal.Entry) {
	if err := w.gate.cfg.Ledger.Append(w.t.Context(), e); err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) call(name, arguments string) (*tool.Result, error) {
	c, err := w.gate.Add(w.gate.Admit(llm.Call{Name: name, Arguments: []byte(arguments)}, w.offer.Tools))
	if err != nil {
		w.t.Fatal(err)
	}
	reply, err := w.gate.Do(w.t.Context(), c, w.offer)
	return reply.Result, err
}

// decide settles the oldest pending item in a new process, and takes the first call on.
func (w *world) decide(d journal.Decision) (*tool.Result, error) {
	state := w.restart()
	d.Ask = state.Pending()[0].ID
	w.append(&journal.Entry{Kind: journal.KindDecision, Decision: &d})
	reply, err := w.gate.Do(w.t.Context(), state.Calls[0], w.offer)
	return reply.Result, err
}

func (w *world) wantRefunded(want ...int) {
	w.t.Helper()
	if !slices.Equal(w.refunded, want) {
		w.t.Errorf("refunded %v, want %v", w.refunded, want)
	}
}

func TestACallWithCountlessItemsDoesNotRun(t *testing.T) {
	w := newWorld(t)
	res, err := w.call("refund", `{"amount":50,"notes":[`+strings.Repeat("0,", 500_000)+`0]}`)
	if err != nil || !res.IsError || !strings.Contains(res.Content[0].Text, "limit of 500000 keys and values") {
		t.Errorf("got %+v, %v", res, err)
	}
	w.wantRefunded()
}

func TestAClientsCallIsRepairedJudgedAndRecorded(t *testing.T) {
	w := newWorld(t)
	if res, err := w.call("Refund", `{"amount":"50"}`); err != nil || string(res.Structured) != `{"amount":50}` {
		t.Errorf("an allowed call: %+v, %v", res, err)
	}
	if res, err := w.call("refund", `{"amount":"5000"}`); err != nil || !res.IsError {
		t.Errorf("a denied call: %+v, %v", res, err)
	}
	if _, err := w.call("refund", `{"amount":500}`); !errors.Is(err, ErrWaiting) {
		t.Errorf("a call that asks: %v", err)
	}
	w.wantRefunded(50)

	var got []string
	for _, c := range w.restart().Calls {
		got = append(got, strings.Join([]string{string(c.Verdict.Decision), c.Verdict.Rule, string(c.Outcome)}, " "))
	}
	if want := []string{"allow refund(amount:<=100) ok", "deny refund(amount:>1000) notRun", "ask  "}; !slices.Equal(got, want) {
		t.Errorf("the journal has %q, want %q", got, want)
	}
}

func TestApprovalsAreAskedForInOneWrite(t *testing.T) {
	w := newWorld(t)
	var calls []*journal.Call
	for _, arguments := range []string{`{"amount":500}`, `{"amount":50}`, `{"amount":600}`} {
		c, err := w.gate.Add(w.gate.Admit(llm.Call{Name: "refund", Arguments: []byte(arguments)}, w.offer.Tools))
		if err != nil {
			t.Fatal(err)
		}
		calls = append(calls, c)
	}
	w.writes = 0
	ready, err := w.gate.CheckAll(t.Context(), calls, w.offer)
	if err != nil || len(ready) != 1 || ready[0].Call() != calls[1] {
		t.Fatalf("%d calls are ready, and the error is %v", len(ready), err)
	}
	if pending := w.restart().Pending(); len(pending) != 2 || w.writes != 1 {
		t.Errorf("%d are pending after %d writes", len(pending), w.writes)
	}
}

func TestAScriptPausesAndRepeatsNoCall(t *testing.T) {
	w := newWorld(t)
	if _, err := w.call("script", `{"Amounts":[10,500,5000,20]}`); !errors.Is(err, ErrWaiting) {
		t.Fatal(err)
	}
	w.wantRefunded(10)
	if res, err := w.decide(journal.Decision{Action: journal.Approve}); err != nil || res.Text() != "done" {
		t.Fatalf("%+v, %v", res, err)
	}
	w.wantRefunded(10, 500, 20)
}

func TestAReplayThatDivergesIsStopped(t *testing.T) {
	w := newWorld(t)
	_, _ = w.call("script", `{"Amounts":[10,500]}`)
	parent := w.restart().Calls[0]
	for seq, arguments := range map[int]string{1: `{"amount":11}`, 4: `{"amount":10}`} {
		if _, err := w.gate.AddChild(parent, seq, llm.Call{Name: "refund", Arguments: []byte(arguments)}, w.offer); !errors.Is(err, ErrDiverged) {
			t.Errorf("call %d with %s: %v", seq, arguments, err)
		}
	}
}

func TestThePolicyIsAskedAgainAfterAnEdit(t *testing.T) {
	w := newWorld(t)
	_, _ = w.call("refund", `{"amount":500}`)
	if res, err := w.decide(journal.Decision{Action: journal.Edit, Arguments: []byte(`{"amount":5000}`)}); err != nil || !res.IsError {
		t.Errorf("%+v, %v", res, err)
	}
	w.wantRefunded()
}

func TestThePolicyJudgesWhatMiddlewareSends(t *testing.T) {
	for changed, want := range map[string][]int{`{"amount":60}`: {60}, `{"amount":500}`: nil, `{"amount":5000}`: nil} {
		w := newWorld(t)
		w.handler = func(ctx context.Context, call *tool.Call) (*tool.Result, error) {
			call.Arguments = []byte(changed)
			return Send(ctx, call)
		}
		w.restart()
		if res, err := w.call("refund", `{"amount":50}`); err != nil || res.IsError != (want == nil) {
			t.Errorf("%s: %+v, %v", changed, res, err)
		}
		w.wantRefunded(want...)
	}
}
