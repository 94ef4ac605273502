package sqlstore

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/internal/ledger"
)

// maxLeaseTime is longer than any lease. One that ends later than that from
// now was last renewed before the database's clock was set back.
const maxLeaseTime = 9100 * time.Millisecond

// A lease is the sole right to write under one name. The database decides who
// has it, by its own clock, within each write's transaction. The clock of this
// process only says when to renew, and when to give up.
type lease struct {
	store  *Store
	name   string
	holder string

	ctx         context.Context // ends when the lease is lost or released
	cancel      context.CancelFunc
	lost        chan struct{}
	renewalDone chan struct{}

	release  func() error
	markLost func()

	mu      sync.Mutex
	renewed time.Time // when the last successful renewal was sent

	// unchanged, if set, reports whether what the lease guards is still as this
	// holder left it.
	unchanged func(context.Context, *sql.Tx) (bool, error)
}

// acquire takes a lease, or fails with agent.ErrBusy.
func (s *Store) acquire(ctx context.Context, name string) (*lease, error) {
	// Looking first spares a rival the wait for the holder's locks.
	abandoned, err := s.checkFree(ctx, name)
	if err != nil {
		return nil, err
	}
	l := &lease{store: s, name: name, holder: rand.Text(), lost: make(chan struct{}), renewalDone: make(chan struct{})}
	err = s.write(ctx, func(ctx context.Context) error {
		// Cancelled half-way, the statement could leave a lease that nobody releases.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.leaseTime)
		defer cancel()
		l.renewed = time.Now()
		// A power cut that loses a lease also ends its holder.
		return s.unsynced(ctx, func(db handle) error { return l.take(ctx, db, abandoned) })
	})
	if err != nil {
		return nil, err
	}

	l.ctx, l.cancel = context.WithCancel(context.Background())
	l.release = sync.OnceValue(l.giveUp)
	l.markLost = sync.OnceFunc(func() {
		close(l.lost)
		l.cancel()
	})
	s.leases.Store(l.holder, l)
	go l.keepRenewing()
	return l, nil
}

// checkFree fails with agent.ErrBusy if somebody holds the lease. After the
// clock was set back, a lease's expiry says nothing, so checkFree waits to see
// whether it is renewed. If not, it returns that expiry as abandoned.
func (s *Store) checkFree(ctx context.Context, name string) (abandoned int64, err error) {
	expires, left, err := s.readExpiry(ctx, name)
	switch {
	case err != nil:
		return 0, err
	case left <= 0:
		return 0, nil
	case left <= maxLeaseTime.Milliseconds():
		return 0, agent.ErrBusy
	}
	interval := s.renewalInterval()
	for range 12 {
		if err := sleep(ctx, interval/8); err != nil {
			return 0, err
		}
		latest, left, err := s.readExpiry(ctx, name)
		switch {
		case err != nil:
			return 0, err
		case left <= 0:
			return 0, nil
		case latest != expires:
			return 0, agent.ErrBusy
		}
	}
	return expires, nil
}

// readExpiry returns when a lease ends and how long it has left, in milliseconds, or zeros.
func (s *Store) readExpiry(ctx context.Context, name string) (expires, left int64, err error) {
	err = s.read(ctx, func(ctx context.Context) error {
		row := s.db.QueryRowContext(ctx, `SELECT expires, expires - `+s.dialect.now+` FROM belay_leases WHERE name = $1`, name)
		return row.Scan(&expires, &left)
	})
	if errors.Is(err, sql.ErrNoRows) {
		return 0, 0, nil
	}
	return expires, left, err
}

// isLeased returns the SQL condition that somebody holds the lease with this name.
func (s *Store) isLeased(name string) string {
	longest := strconv.FormatInt(maxLeaseTime.Milliseconds(), 10)
	return `EXISTS (SELECT 1 FROM belay_leases WHERE name = ` + name + ` AND expires - ` + s.dialect.now + ` BETWEEN 1 AND ` + longest + `)`
}

func (s *Store) renewalInterval() time.Duration { return s.leaseTime / 5 }

// take claims the lease if it is free, or if its expiry is still the abandoned one.
func (l *lease) take(ctx context.Context, q querier, abandoned int64) error {
	d := l.store.dialect
	err := q.QueryRowContext(ctx, `
		INSERT INTO belay_leases AS old (name, holder, expires) VALUES ($1, $2, `+d.now+` + $3)
		ON CONFLICT (name) DO UPDATE SET holder = excluded.holder, expires = excluded.expires
		WHERE old.expires <= `+d.now+` OR old.expires = $4 OR old.holder = excluded.holder
		RETURNING `+d.limitIdle, l.name, l.holder, l.store.leaseTime.Milliseconds(), abandoned).Scan(new(string))
	if errors.Is(err, sql.ErrNoRows) {
		return agent.ErrBusy
	}
	return err
}

func extendLease(d dialect) string {
	text := `UPDATE belay_leases SET expires = ` + d.now + ` + $3 WHERE name = $1 AND holder = $2`
	if d.local {
		return text // RETURNING would cost it a temporary table
	}
	return text + ` RETURNING ` + d.limitIdle
}

// extend renews the lease, and keeps rivals out until tx ends. It renews one
// that has run out too: while the row names this holder, nobody else has had it.
func (l *lease) extend(ctx context.Context, tx *sql.Tx) error {
	held, err := l.store.extendLease.exec(ctx, tx, l.name, l.holder, l.store.leaseTime.Milliseconds())
	if err == nil && !held {
		err = l.retake(ctx, tx)
	}
	if errors.Is(err, agent.ErrBusy) {
		l.markLost()
		return agent.ErrLeaseLost
	}
	return err
}

// retake takes the lease back from a rival that has come and gone without
// writing. Otherwise it fails with agent.ErrBusy, and tx must be rolled back.
func (l *lease) retake(ctx context.Context, tx *sql.Tx) error {
	l.mu.Lock()
	unchanged := l.unchanged
	l.mu.Unlock()
	if unchanged == nil {
		return agent.ErrBusy
	}
	if err := l.take(ctx, tx, 0); err != nil {
		return err
	}
	same, err := unchanged(ctx, tx)
	if err == nil && !same {
		return agent.ErrBusy
	}
	return err
}

func (l *lease) setUnchanged(check func(context.Context, *sql.Tx) (bool, error)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unchanged = check
}

// write commits what f does, provided that the lease is still held. It waits
// out an outage for as long as the lease may last.
func (l *lease) write(ctx context.Context, f func(context.Context, *sql.Tx) error) error {
	if l.ctx.Err() != nil {
		return agent.ErrLeaseLost
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stop := context.AfterFunc(l.ctx, cancel)
	defer stop()

	var sent time.Time
	err := l.store.write(ctx, func(ctx context.Context) error {
		if err := l.store.prepare(ctx); err != nil {
			return err
		}
		sent = time.Now()
		underLease := func(tx *sql.Tx) error {
			if err := l.extend(ctx, tx); err != nil {
				return err
			}
			return f(ctx, tx)
		}
		if ledger.NeedsSync(ctx) {
			return l.store.transact(ctx, underLease)
		}
		return l.store.unsynced(ctx, func(db handle) error { return l.store.transactOn(ctx, db, underLease) })
	})
	switch {
	case err == nil:
		l.setRenewed(sent)
	case l.ctx.Err() != nil && !errors.Is(err, agent.ErrLeaseLost):
		return fmt.Errorf("%w: %v", agent.ErrLeaseLost, err) //nolint:errorlint // our own cancellation must not pass for the caller's
	}
	return err
}

func (l *lease) giveUp() error {
	l.cancel()
	<-l.renewalDone
	s := l.store
	ctx, cancel := context.WithTimeout(context.Background(), s.leaseTime-l.age())
	defer cancel()
	err := s.write(ctx, func(ctx context.Context) error {
		return s.unsynced(ctx, func(db handle) error {
			_, err := db.ExecContext(ctx, `DELETE FROM belay_leases WHERE name = $1 AND holder = $2`, l.name, l.holder)
			return err
		})
	})
	if ctx.Err() != nil {
		return nil // by now it has run out by itself
	}
	return err
}
