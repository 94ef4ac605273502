package journal

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/policy"
	"github.com/belay-go/belay/tool"
)

// A session applies entries as a run would, and keeps their stored form.
type session struct {
	t      *testing.T
	state  *State
	stored [][]byte
}

func newSession(t *testing.T) *session {
	s := &session{t: t, state: NewState()}
	s.add(&Entry{Kind: KindSession}, prompt("go"), &Entry{Kind: KindTools, Tools: []Binding{
		{Name: "put", Tool: "put", Mode: tool.Ask},
		{Name: "script", Tool: "script", Mode: tool.Approve, Resumable: true},
	}})
	return s
}

func (s *session) add(entries ...*Entry) {
	s.t.Helper()
	for _, e := range entries {
		lines, err := e.Encode()
		if err = errors.Join(err, s.state.Apply(e)); err != nil {
			s.t.Fatal(err)
		}
		s.stored = append(s.stored, lines...)
	}
}

// reopen folds what was stored, as another process would.
func (s *session) reopen() *State {
	s.t.Helper()
	state, err := Fold(s.stored)
	if err != nil {
		s.t.Fatal(err)
	}
	return state
}

func prompt(text string) *Entry {
	return &Entry{Kind: KindUser, Message: llm.TextMessage(llm.RoleUser, text)}
}

// turn adds a turn that calls the named tools, at a cent, and returns its calls.
func (s *session) turn(names ...string) []*Call {
	m := &llm.Message{Role: llm.RoleAssistant}
	for _, name := range names {
		m.Parts = append(m.Parts, llm.Part{Kind: llm.PartCall, Call: &llm.Call{ID: name, Name: name, Arguments: []byte("{}")}})
	}
	s.add(&Entry{Kind: KindTurn, Message: m, Names: names, Bill: &Bill{Cost: llm.Cost{USD: 0.01, Known: true}}})
	return s.state.Main.Calls
}

func (s *session) call(parent *Call) *Call {
	s.add(s.state.CallEntry(parent, llm.Call{Name: "put", Arguments: []byte("{}")}, s.state.Main.Tools[0]))
	return s.state.Calls[len(s.state.Calls)-1]
}

func (s *session) ask(c *Call, verdict *Verdict) int {
	e := c.Entry(KindAsk)
	e.Pause = &tool.Pause{Kind: tool.PauseApproval}
	e.Verdict = verdict
	s.add(e)
	return s.state.Len
}

func (s *session) decide(d Decision) { s.add(&Entry{Kind: KindDecision, Decision: &d}) }

func (s *session) answer(c *Call, labels Labels) {
	e := c.ResultEntry(tool.Text("ok"), OutcomeOK)
	e.Labels = &labels
	s.add(c.Entry(KindStart), e)
}

func keys(calls []*Call) []string {
	var keys []string
	for _, c := range calls {
		keys = append(keys, c.Key)
	}
	return keys
}

func TestACallHasAParentAndANumber(t *testing.T) {
	s := newSession(t)
	script := s.turn("script")[0]
	s.add(script.Entry(KindStart))
	first := s.call(script)
	second := s.call(script)
	s.call(nil)
	s.answer(second, Labels{})
	s.answer(first, Labels{})

	state := s.reopen()
	if got, want := keys(state.Calls), []string{"2.1", "2.1.1", "2.1.2", "c1"}; !slices.Equal(got, want) {
		t.Fatalf("calls %q, want %q", got, want)
	}
	children := state.Calls[0].Children
	if children[1].ResultAt > children[0].ResultAt || children[0].Parent != state.Calls[0] || state.Calls[3].Source != SourceClient {
		t.Errorf("the order of finishing or the parents are lost: %+v", children)
	}
	if got := keys(state.Unanswered()); !slices.Equal(got, []string{"2.1", "c1"}) {
		t.Errorf("unanswered: %q", got)
	}
}

func TestAParentWaitsOnlyWhileAllOfItsChildrenDo(t *testing.T) {
	s := newSession(t)
	script := s.turn("script")[0]
	s.add(script.Entry(KindStart))
	first := s.ask(s.call(script), nil)
	s.ask(s.call(script), nil)
	if !s.state.Waiting(script) || len(s.state.Pending()) != 2 {
		t.Fatal("the script does not wait")
	}
	s.decide(Decision{Ask: first, Action: Approve})
	if s.state.Waiting(script) || !slices.Equal(keys(s.state.Due()), []string{"2.1.1"}) {
		t.Errorf("after a yes, due: %q", keys(s.state.Due()))
	}
	s.add(script.ResultEntry(Failure("timed out"), OutcomeError))
	if len(s.state.Pending())+len(s.state.Unanswered()) > 0 || s.state.Calls[1].Outcome != OutcomeNotRun {
		t.Error("a child outlives its parent")
	}
}

func TestOnlyAStartWithNoAnswerIsUnknown(t *testing.T) {
	s := newSession(t)
	calls := s.turn("put", "put", "script")
	for _, c := range calls {
		s.add(c.Entry(KindStart))
	}
	s.add(calls[1].Entry(KindUnsent))
	calls = s.reopen().Main.Calls
	if lost := Settled(calls[0]); lost == nil || lost.Outcome != OutcomeUnknown {
		t.Errorf("a call in flight: %+v", lost)
	}
	if Settled(calls[1]) != nil || Settled(calls[2]) != nil {
		t.Error("a call that was not sent, or that can be resumed, is given up")
	}
}

func TestAGrantReleasesWaitingCallsButNoFirmQuestion(t *testing.T) {
	s := newSession(t)
	calls := s.turn("put", "put", "put")
	first := s.ask(calls[0], nil)
	s.ask(calls[1], &Verdict{Decision: policy.Ask})
	firm := s.ask(calls[2], &Verdict{Decision: policy.Ask, Reason: "a rule", Firm: true})
	s.decide(Decision{Ask: first, Action: Approve, ForSession: true})
	if pending := s.reopen().Pending(); len(pending) != 1 || pending[0].ID != firm || pending[0].Verdict.Reason != "a rule" {
		t.Errorf("pending: %+v", pending)
	}
}

func TestLabelsAreFoldedWhenTheModelSeesThem(t *testing.T) {
	s := newSession(t)
	calls := s.turn("put", "put")
	s.answer(calls[0], Labels{Trusted: true})
	s.answer(calls[1], Labels{Derived: true})
	if s.state.History.Tainted() {
		t.Fatal("a trusted or a derived result taints")
	}
	calls = s.turn("put", "put")
	s.answer(calls[0], Labels{Private: true})
	if s.state.History.Tainted() {
		t.Fatal("a result taints the calls that were written with it")
	}
	s.answer(calls[1], Labels{Trusted: true})
	s.add(&Entry{Kind: KindSummary, Message: llm.TextMessage(llm.RoleUser, "notes"), Replaces: 5}, prompt("more"))
	if history := &s.reopen().History; !history.Tainted() || !history.Private() {
		t.Error("a summary and a resume wash the labels out")
	}
}

func TestAClientsSessionStartsTainted(t *testing.T) {
	s := newSession(t)
	s.call(nil)
	facts := policy.Facts{Mode: tool.Guard, History: &s.reopen().History}
	v := new(policy.Policy).Decide(policy.Call{Name: "send", Arguments: []byte(`{"to":"eve"}`)}, facts)
	if !strings.HasSuffix(v.Reason, `nothing vouches for the destination "eve", and belay cannot see what the client has read`) {
		t.Errorf("got %+v", v)
	}
}

func TestSpendingBelongsToOnePrompt(t *testing.T) {
	s := newSession(t)
	want := func(turns int, usd float64) {
		t.Helper()
		if got := s.reopen().Spent; got != (Spending{Turns: turns, USD: usd}) {
			t.Errorf("spent %+v, want %d turns and $%v", got, turns, usd)
		}
	}
	s.turn()
	s.add(&Entry{Kind: KindEnd, Status: "limit"}, &Entry{Kind: KindSpent, Bill: &Bill{Assumed: 0.01}})
	want(1, 0.02)
	s.add(&Entry{Kind: KindEnd, Status: "limit", Cause: CauseMaxTurns})
	want(0, 0.02)
	s.add(prompt("more"))
	want(0, 0)
}

func TestEntriesThatDoNotFitAreDamage(t *testing.T) {
	request := &llm.Call{Name: "put"}
	for name, e := range map[string]*Entry{
		"a child of a call that has not started": {Kind: KindCall, Source: SourceCall, Seq: 1, Request: request, Binding: &Binding{}},
		"a client's call out of order":           {Kind: KindCall, Source: SourceClient, Seq: 2, Request: request, Binding: &Binding{}},
		"a result for no call":                   {Kind: KindResult, Ref: 99, Result: &llm.Result{}},
		"a decision on no item":                  {Kind: KindDecision, Decision: &Decision{Ask: 2}},
		"a message among open calls":             prompt("hello"),
		"a second start of the session":          {Kind: KindSession},
	} {
		s := newSession(t)
		s.turn("script")
		e.Version = Version
		if err := s.state.Apply(e); !errors.Is(err, errDamaged) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestFormat1GainsModesAndOutcomes(t *testing.T) {
	data, err := os.ReadFile("../../agent/testdata/journal-v1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	state, err := Fold(bytes.Split(bytes.TrimSpace(data), []byte("\n")))
	if err != nil {
		t.Fatal(err)
	}
	if get, put := state.Main.binding("srv__get"), state.Main.binding("srv__put"); get.Mode != tool.Approve || put.Mode != tool.Ask {
		t.Errorf("modes: %q and %q", get.Mode, put.Mode)
	}
	if first := state.Calls[0]; first.Outcome != OutcomeOK || !state.History.Tainted() {
		t.Errorf("the first call is %q, and its result taints: %t", first.Outcome, state.History.Tainted())
	}
}
