package agent

import (
	"context"
	"errors"
	"time"

	"github.com/belay-go/belay/internal/ledger"
	"github.com/belay-go/belay/llm"
)

// The errors of a [Store].
var (
	ErrBusy      = errors.New("the session is in use by another run")
	ErrNotFound  = ledger.ErrNotFound
	ErrLeaseLost = errors.New("the session's lease was lost")
)

// A Store keeps sessions: for each, a list of entries that only grows, and
// blobs. It sees only bytes. Whoever can write to it can forge an approval.
// A session exists once it has an entry.
type Store interface {
	// Open takes the session's lease, or fails at once with [ErrBusy]. The lease
	// lasts until Close, whatever becomes of ctx; that of a dead holder is free
	// within 10 seconds.
	Open(ctx context.Context, id string) (Journal, error)

	// Read returns the session's entries, or [ErrNotFound]. It needs no lease.
	Read(ctx context.Context, id string) ([][]byte, error)

	// List returns the matching sessions, the latest update first. A running
	// session whose lease nobody holds counts as [StatusInterrupted]. It fails
	// if [Filter.Check] does.
	List(ctx context.Context, filter Filter) ([]SessionInfo, error)

	// Delete removes a session and its blobs, or fails with [ErrNotFound] or [ErrBusy].
	Delete(ctx context.Context, id string) error
}

// A Journal is a session under lease. It must be safe for concurrent use. Once
// the lease is lost or closed, every write fails with [ErrLeaseLost].
type Journal interface {
	// Append durably adds all of the entries or none, and replaces the session's
	// info. The store may keep the slices.
	Append(ctx context.Context, info SessionInfo, entries ...[]byte) error

	// PutBlob stores data under key, in place of any earlier value. The store may
	// keep the slice, and must not change it.
	PutBlob(ctx context.Context, key string, data []byte) error

	// Blob returns what PutBlob stored, or [ErrNotFound].
	Blob(ctx context.Context, key string) ([]byte, error)

	// Lost is closed if the lease is lost. It is nil if that cannot happen.
	Lost() <-chan struct{}

	// Close gives up the lease.
	Close() error
}

// SessionInfo is what a listing shows of a session. The agent sets every field.
type SessionInfo struct {
	ID      string    `json:"id"`
	Owner   string    `json:"owner,omitempty"`
	Status  Status    `json:"status"`
	Title   string    `json:"title"` // the start of the first prompt
	Model   string    `json:"model"` // of the latest turn
	Cost    llm.Cost  `json:"cost"`
	Entries int       `json:"entries"` // the journal's length
	Created time.Time `json:"created"` // in UTC, to the millisecond
	Updated time.Time `json:"updated"`
}

// A Filter selects sessions. It names an Owner, or sets AllOwners. Any other
// zero field matches all.
type Filter struct {
	Owner     string
	AllOwners bool // also the sessions that have no owner

	ID     string
	Status Status
	Before time.Time // last updated before this
	Limit  int
}

// Check returns an error unless f says whose sessions it wants. A [Store] calls
// it in List, so that a user id that is empty by mistake lists nobody's.
func (f Filter) Check() error {
	if (f.Owner != "") == f.AllOwners {
		return invalid("a filter needs either an Owner or, to list every owner's sessions, AllOwners: true")
	}
	return nil
}

// An Inbox is a [Store] that takes input for a session without its lease, for
// [Agent.Steer] and [Agent.Stop]. Deleting a session removes its posts.
type Inbox interface {
	// Post durably adds data to the session's inbox, unless that has the key. If
	// the inbox has limit posts already, it fails with [ErrQueueFull]. It is atomic.
	Post(ctx context.Context, session, key string, data []byte, limit int) error

	// Posts returns what the session's inbox holds, oldest first.
	Posts(ctx context.Context, session string) ([][]byte, error)

	// RemovePost removes a post, if it is there.
	RemovePost(ctx context.Context, session, key string) error

	// Posted returns the sessions that have posts.
	Posted(ctx context.Context) ([]string, error)
}

// Accounts is a [Store] that keeps what was spent, for [Input.Budget]. Amounts are US dollars.
type Accounts interface {
	// Hold sets usd aside under key, if what is spent and held then stays within limit.
	// It first drops any hold under that key. It is atomic.
	Hold(ctx context.Context, account, key string, usd, limit float64) (bool, error)

	// Settle replaces the hold under key with what was spent. Without that hold, it does nothing.
	Settle(ctx context.Context, account, key string, usd float64) error

	// Balance returns what the account has spent, and what is held.
	Balance(ctx context.Context, account string) (spent, held float64, err error)
}
