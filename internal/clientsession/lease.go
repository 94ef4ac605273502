package clientsession

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/internal/archive"
	"github.com/belay-go/belay/internal/journal"
	"github.com/belay-go/belay/internal/ledger"
)

// LeaseWait is a little longer than the lease of a dead process lasts.
const LeaseWait = 15 * time.Second

// A lease is a session's [ledger.Store].
type lease struct {
	cfg     *Config
	id      string
	journal agent.Journal // nil while it is released
	entries int           // that are stored
	written atomic.Int64
}

func (l *lease) Append(ctx context.Context, state *journal.State, entries [][]byte) error {
	if l.journal == nil {
		return ledger.ErrClosed
	}
	info := archive.Info(l.id, state, statusOf(state))
	if err := l.journal.Append(ctx, info, entries...); err != nil {
		return err
	}
	l.entries = state.Len
	for _, entry := range entries {
		l.written.Add(int64(len(entry)))
	}
	return nil
}

func statusOf(state *journal.State) agent.Status {
	switch {
	case len(state.Unanswered()) == 0:
		return agent.StatusDone
	case len(state.Pending()) > 0:
		return agent.StatusPaused
	}
	return agent.StatusRunning
}

// BlobPrefix starts the keys of the session's blobs, so that the same owner's
// later sessions can read them.
func (s *Session) BlobPrefix() string { return s.ID() + ":" }

func (l *lease) PutBlob(ctx context.Context, key string, data []byte) error {
	return l.journal.PutBlob(ctx, key, data)
}

// Blob also finds those of the owner's other sessions.
func (l *lease) Blob(ctx context.Context, key string) ([]byte, error) {
	id, _, prefixed := strings.Cut(key, ":")
	if id == l.id || !prefixed {
		return l.journal.Blob(ctx, key)
	}
	listed, err := l.cfg.Store.List(ctx, agent.Filter{AllOwners: true, ID: id})
	if err != nil {
		return nil, err
	}
	if len(listed) == 0 || listed[0].ID != id || listed[0].Owner != l.cfg.Owner {
		return nil, agent.ErrNotFound
	}
	j, err := WhileBusy(ctx, LeaseWait, func() (agent.Journal, error) { return l.cfg.Store.Open(ctx, id) })
	if err != nil {
		return nil, err
	}
	defer j.Close()
	return j.Blob(ctx, key)
}

// WhileBusy repeats try while it fails with [agent.ErrBusy]. A limit of zero is none.
func WhileBusy[T any](ctx context.Context, limit time.Duration, try func() (T, error)) (T, error) {
	attempt := func() (T, error) {
		value, err := try()
		if err != nil && !errors.Is(err, agent.ErrBusy) {
			err = backoff.Permanent(err)
		}
		return value, err
	}
	waits := backoff.NewExponentialBackOff()
	waits.InitialInterval = 10 * time.Millisecond
	waits.MaxInterval = 500 * time.Millisecond
	return backoff.Retry(ctx, attempt, backoff.WithBackOff(waits), backoff.WithMaxElapsedTime(limit))
}
