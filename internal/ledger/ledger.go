// Package ledger keeps a session's state in step with its store: an entry is
// applied and stored in one move, so that nobody acts on one that is not stored.
package ledger

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/belay-go/belay/internal/journal"
)

// storeTimeout bounds a write, which must outlive the run's own context.
const storeTimeout = 30 * time.Second

// ErrClosed refuses the writes of a tool that outlives its run.
var ErrClosed = errors.New("the run has ended")

// ErrNotFound is a [Store]'s error for a blob that it does not have. It is
// agent.ErrNotFound too, so that a journal's blobs need no adapter.
var ErrNotFound = errors.New("not found")

// A Store is one session's storage, under lease.
type Store interface {
	// Append durably adds all of the entries or none. They lead to state.
	Append(ctx context.Context, state *journal.State, entries [][]byte) error
	PutBlob(ctx context.Context, key string, data []byte) error
	Blob(ctx context.Context, key string) ([]byte, error)
}

// A Ledger is a session that is open for writing. It is safe for concurrent use.
type Ledger struct {
	id    string
	store Store

	mu     sync.Mutex
	state  *journal.State
	staged [][]byte // applied, and stored with the next entry
	broken error    // once set, nothing more is written
}

// New returns the ledger of a session whose stored entries lead to state.
func New(id string, store Store, state *journal.State) *Ledger {
	return &Ledger{id: id, store: store, state: state}
}

// ID returns the session's id.
func (l *Ledger) ID() string { return l.id }

// Read calls read with the state, which does not change meanwhile. A thread or
// a call may also be read by whoever drives it, since nobody else writes to it.
func (l *Ledger) Read(read func(*journal.State)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	read(l.state)
}

// Append records all of the entries or none.
func (l *Ledger) Append(ctx context.Context, entries ...*journal.Entry) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.append(ctx, entries)
}

// Update records the entries that build derives from the state, with no other write between.
func (l *Ledger) Update(ctx context.Context, build func(*journal.State) ([]*journal.Entry, error)) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.broken != nil {
		return l.broken
	}
	entries, err := build(l.state)
	if err != nil {
		return err
	}
	return l.append(ctx, entries)
}

// Stage is Update for an entry on which nothing acts before a later one is
// recorded. It saves a write, since the two are stored together.
func (l *Ledger) Stage(build func(*journal.State) *journal.Entry) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.broken != nil {
		return l.broken
	}
	return l.stage([]*journal.Entry{build(l.state)})
}

func (l *Ledger) append(ctx context.Context, entries []*journal.Entry) error {
	if l.broken != nil || len(entries) == 0 {
		return l.broken
	}
	if err := l.stage(entries); err != nil {
		return err
	}
	encoded := l.staged
	l.staged = nil
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	if err := l.store.Append(ctx, l.state, encoded); err != nil {
		return l.fail(err)
	}
	return nil
}

func (l *Ledger) stage(entries []*journal.Entry) error {
	now := time.Now().UnixMilli()
	encoded := l.staged
	for _, e := range entries {
		e.Time = now
		lines, err := e.Encode()
		if err != nil {
			return fmt.Errorf("session %q: %w", l.id, err)
		}
		encoded = append(encoded, lines...)
	}
	for _, e := range entries {
		if err := l.state.Apply(e); err != nil {
			return l.fail(err)
		}
	}
	l.staged = encoded
	return nil
}

// PutBlob stores data beside the entries.
func (l *Ledger) PutBlob(ctx context.Context, key string, data []byte) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	err := l.store.PutBlob(ctx, key, data)
	if err == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.fail(err)
}

// Blob returns what PutBlob stored.
func (l *Ledger) Blob(ctx context.Context, key string) ([]byte, error) {
	return l.store.Blob(ctx, key)
}

// Close makes every later write fail. It reports whether all earlier ones were
// stored; if not, the state is ahead of the store.
func (l *Ledger) Close() (whole bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.broken != nil {
		return false
	}
	l.broken = ErrClosed
	return len(l.staged) == 0
}

func (l *Ledger) fail(err error) error {
	if l.broken == nil {
		l.broken = &WriteError{session: l.id, err: err}
	}
	return l.broken
}

// A WriteError says that a step could not be recorded. It is a failure, even if
// the store's own error is a timeout.
type WriteError struct {
	session string
	err     error
}

func (e *WriteError) Error() string {
	return fmt.Sprintf("session %q: cannot record the next step: %v", e.session, e.err)
}

func (e *WriteError) Unwrap() error { return e.err }
