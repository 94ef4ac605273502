package operation

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/belay-go/belay/mcphub/internal/clock"
	"github.com/belay-go/belay/mcphub/internal/session"
	"github.com/belay-go/belay/tool"
)

var (
	errTaskFailed    = errors.New("its task failed")
	errTaskCancelled = errors.New("it cancelled the task")
)

// pollInterval covers the tasks of revision 2025-11-25 and those of the later extension.
func pollInterval(task gjson.Result) time.Duration {
	ms := cmp.Or(task.Get("pollIntervalMs").Float(), task.Get("pollInterval").Float(), 500)
	return time.Duration(min(max(ms, 10), 60_000)) * time.Millisecond
}

// awaitTask polls a task to its result, or to a pause, within one call timeout.
func (op *Operation) awaitTask(ctx context.Context, wait time.Duration) (json.RawMessage, error) {
	ctx, endGrace := clock.WithGrace(ctx, CancelGrace)
	defer endGrace()
	ctx, timer := clock.Start(ctx, clock.Limits{Name: "call", Total: op.Server.CallTimeout})
	defer timer.Stop()

	raw, err := op.poll(ctx, wait)
	_, paused := errors.AsType[*tool.Pause](err)
	if err == nil || paused || errors.Is(err, errTaskFailed) {
		return raw, err
	}
	abandoned := !errors.Is(err, errTaskCancelled) && !errors.Is(err, session.ErrNeedsLogin) // after a sign-in, polling goes on
	if abandoned {
		op.Server.Tell(&session.Request{Method: session.CancelTask, Params: map[string]any{"taskId": op.State.Task}})
	}
	return nil, UnknownOutcome(err)
}

func (op *Operation) poll(ctx context.Context, wait time.Duration) (json.RawMessage, error) {
	reported := ""
	for {
		if err := op.deliverAnswers(ctx); err != nil {
			return nil, err
		}
		if err := clock.Sleep(ctx, wait); err != nil {
			return nil, err
		}
		raw, err := op.taskRequest(ctx, session.GetTask, nil)
		if err != nil {
			return nil, err
		}
		task := gjson.ParseBytes(raw)
		wait = pollInterval(task)
		message := task.Get("statusMessage").String()

		switch status := task.Get("status").Str; {
		case status == "working":
			if op.Progress != nil && message != reported {
				reported = message
				op.Progress(tool.Progress{Message: op.Server.Mask.Mask(message)})
			}
		case status == "cancelled":
			return nil, errTaskCancelled
		case op.State.OldTask:
			return op.oldTaskResult(ctx, status)
		case status == "completed" && task.Get("result").Exists():
			return json.RawMessage(task.Get("result").Raw), nil
		case status == "completed":
			return nil, errors.New("its task has no result")
		case status == "failed":
			failure := task.Get("error")
			cause := &tool.RPCError{Code: failure.Get("code").Int(), Message: cmp.Or(failure.Get("message").String(), failure.Str, message)}
			return nil, fmt.Errorf("%w: %w", errTaskFailed, cause)
		case status == "input_required":
			op.State.Requests, err = inputRequests(task.Get("inputRequests"))
			if err != nil {
				return nil, err
			}
			for _, key := range op.State.Delivered { // a poll can lag behind an answer
				delete(op.State.Requests, key)
			}
		default:
			return nil, fmt.Errorf("its task has the unknown status %q", status)
		}
	}
}

// oldTaskResult waits for a 2025-11-25 task to end. Any request for input comes meanwhile.
func (op *Operation) oldTaskResult(ctx context.Context, status string) (json.RawMessage, error) {
	raw, err := op.taskRequest(ctx, session.TaskResult, nil)
	if status == "failed" && session.Answered(err) {
		return nil, fmt.Errorf("%w: %w", errTaskFailed, err)
	}
	return raw, err
}

func (op *Operation) deliverAnswers(ctx context.Context) error {
	state := op.State
	if err := op.answerOrPause(ctx); err != nil || len(state.Answers) == 0 {
		return err
	}
	if _, err := op.taskRequest(ctx, session.UpdateTask, state.params()); err != nil {
		return err
	}
	state.Delivered = slices.AppendSeq(state.Delivered, maps.Keys(state.Answers))
	state.Requests = nil
	state.Answers = nil
	return nil
}

// taskRequest makes a request about the task. None of those does harm when it is
// repeated, so a short outage does not cost the task's result.
func (op *Operation) taskRequest(ctx context.Context, method string, more map[string]any) (json.RawMessage, error) {
	const retries = 5
	params := map[string]any{"taskId": op.State.Task}
	maps.Copy(params, more)
	waits := clock.NewBackoff(250*time.Millisecond, 4*time.Second)
	for n := 0; ; n++ {
		raw, err := op.Server.Send(ctx, method, params)
		transient := errors.Is(err, session.ErrNotSent) || errors.Is(err, session.ErrUnanswered)
		if !transient || n == retries || errors.Is(err, session.ErrNeedsLogin) || op.Server.Life.Err() != nil {
			return raw, err
		}
		if err := clock.Sleep(ctx, waits.NextBackOff()); err != nil {
			return nil, err
		}
	}
}
