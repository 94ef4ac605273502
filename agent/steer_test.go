package agent_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belay-go/belay/agent"
	at "github.com/belay-go/belay/agenttest"
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/tool"
)

// replica returns an agent that shares only the store with the one under test.
func replica(t *testing.T, a *agent.Agent) *agent.Agent {
	return mustNew(t, agent.Config{Model: at.NewModel(), Store: a.Store()})
}

func steer(t *testing.T, a *agent.Agent, id, text string) {
	t.Helper()
	if err := a.Steer(t.Context(), agent.Input{Session: "s", MessageID: id, Prompt: text}); err != nil {
		t.Error(err)
	}
}

func stop(t *testing.T, a *agent.Agent) {
	t.Helper()
	if err := a.Stop(t.Context(), "s", ""); err != nil {
		t.Error(err)
	}
}

// outline returns each message as "role: text".
func outline(messages []*llm.Message) string {
	var lines []string
	for _, m := range messages {
		if m.Synthetic {
			lines = append(lines, "loop")
		} else {
			lines = append(lines, strings.TrimSpace(fmt.Sprint(m.Role, " ", m.Text())))
		}
	}
	return strings.Join(lines, "|")
}

var ifDue = agent.Input{Session: "s", IfDue: true}

func TestAMessageJoinsTheRunAtItsNextStep(t *testing.T) {
	box := newToolbox(spec("a", tool.Approve))
	var a *agent.Agent
	late := at.Choose(func(*llm.Request) at.Step {
		steer(t, replica(t, a), "2", "and blue")
		return at.Say("Red.")
	})
	a = mustNew(t, agent.Config{Model: at.NewModel(at.Call("srv__a", ""), late, at.Say("Both.")), Tools: sets(box)})
	box.handle = func(context.Context, *tool.Call) (*tool.Result, error) {
		steer(t, replica(t, a), "1", "in red")
		steer(t, replica(t, a), "1", "in red")
		return nil, nil
	}
	res := mustRun(t, a, agent.Input{Session: "s", Prompt: "paint"}, agent.StatusDone)
	const want = "user paint|assistant|tool|user in red|assistant Red.|user and blue|assistant Both."
	if got := outline(res.Messages); got != want {
		t.Errorf("got %s", got)
	}
	steer(t, a, "2", "and blue")
	if got := outline(mustRun(t, a, ifDue, agent.StatusDone).Messages); got != want {
		t.Errorf("after a repeat: %s", got)
	}
}

func TestAMessageDoesNotCancelWhatIsPending(t *testing.T) {
	box := newToolbox(spec("refund", tool.Ask))
	model := at.NewModel(at.Call("srv__refund", ""), at.Say("Not yet."), at.Fail(errors.New("down")), at.Say("Refunded."))
	a := mustNew(t, agent.Config{Model: model, Tools: sets(box)})
	steer(t, a, "", "refund me")
	paused := mustRun(t, a, ifDue, agent.StatusPaused)
	for _, text := range []string{"any news?", "hello?"} {
		steer(t, a, "", text)
		if res := mustRun(t, a, ifDue, agent.StatusPaused); len(res.Pending) != 1 || res.Pending[0].ID != paused.Pending[0].ID {
			t.Fatalf("pending: %+v", res.Pending)
		}
	}
	aside := model.Requests()[1]
	wantPaired(t, aside.Messages)
	if !aside.ForbidCalls || at.LastText(aside) != "any news?" {
		t.Errorf("the aside's request: %+v", aside)
	}

	res := mustRun(t, a, decide(paused, agent.Decision{Action: agent.Approve}), agent.StatusDone)
	wantCalls(t, box, "refund {}")
	wantPaired(t, res.Messages)
	if got := outline(res.Messages); got != "user refund me|assistant|tool|user any news?|assistant Not yet.|user hello?|assistant Refunded." {
		t.Errorf("got %s", got)
	}
}

func TestTheModelGoesOnAfterAnAside(t *testing.T) {
	model := at.NewModel(at.Call("srv__refund", ""), at.Together(at.Say("Not yet."), at.Call("srv__refund", "")), at.Say("Refunded."))
	box := newToolbox(spec("refund", tool.Ask))
	a := mustNew(t, agent.Config{Model: model, Tools: sets(box)})
	mustRun(t, a, agent.Input{Session: "s", Prompt: "refund me"}, agent.StatusPaused)
	steer(t, a, "", "any news?")
	res := mustRun(t, a, decide(mustRun(t, a, ifDue, agent.StatusPaused), agent.Decision{Action: agent.Approve}), agent.StatusDone)
	wantCalls(t, box, "refund {}")
	if got := outline(res.Messages); got != "user refund me|assistant|tool|user any news?|assistant Not yet.|loop|assistant Refunded." {
		t.Errorf("got %s", got)
	}
}

func TestStopRefusesCallsThatHaveNotStarted(t *testing.T) {
	box := newToolbox(spec("a", tool.Approve))
	var a *agent.Agent
	stopping := at.Choose(func(*llm.Request) at.Step {
		stop(t, replica(t, a))
		return at.Call("srv__a", "")
	})
	a = mustNew(t, agent.Config{Model: at.NewModel(task("go"), stopping, at.Say("ok")), Tools: sets(box), Middleware: helpers})
	res := mustRun(t, a, agent.Input{Session: "s", Prompt: "go"}, agent.StatusStopped)
	if !errors.Is(res.Err, agent.ErrStopped) || len(res.Due) > 0 {
		t.Errorf("%+v", res)
	}
	if res, err := a.Run(t.Context(), ifDue); res.Status != agent.StatusStopped || err != nil {
		t.Errorf("a worker made it %s, %v", res.Status, err)
	}

	stop(t, a) // at rest, so the next run is not concerned
	steer(t, a, "", "something else")
	wantPaired(t, mustRun(t, a, ifDue, agent.StatusDone).Messages)
	wantCalls(t, box)
}

func TestStopCutsAModelRequestShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var a *agent.Agent
		a = mustNew(t, agent.Config{Model: at.NewModel(func(ctx context.Context, _ *llm.Request) (*llm.Response, error) {
			stop(t, replica(t, a))
			<-ctx.Done()
			return nil, ctx.Err()
		})})
		if res := mustRun(t, a, agent.Input{Session: "s", Prompt: "Write a long story."}, agent.StatusStopped); res.Cost.USD == 0 {
			t.Error("the request was not billed")
		}
	})
}

func TestStopAndDrainLetACallFinish(t *testing.T) {
	for _, want := range []agent.Status{agent.StatusStopped, agent.StatusInterrupted} {
		box := newToolbox(spec("a", tool.Approve))
		a := mustNew(t, agent.Config{Model: at.NewModel(at.Call("srv__a", ""), at.Say("ok")), Tools: sets(box)})
		drain := make(chan struct{})
		box.handle = func(ctx context.Context, _ *tool.Call) (*tool.Result, error) {
			if want == agent.StatusStopped {
				stop(t, a)
			} else {
				close(drain)
			}
			return tool.Text("paid"), ctx.Err()
		}
		res := mustRun(t, a, agent.Input{Session: "s", Prompt: "go", Drain: drain}, want)
		wantResult(t, results(res.Messages)[0], false, "paid")
		if next, _ := a.Run(t.Context(), ifDue); (next.Status == agent.StatusDone) != (want == agent.StatusInterrupted) {
			t.Errorf("after %s, a worker made it %s", want, next.Status)
		}
	}
}

func TestSteerAndStopAreTheOwnersAlone(t *testing.T) {
	a := mustNew(t, agent.Config{Model: at.NewModel()})
	steer(t, a, "", "mine")
	for _, err := range []error{a.Stop(t.Context(), "s", "eve"), a.Steer(t.Context(), agent.Input{Session: "s", Owner: "eve", Prompt: "hi"})} {
		if !errors.Is(err, agent.ErrNotFound) {
			t.Errorf("got %v", err)
		}
	}
	for range 31 {
		steer(t, a, "", "more")
	}
	if err := a.Steer(t.Context(), agent.Input{Session: "s", Prompt: "too many"}); !errors.Is(err, agent.ErrQueueFull) {
		t.Errorf("got %v", err)
	}
	stop(t, a) // a full inbox has room for that
}

func TestEventsSayWhereTheyBelong(t *testing.T) {
	model := at.NewModel(at.Together(at.Think("Hm so"), at.Say("One moment."), at.Call("srv__a", `{"n":1}`)), at.Say("Done."))
	a := mustNew(t, agent.Config{Model: model, Tools: sets(newToolbox(spec("a", tool.Ask))), Approver: approveAll})
	steer(t, a, "m", "go")
	var got []string
	for ev, err := range a.Stream(t.Context(), ifDue) {
		if err != nil || ev.Seq != len(got)+1 || ev.Time.IsZero() || (ev.Pending != nil) != (ev.Kind == agent.EventPending) {
			t.Fatalf("%+v, %v", ev, err)
		}
		got = append(got, strings.TrimSpace(fmt.Sprint(ev.Kind, " ", ev.MessageID, strings.TrimPrefix(ev.BlockID, ev.MessageID))))
	}
	want := []string{
		"message m", "reasoning turn-1/1", "text turn-1/2", "arguments turn-1/call_1_1", "turnEnd turn-1",
		"pending turn-1", "toolStart turn-1", "toolResult turn-1", "text turn-2/4", "turnEnd turn-2", "done",
	}
	if got = slices.Compact(got); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

// A countingInbox counts the questions that are put to an inbox.
type countingInbox struct {
	agent.Store
	agent.Inbox
	queries atomic.Int32
}

func (c *countingInbox) Posts(ctx context.Context, session string) ([][]byte, error) {
	c.queries.Add(1)
	return c.Inbox.Posts(ctx, session)
}

func (c *countingInbox) Posted(ctx context.Context) ([]string, error) {
	c.queries.Add(1)
	return c.Inbox.Posted(ctx)
}

func TestRunsShareOneLookForStops(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		memory := agent.NewMemoryStore()
		store := &countingInbox{Store: memory, Inbox: memory.(agent.Inbox)}
		model := at.NewModel()
		model.Then = untilCancelled
		a := mustNew(t, agent.Config{Model: model, Store: store})
		const sessions = 50
		var runs sync.WaitGroup
		for i := range sessions {
			runs.Go(func() { mustRun(t, a, agent.Input{Session: fmt.Sprint(i), Prompt: "go"}, agent.StatusStopped) })
		}
		synctest.Wait()
		store.queries.Store(0)
		time.Sleep(10 * time.Second)
		if got := store.queries.Load(); got > 10 {
			t.Errorf("%d idle runs made %d queries in 10 seconds", sessions, got)
		}
		for i := range sessions {
			if err := replica(t, a).Stop(t.Context(), fmt.Sprint(i), ""); err != nil {
				t.Error(err)
			}
		}
		runs.Wait()
	})
}

func untilCancelled(ctx context.Context, _ *llm.Request) (*llm.Response, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestStopRefusesCallsThatWaitForTheirTurn(t *testing.T) {
	box := newToolbox(spec("a", tool.Approve))
	model := at.NewModel(at.Together(at.Call("srv__a", `{"n":1}`), at.Call("srv__a", `{"n":2}`)))
	a := mustNew(t, agent.Config{Model: model, Tools: sets(box), MaxParallelCalls: 1})
	box.handle = func(context.Context, *tool.Call) (*tool.Result, error) {
		stop(t, a)
		return tool.Text("paid"), nil
	}
	res := mustRun(t, a, agent.Input{Session: "s", Prompt: "go"}, agent.StatusStopped)
	wantCalls(t, box, `a {"n":1}`)
	wantResult(t, results(res.Messages)[1], true, "stopped")
}

func TestStopEndsTheWaitForAnApprover(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var a *agent.Agent
		approver := func(ctx context.Context, _ agent.Pending) (agent.Decision, error) {
			stop(t, replica(t, a))
			<-ctx.Done()
			return agent.Decision{}, ctx.Err()
		}
		a = mustNew(t, agent.Config{Model: at.NewModel(at.Call("srv__a", "")), Tools: sets(newToolbox(spec("a", tool.Ask))), Approver: approver})
		mustRun(t, a, agent.Input{Session: "s", Prompt: "go"}, agent.StatusPaused)
	})
}

func TestStopReachesAnAgentInsideATool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inner := mustNew(t, agent.Config{Model: at.NewModel(untilCancelled)})
		box := newToolbox(spec("a", tool.Approve))
		a := mustNew(t, agent.Config{Model: at.NewModel(at.Call("srv__a", "")), Tools: sets(box)})
		box.handle = func(ctx context.Context, _ *tool.Call) (*tool.Result, error) {
			time.AfterFunc(time.Minute, func() { stop(t, a) })
			_, err := inner.Run(ctx, agent.Prompt("go"))
			return nil, err
		}
		res := mustRun(t, a, agent.Input{Session: "s", Prompt: "go"}, agent.StatusStopped)
		wantResult(t, results(res.Messages)[0], true, "stopped")
	})
}
