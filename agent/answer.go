package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/belay-go/belay/agent/internal/answer"
	"github.com/belay-go/belay/internal/schema"
	"github.com/belay-go/belay/internal/stored"
)

// maxRepairs bounds how often one run asks again for an answer that fits the schema.
const maxRepairs = 2

// Answer runs the session for an answer of type T, whose schema is derived as
// in [tool.Func] unless the input has one. An answer that does not fit the schema,
// or does not decode, goes back for repair. A pause is [ErrPaused] here; call
// Answer again with the decisions.
func Answer[T any](ctx context.Context, a *Agent, in Input) (T, *Result, error) {
	var zero T
	fail := func(res *Result, err error) (T, *Result, error) {
		res.Status = StatusFailed
		res.Err = err
		return zero, res, err
	}
	if in.Schema == nil && in.hasMessage() {
		derived, err := schema.For[T]()
		if err != nil {
			return fail(a.newResult(in.Session), invalid("answer type: %w", err))
		}
		in.Schema = derived
	}
	decode := func(data []byte) error { return json.Unmarshal(data, new(T)) }
	res, err := a.start(ctx, in, &runOptions{decode: decode})
	switch {
	case err != nil:
		return zero, res, err
	case res.Status == StatusPaused:
		return zero, res, ErrPaused
	}

	// This fails only if the prompt had no schema, or middleware replaced the result.
	var value T
	if err := json.Unmarshal(res.Data, &value); err != nil {
		return fail(res, fmt.Errorf("%w: %w", ErrInvalidAnswer, err))
	}
	return value, res, nil
}

// checkAnswer reports whether the latest turn will do, and otherwise asks for a better one.
func (l *loop) checkAnswer(ctx context.Context) (bool, error) {
	t := l.thread
	if t.Provisional {
		same, err := l.turns.ConfirmTools(ctx)
		if err != nil {
			return false, err
		}
		if !same {
			l.warn("a server's tools have changed since they were stored, so the model was asked again")
			return false, l.turns.FollowUp(ctx, "Your tools have changed since you answered. Use them if they help, and then give your whole answer again.", false)
		}
	}
	if t.Schema != nil {
		return l.checkTypedAnswer(ctx)
	}
	if strings.TrimSpace(t.Answer()) == "" {
		l.warn("the model's answer is empty")
	}
	return l.validate(ctx, "Give your whole answer again.")
}

// validate puts the main agent's answer to [Input.Validate].
func (l *loop) validate(ctx context.Context, ask string) (bool, error) {
	if l.run.validate == nil || l.thread.ID != 0 {
		return true, nil
	}
	text, _ := answer.Of(l.thread)
	misfit := l.run.validate(ctx, text)
	if misfit == nil {
		return true, nil
	}
	if err := ctx.Err(); err != nil {
		return false, err
	}
	return false, l.askForRepair(ctx, l.run.masker.Error(misfit), ask, false) // it may need its tools
}

func (l *loop) checkTypedAnswer(ctx context.Context) (bool, error) {
	t := l.thread
	validator, err := schema.Compile(t.Schema)
	if err != nil {
		return false, fmt.Errorf("output schema: %w", err)
	}
	misfit := answer.Check(t, validator, l.run.opts.decode)
	ask := "Reply with only a JSON value that fits this schema:\n" + string(t.Schema)
	if misfit == nil {
		return l.validate(ctx, ask)
	}
	if !l.turns.SendsSchema() {
		return false, l.turns.FollowUp(ctx, "Now give your final answer. "+ask, true)
	}
	return false, l.askForRepair(ctx, misfit, ask, true)
}

func (l *loop) askForRepair(ctx context.Context, misfit error, ask string, final bool) error {
	const maxCause = 2000
	cause := stored.FirstChars(misfit.Error(), maxCause)
	l.repairs++
	if l.repairs > maxRepairs {
		return fmt.Errorf("%w, after %d repairs: %s", ErrInvalidAnswer, maxRepairs, cause)
	}
	return l.turns.FollowUp(ctx, "That answer is invalid: "+stored.Text(cause)+"\n"+ask, final)
}
