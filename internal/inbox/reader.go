package inbox

import (
	"context"
	"errors"
	"slices"

	"github.com/belay-go/belay/internal/journal"
	"github.com/belay-go/belay/internal/ledger"
)

// ErrStopped is the error of a run that somebody has asked to stop.
var ErrStopped = errors.New("the run was stopped")

// A Reader is a run's end of an inbox. It is safe for concurrent use.
type Reader struct {
	box    Box
	ledger *ledger.Ledger

	stopped context.Context // ends when a stop is seen
	stop    context.CancelFunc
}

// Stopped reports whether a stop has been seen. A nil reader sees none.
func (r *Reader) Stopped() bool { return r != nil && r.stopped.Err() != nil }

// Take moves the messages that came before any stop into the journal, as edit
// changes their entries, and returns those.
func (r *Reader) Take(ctx context.Context, edit func(*journal.Entry)) ([]*journal.Entry, error) {
	posts, err := Read(ctx, r.box, r.ledger.ID())
	if err != nil {
		return nil, err
	}
	var taken []*journal.Entry
	for _, p := range posts {
		live := r.live(p)
		if live && p.Message == nil {
			r.stop()
			break
		}
		if live {
			entry := &journal.Entry{Kind: journal.KindQueued, Key: p.ID, Message: p.Message, Schema: p.Schema, Masked: p.Masked, Untrusted: p.Untrusted}
			edit(entry)
			if err := r.ledger.Append(ctx, entry); err != nil {
				return taken, err
			}
			taken = append(taken, entry)
		}
		if err := r.box.RemovePost(ctx, r.ledger.ID(), p.key()); err != nil {
			return taken, err
		}
	}
	return taken, nil
}

// Peek looks for a stop, and takes nothing.
func (r *Reader) Peek(ctx context.Context) error {
	posts, err := Read(ctx, r.box, r.ledger.ID())
	if slices.ContainsFunc(posts, func(p *Post) bool { return p.Message == nil && r.live(p) }) {
		r.stop()
	}
	return err
}

// RemoveStop removes the stop that has been obeyed.
func (r *Reader) RemoveStop(ctx context.Context) error {
	posts, err := Read(ctx, r.box, r.ledger.ID())
	at := slices.IndexFunc(posts, func(p *Post) bool { return p.Message == nil })
	if at < 0 {
		return err
	}
	return r.box.RemovePost(ctx, r.ledger.ID(), posts[at].key())
}

func (r *Reader) live(p *Post) (live bool) {
	r.ledger.Read(func(s *journal.State) { live = p.Live(s) })
	return live
}

// UntilStop returns a context that a stop ends, with [ErrStopped] as its cause.
func (r *Reader) UntilStop(ctx context.Context) (context.Context, context.CancelFunc) {
	if r == nil {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	unwatch := context.AfterFunc(r.stopped, func() { cancel(ErrStopped) })
	return ctx, func() {
		unwatch()
		cancel(nil)
	}
}

// RefuseDue answers every call that waits for no person, so that no later run
// starts what the user has stopped.
func (r *Reader) RefuseDue(ctx context.Context) error {
	var calls []*journal.Call
	r.ledger.Read(func(s *journal.State) { calls = s.Unanswered() })
	for _, c := range calls {
		err := r.ledger.Update(ctx, func(s *journal.State) ([]*journal.Entry, error) {
			if c.Result != nil || s.Waiting(c) {
				return nil, nil
			}
			if settled := journal.Settled(c); settled != nil {
				return []*journal.Entry{settled}, nil
			}
			return []*journal.Entry{journal.Refuse(c, "the user stopped the run")}, nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
