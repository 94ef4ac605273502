package temporal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/belay-go/belay/agent"
)

var errCancelled = errors.New("the workflow was cancelled")

type runner struct{ WorkerConfig }

// activity advances a session. Its errors have fixed texts, since any other may quote content.
func (r *runner) activity(ctx context.Context, s step) (outcome, error) {
	runCtx, interrupt := context.WithCancelCause(context.WithoutCancel(ctx))
	h := &handover{interrupt: interrupt}
	over := make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() { r.watch(ctx, h, over) })
	out, err := r.advance(runCtx, s, h)
	close(over)
	watching.Wait()
	interrupt(nil)

	switch cause := context.Cause(runCtx); {
	case err == nil:
		return out, nil
	case errors.Is(cause, errCancelled):
		return out, temporal.NewCanceledError()
	case errors.Is(cause, errHandover):
		return out, retrySoon("Handover", errHandover)
	case errors.Is(err, agent.ErrBusy):
		return out, retrySoon("Busy", agent.ErrBusy)
	case errors.Is(err, errNoSession):
		return out, temporal.NewNonRetryableApplicationError(errNoSession.Error(), "NotFound", nil)
	}
	r.Logger.Error("cannot advance the session; it will be tried again", "session", s.Session, "error", err)
	return out, temporal.NewApplicationError("cannot advance the session; the worker's log has the cause", "Worker")
}

func retrySoon(kind string, why error) error {
	return temporal.NewApplicationErrorWithOptions(why.Error(), kind, temporal.ApplicationErrorOptions{
		NextRetryDelay: 500 * time.Millisecond,
		Category:       temporal.ApplicationErrorCategoryBenign,
	})
}

// watch sends heartbeats, and ends the run when it should not go on here. Only
// a cancelled workflow cuts calls short at once: losing touch with Temporal does not.
func (r *runner) watch(ctx context.Context, h *handover, over <-chan struct{}) {
	beat := time.NewTicker(heartbeatEvery)
	defer beat.Stop()
	stopping, dropped := activity.GetWorkerStopChannel(ctx), ctx.Done()
	var tooLate <-chan time.Time
	for {
		select {
		case <-over:
			return
		case <-beat.C:
			activity.RecordHeartbeat(context.WithoutCancel(ctx))
		case <-stopping:
			stopping, tooLate = nil, time.After(r.StopTimeout)
			h.begin()
		case <-dropped:
			if dropped = nil; temporal.IsCanceledError(context.Cause(ctx)) {
				h.interrupt(errCancelled)
			}
			h.begin()
		case <-tooLate:
			h.interrupt(errHandover)
		}
	}
}

var errNoSession = errors.New("the session is not in the worker's store")

// advance runs the session until it comes to rest. An error means that it has
// not. A failure that the journal records is an outcome, so that Temporal does
// not repeat a request that the provider layer has given up on.
func (r *runner) advance(ctx context.Context, s step, h *handover) (_ outcome, err error) {
	defer func() {
		if v := recover(); v != nil {
			err = fmt.Errorf("panic: %v\n%s", v, debug.Stack())
		}
	}()
	session, err := agent.Load(ctx, r.Store, s.Session)
	if errors.Is(err, agent.ErrNotFound) {
		return outcome{}, errNoSession
	} else if err != nil {
		return outcome{}, err
	}
	if ended(session.Status) && session.Entries > s.Input {
		return outcomeOf(session), nil // an earlier attempt took up this input
	}

	setup, err := r.Setup(ctx, session)
	if err != nil {
		return outcome{}, fmt.Errorf("set up: %w", err)
	}
	if setup.Release != nil {
		defer setup.Release()
	}
	cfg := setup.Agent
	cfg.Store, cfg.Middleware = r.Store, h.around(cfg.Middleware)
	a, err := agent.New(cfg)
	if err != nil {
		return outcome{}, fmt.Errorf("set up: %w", err)
	}
	in := continuation(session)
	in.Decisions = rejections(session, s.Overdue)
	_, runErr := a.Run(ctx, in)

	if session, err = agent.Load(context.WithoutCancel(ctx), r.Store, s.Session); err != nil {
		return outcome{}, errors.Join(runErr, err)
	}
	switch recorded := runErr == nil || session.Error == runErr.Error(); {
	case recorded && (ended(session.Status) || session.Status == agent.StatusPaused):
		return outcomeOf(session), nil
	case runErr != nil:
		return outcome{}, runErr
	}
	return outcome{}, agent.ErrBusy // new input has come already
}

func ended(s agent.Status) bool {
	return s == agent.StatusDone || s == agent.StatusFailed || s == agent.StatusLimit
}

func rejections(session *agent.Session, overdue []string) []agent.Decision {
	var decisions []agent.Decision
	for _, item := range session.Pending {
		if slices.Contains(overdue, item.ID) {
			decisions = append(decisions, agent.Decision{ID: item.ID, Action: agent.Reject, Text: "Nobody decided in time.", By: "deadline"})
		}
	}
	return decisions
}

func outcomeOf(session *agent.Session) outcome {
	out := outcome{Status: session.Status}
	for _, item := range session.Pending {
		out.Pending = append(out.Pending, item.ID)
	}
	_ = json.Unmarshal(session.Notes[decideWithinNote], &out.DecideWithin) // without the note, there is no deadline
	return out
}
