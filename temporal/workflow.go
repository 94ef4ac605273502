// Package temporal runs sessions on many machines, with one Temporal workflow
// for each session and one store that all workers and clients share.
//
// Only session ids, journal positions, statuses and deadlines pass through
// Temporal. Prompts, results, decisions and error texts stay in the store, whose
// journal also keeps a repeated activity from repeating a call.
package temporal

import (
	"maps"
	"slices"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/belay-go/belay/agent"
)

// These names, and the JSON of the types below, are in running workflows' histories.
const (
	workflowName = "belay.session"
	activityName = "belay.advance"
	signalName   = "belay.signal"
)

const (
	defaultTaskQueue = "belay"
	heartbeatEvery   = 2 * time.Second
	heartbeatTimeout = 15 * time.Second // longer than a lease, so a dead worker's is free by then
	roundsPerHistory = 100
)

func workflowID(session string) string { return "belay/" + session }

// progress is a workflow's whole state.
type progress struct {
	Session   string               `json:"session"`
	Input     int                  `json:"input,omitempty"`     // the position of the latest input
	Taken     int                  `json:"taken,omitempty"`     // that of the latest input that a step has taken up
	Deadlines map[string]time.Time `json:"deadlines,omitempty"` // by pending item

	cancelling bool // a cancellation has come, or is announced
	revived    bool // and input was sent after it
}

// A notice is a signal that tells of new input, or of a cancellation to come. Both share a channel,
// since a workflow cannot otherwise tell which of the two was first.
type notice struct {
	Input      int  `json:"input,omitempty"`     // the journal's length after it
	Recovered  bool `json:"recovered,omitempty"` // it may be older than a cancellation
	Cancelling bool `json:"cancelling,omitempty"`
}

// A step asks for a session to be run as far as it goes.
type step struct {
	Session string   `json:"session"`
	Input   int      `json:"input"`
	Overdue []string `json:"overdue,omitempty"` // items to reject first
}

// An outcome says where a session came to rest.
type outcome struct {
	Status       agent.Status  `json:"status"`
	Pending      []string      `json:"pending,omitempty"`
	DecideWithin time.Duration `json:"decideWithin,omitempty"`
}

// sessionWorkflow advances a session whenever it has new input, until a run
// ends in anything but a pause. A later message starts the workflow again.
func sessionWorkflow(ctx workflow.Context, p progress) (agent.Status, error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: 30 * 24 * time.Hour, // the agent has its own limits
		HeartbeatTimeout:    heartbeatTimeout,
		WaitForCancellation: true,
		RetryPolicy:         &temporal.RetryPolicy{InitialInterval: 250 * time.Millisecond, MaximumInterval: 30 * time.Second},
	})
	wake := workflow.GetSignalChannel(ctx, signalName)
	workflow.Go(ctx, func(ctx workflow.Context) { // Temporal's own tools cancel unannounced
		ctx.Done().Receive(ctx, nil)
		p.takeSignals(wake)
		p.cancelling = true
	})
	status, err := p.advance(ctx, wake)
	if ctx.Err() == nil {
		return status, err
	}
	if p.takeSignals(wake); p.revived {
		return "", workflow.NewContinueAsNewError(ctx, workflowName, progress{Session: p.Session, Input: p.Input})
	}
	if err != nil {
		return "", ctx.Err() // whatever became of the activity
	}
	return status, nil
}

func (p *progress) advance(ctx workflow.Context, wake workflow.ReceiveChannel) (agent.Status, error) {
	p.takeSignals(wake)
	for range roundsPerHistory {
		if err := p.awaitInput(ctx, wake); err != nil {
			return "", err
		}
		if ctx.Err() != nil {
			return "", ctx.Err()
		}
		p.revived = false
		var out outcome
		next := step{Session: p.Session, Input: p.Input, Overdue: p.overdue(workflow.Now(ctx))}
		if err := workflow.ExecuteActivity(ctx, activityName, next).Get(ctx, &out); err != nil {
			return "", err
		}
		p.Taken = next.Input
		p.setDeadlines(out, workflow.Now(ctx))
		p.takeSignals(wake)
		if out.Status != agent.StatusPaused && p.Input == p.Taken {
			return out.Status, nil
		}
		if workflow.GetInfo(ctx).GetContinueAsNewSuggested() {
			break
		}
	}
	return "", workflow.NewContinueAsNewError(ctx, workflowName, *p)
}

func (p *progress) takeSignals(wake workflow.ReceiveChannel) {
	for s := (notice{}); wake.ReceiveAsync(&s); s = (notice{}) {
		p.Input = max(p.Input, s.Input)
		if s.Cancelling {
			p.cancelling, p.revived = true, false
		} else if p.cancelling && !s.Recovered {
			p.revived = true
		}
	}
}

// awaitInput returns once there is new input, or an item is overdue.
func (p *progress) awaitInput(ctx workflow.Context, wake workflow.ReceiveChannel) error {
	ctx, stopTimer := workflow.WithCancel(ctx)
	defer stopTimer()
	due := false
	if len(p.Deadlines) > 0 {
		first := slices.MinFunc(slices.Collect(maps.Values(p.Deadlines)), time.Time.Compare)
		workflow.Go(ctx, func(ctx workflow.Context) {
			due = workflow.Sleep(ctx, max(first.Sub(workflow.Now(ctx)), 0)) == nil
		})
	}
	for !due && p.Input == p.Taken {
		if err := workflow.Await(ctx, func() bool { return due || wake.Len() > 0 }); err != nil {
			return err
		}
		p.takeSignals(wake)
	}
	return nil
}

// setDeadlines starts the clock of each item that is new, and forgets those that are settled.
func (p *progress) setDeadlines(out outcome, now time.Time) {
	earlier := p.Deadlines
	p.Deadlines = map[string]time.Time{}
	if out.Status != agent.StatusPaused || out.DecideWithin <= 0 {
		return
	}
	for _, id := range out.Pending {
		deadline, known := earlier[id]
		if !known {
			deadline = now.Add(out.DecideWithin)
		}
		p.Deadlines[id] = deadline
	}
}

func (p *progress) overdue(now time.Time) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.Deadlines)), func(id string) bool { return p.Deadlines[id].After(now) })
}
