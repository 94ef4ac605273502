package gate

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/belay-go/belay/internal/journal"
	"github.com/belay-go/belay/internal/stored"
	"github.com/belay-go/belay/policy"
	"github.com/belay-go/belay/tool"
)

// keptBytes is how much of a client's result the journal keeps.
const keptBytes = 1000

// A Reply is what a client is told of its call.
type Reply struct {
	Result *tool.Result
	Cause  error // the error that a failed Result stands for, if the tool returned one
}

// Arguments returns the arguments that the tool would get.
func (a Admitted) Arguments() json.RawMessage {
	if a.Repaired != nil {
		return a.Repaired
	}
	return a.Call.Arguments
}

// WouldAsk reports whether a call, if it were made now, would wait for a person.
func (g *Gate) WouldAsk(admitted Admitted) bool {
	if admitted.Tool == nil || admitted.Masked || admitted.Call.Malformed {
		return false
	}
	call := &journal.Call{Thread: new(journal.Thread), Binding: admitted.Tool.Binding}
	a := &Attempt{gate: g, call: call, tool: admitted.Tool}
	return a.decide(admitted.Arguments()).Decision == policy.Ask
}

// Add makes the next call of a client. Give it to [Gate.Do].
func (g *Gate) Add(admitted Admitted) (*journal.Call, error) { return g.add(nil, admitted) }

// Do takes a call that no turn made as far as it can go. The error is
// [ErrWaiting] if a person must decide first.
func (g *Gate) Do(ctx context.Context, c *journal.Call, offer *Offer) (Reply, error) {
	var attempt *Attempt
	var err error
	if c.Result == nil {
		attempt, err = g.Check(ctx, c, offer)
	}
	if attempt != nil {
		err = g.Run(ctx, attempt)
	}
	switch {
	case err != nil:
		return Reply{}, err
	case c.Result == nil:
		return Reply{}, ErrWaiting
	case attempt != nil && attempt.reply.Result != nil:
		return attempt.reply, nil
	}
	return Reply{Result: &tool.Result{Content: c.Result.Content, Structured: c.Structured, IsError: c.Result.IsError}}, nil
}

// replyToClient holds the tool's result to the cap, and cuts down its entry.
func (a *Attempt) replyToClient(ctx context.Context, entry *journal.Entry) error {
	res := a.reply.Result
	if res == nil {
		return nil // the gate refused the call
	}
	// A trusted result vouches for what stands in it.
	if !entry.Labels.Trusted {
		entry.Result.Content = []tool.Content{{Text: abridge(res)}}
		entry.Structured = nil
	}

	note := a.editNote()
	if note != "" {
		res = &tool.Result{Content: slices.Concat([]tool.Content{{Text: note}}, res.Content), Structured: res.Structured, IsError: res.IsError}
		a.reply.Result = res
	}
	if a.offer.Cap == nil {
		return nil
	}
	whole := render(res, "")
	capped, err := a.limit(ctx, whole)
	if err == nil && !slices.Equal(capped, whole) {
		a.reply.Result = &tool.Result{Content: capped, IsError: res.IsError}
	}
	return err
}

// canLose reports whether a power cut may take a client's result with it. The
// call's start is on the disk, so it would be listed with an unknown outcome, and
// nothing else would change, unless a person has a part in it or it restricts later calls.
func (a *Attempt) canLose(result *journal.Entry) bool {
	return a.progress.sent && !a.worthKeeping() && !a.call.Binding.Resumable && !result.Labels.Private
}

func abridge(res *tool.Result) string {
	text := res.Text()
	if len(text) <= keptBytes {
		return text
	}
	// The concatenation makes a copy, so the state does not keep the whole text alive.
	return stored.FirstBytes(text, keptBytes) + "…"
}
