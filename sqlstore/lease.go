package sqlstore

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/belay-go/belay/agent"
)

// A lease is the sole right to write under one name. The database decides who
// has it, by its own clock, within each write's transaction. The clock of this
// process only says when to renew, and when to stop hoping.
type lease struct {
	store  *Store
	name   string
	holder string

	held context.Context // ends when the lease is lost or released
	end  context.CancelFunc
	lost chan struct{}
	kept chan struct{} // closed when renewal has stopped

	release func() error
	lose    func()

	mu      sync.Mutex
	renewed time.Time // when the last successful renewal was sent
}

// acquire takes a lease, or fails with agent.ErrBusy.
func (s *Store) acquire(ctx context.Context, name string) (*lease, error) {
	l := &lease{store: s, name: name, holder: rand.Text(), lost: make(chan struct{}), kept: make(chan struct{})}

	// Looking first spares a rival the wait for the holder's locks.
	var busy bool
	err := s.read(ctx, func(ctx context.Context) error {
		return s.db.QueryRowContext(ctx, `SELECT `+s.leased("$1"), name).Scan(&busy)
	})
	if err != nil {
		return nil, err
	}
	if busy {
		return nil, agent.ErrBusy
	}
	if err := s.write(ctx, l.take); err != nil {
		return nil, err
	}

	l.held, l.end = context.WithCancel(context.Background())
	l.release = sync.OnceValue(l.giveUp)
	l.lose = sync.OnceFunc(func() {
		close(l.lost)
		l.end()
	})
	go l.keep()
	return l, nil
}

// leased returns the condition that somebody holds the lease with this name.
func (s *Store) leased(name string) string {
	return `EXISTS (SELECT 1 FROM belay_leases WHERE name = ` + name + ` AND expires > ` + s.dialect.now + `)`
}

func (l *lease) take(ctx context.Context) error {
	s := l.store
	// Cancelled half-way, the statement could leave a lease that nobody releases.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.leaseTime)
	defer cancel()
	l.renewed = time.Now()
	err := s.db.QueryRowContext(ctx, `
		INSERT INTO belay_leases AS old (name, holder, expires) VALUES ($1, $2, `+s.dialect.now+` + $3)
		ON CONFLICT (name) DO UPDATE SET holder = excluded.holder, expires = excluded.expires
		WHERE old.expires <= `+s.dialect.now+` OR old.holder = excluded.holder
		RETURNING 1`, l.name, l.holder, s.leaseTime.Milliseconds()).Scan(new(int))
	if errors.Is(err, sql.ErrNoRows) {
		return agent.ErrBusy
	}
	return err
}

// extend renews the lease. In a transaction, it also keeps rivals out until the end.
func (l *lease) extend(ctx context.Context, q querier) error {
	d := l.store.dialect
	err := q.QueryRowContext(ctx, `
		UPDATE belay_leases SET expires = `+d.now+` + $3
		WHERE name = $1 AND holder = $2 AND expires > `+d.now+`
		RETURNING `+d.limitIdle, l.name, l.holder, l.store.leaseTime.Milliseconds()).Scan(new(string))
	if errors.Is(err, sql.ErrNoRows) {
		l.lose()
		return agent.ErrLeaseLost
	}
	return err
}

// write commits what f does, provided that the lease is still held. It waits
// out an outage for as long as the lease may last.
func (l *lease) write(ctx context.Context, f func(context.Context, *sql.Tx) error) error {
	if l.held.Err() != nil {
		return agent.ErrLeaseLost
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(l.held, cancel)()

	var sent time.Time
	err := l.store.write(ctx, func(ctx context.Context) error {
		sent = time.Now()
		return l.store.transact(ctx, func(tx *sql.Tx) error {
			if err := l.extend(ctx, tx); err != nil {
				return err
			}
			return f(ctx, tx)
		})
	})
	switch {
	case err == nil:
		l.renewedAt(sent)
	case l.held.Err() != nil && !errors.Is(err, agent.ErrLeaseLost):
		return fmt.Errorf("%w: %v", agent.ErrLeaseLost, err) //nolint:errorlint // our own cancellation must not pass for the caller's
	}
	return err
}

// keep renews the lease whenever writes have not done so, until it ends.
func (l *lease) keep() {
	defer close(l.kept)
	s := l.store
	interval := s.leaseTime / 5
	for sleep(l.held, max(interval-l.age(), interval/8)) == nil {
		switch age := l.age(); {
		case age >= s.leaseTime:
			l.lose()
		case age >= interval:
			// A connection that hangs must leave time to try another.
			ctx, cancel := context.WithTimeout(l.held, min(2*interval, s.leaseTime-age))
			sent := time.Now()
			if s.write(ctx, func(ctx context.Context) error { return l.extend(ctx, s.db) }) == nil {
				l.renewedAt(sent)
			}
			cancel()
		}
	}
}

func (l *lease) age() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return time.Since(l.renewed)
}

func (l *lease) renewedAt(sent time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if sent.After(l.renewed) {
		l.renewed = sent
	}
}

func (l *lease) giveUp() error {
	l.end()
	<-l.kept
	s := l.store
	ctx, cancel := context.WithTimeout(context.Background(), s.leaseTime-l.age())
	defer cancel()
	err := s.write(ctx, func(ctx context.Context) error {
		_, err := s.db.ExecContext(ctx, `DELETE FROM belay_leases WHERE name = $1 AND holder = $2`, l.name, l.holder)
		return err
	})
	if ctx.Err() != nil {
		return nil // by now it has run out by itself
	}
	return err
}
