package temporal

import (
	"context"
	"errors"
	"testing"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/belay-go/belay/agent"
)

type unreachable struct{ client.Client }

func (unreachable) SignalWithStartWorkflow(context.Context, string, string, any, client.StartWorkflowOptions, any, ...any) (client.WorkflowRun, error) {
	return nil, errors.New("connection refused")
}

func TestInputOutlastsTemporalsAbsence(t *testing.T) {
	store := agent.NewMemoryStore()
	c, err := NewClient(ClientConfig{Temporal: unreachable{}, Store: store})
	must(t, err)
	id, err := c.Send(t.Context(), agent.Prompt("go"))
	if !errors.Is(err, ErrNotStarted) {
		t.Errorf("got %v", err)
	}
	if session, err := agent.Load(t.Context(), store, id); err != nil || session.Status != agent.StatusReady {
		t.Errorf("the store has %+v, %v", session, err)
	}
}

func TestSendWaitsForARunningSession(t *testing.T) {
	store := agent.NewMemoryStore()
	c, err := NewClient(ClientConfig{Temporal: unreachable{}, Store: store})
	must(t, err)
	running, err := store.Open(t.Context(), "s")
	must(t, err)
	in := agent.Input{Session: "s", Prompt: "go"}
	brief, cancel := context.WithTimeout(t.Context(), firstPoll)
	defer cancel()
	if _, err := c.Send(brief, in); !errors.Is(err, agent.ErrBusy) || !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	time.AfterFunc(2*firstPoll, func() { _ = running.Close() })
	if _, err := c.Send(t.Context(), in); !errors.Is(err, ErrNotStarted) {
		t.Errorf("got %v, so the input was not stored", err)
	}
}
