package agent

import (
	"context"
	"errors"
	"time"

	"github.com/belay-go/belay/agent/internal/message"
	"github.com/belay-go/belay/internal/journal"
	"github.com/belay-go/belay/internal/ledger"
	"github.com/belay-go/belay/internal/stored"
	"github.com/belay-go/belay/secret"
)

// A lease is a session that this process alone may write to. It is a [ledger.Store].
type lease struct {
	id      string
	journal Journal
	status  func(*journal.State) Status // to list the session with
	ledger  *ledger.Ledger
	client  bool // as in [Session]
}

// openLease takes the session's lease. A session that does not exist starts empty.
// What people said is read through masker, which may be nil.
func openLease(ctx context.Context, store Store, id, owner string, masker *secret.Masker, status func(*journal.State) Status) (*lease, error) {
	j, err := store.Open(ctx, id)
	if errors.Is(err, ErrBusy) {
		err = hideIfForeign(ctx, store, id, owner)
	}
	if err != nil {
		return nil, stored.InSession(id, err)
	}
	state, err := readState(ctx, store, id, masker)
	switch {
	case errors.Is(err, ErrNotFound):
		state = journal.NewState()
	case err != nil:
		return nil, errors.Join(err, j.Close())
	case state.Owner != owner:
		return nil, errors.Join(stored.InSession(id, ErrNotFound), j.Close())
	}
	l := &lease{id: id, journal: j, status: status, client: state.Client}
	l.ledger = ledger.New(id, l, state)
	return l, nil
}

// hideIfForeign returns the error for a busy session. To anybody but its owner, it does not exist.
func hideIfForeign(ctx context.Context, store Store, id, owner string) error {
	foreign, err := ownedByAnother(ctx, store, id, owner)
	switch {
	case err != nil:
		return err
	case foreign:
		return ErrNotFound
	}
	return ErrBusy
}

// release gives up the lease. What was appended is durable, and a lease runs out by itself.
func (l *lease) release() { _ = l.journal.Close() }

func (l *lease) Append(ctx context.Context, state *journal.State, entries [][]byte) error {
	return l.journal.Append(ctx, infoOf(l.id, state, l.status(state)), entries...)
}

func (l *lease) PutBlob(ctx context.Context, key string, data []byte) error {
	return l.journal.PutBlob(ctx, key, data)
}

func (l *lease) Blob(ctx context.Context, key string) ([]byte, error) {
	return l.journal.Blob(ctx, key)
}

// watch returns a context that ends if the lease is lost.
func (l *lease) watch(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	if lost := l.journal.Lost(); lost != nil {
		go func() {
			select {
			case <-lost:
				cancel(stored.InSession(l.id, ErrLeaseLost))
			case <-ctx.Done():
			}
		}()
	}
	return ctx, cancel
}

func readState(ctx context.Context, store Store, id string, masker *secret.Masker) (*journal.State, error) {
	entries, err := store.Read(ctx, id)
	if err != nil {
		return nil, stored.InSession(id, err)
	}
	state, err := journal.FoldEdited(entries, func(e *journal.Entry) { message.MaskInput(masker, e) })
	if err != nil {
		return nil, stored.InSession(id, err)
	}
	return state, nil
}

func infoOf(id string, s *journal.State, status Status) SessionInfo {
	return SessionInfo{
		ID:      id,
		Owner:   s.Owner,
		Status:  status,
		Title:   s.Title(),
		Model:   s.Model,
		Cost:    s.Cost,
		Entries: s.Len,
		Created: time.UnixMilli(s.Created).UTC(),
		Updated: time.UnixMilli(s.Updated).UTC(),
	}
}

// runStatus returns the status of a session that a run is writing to.
func runStatus(s *journal.State) Status {
	if s.End != nil {
		return Status(s.End.Status)
	}
	return StatusRunning
}

// idleStatus returns the status of a session that no run is working on.
func idleStatus(s *journal.State) Status {
	switch {
	case s.End != nil:
		return Status(s.End.Status)
	case len(s.Pending()) > 0:
		return StatusPaused
	}
	return StatusReady
}
