package sqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Config says where a [Store] keeps its tables.
type Config struct {
	// DB stays the caller's to close, after the last run has ended. Set its limits
	// first: on PostgreSQL, a pool with none is given 8 operations at a time.
	DB      *sql.DB
	Dialect Dialect

	// Name is what errors call the database, such as its file's path.
	Name string
}

// A Store is an agent.Store. It is safe for concurrent use. When the database
// is locked or out of reach, each operation keeps trying for about ten seconds.
type Store struct {
	db        *sql.DB
	dialect   dialect
	name      string
	leaseTime time.Duration

	migrated  atomic.Bool
	migrating mutex
	reading   mutex
	writing   mutex
	renewing  mutex
	leases    sync.Map // those that are held, by holder

	extendLease, updateInfo, insertEntry statement

	syncLevel atomic.Pointer[int] // see logSyncLevel
}

// New returns a store. It does no I/O.
func New(cfg Config) (*Store, error) {
	if cfg.DB == nil {
		return nil, errors.New("sqlstore: Config.DB is nil")
	}
	s := &Store{
		db:        cfg.DB,
		name:      cmp.Or(cfg.Name, "the database"),
		leaseTime: 9 * time.Second,
		migrating: make(mutex, 1),
		renewing:  make(mutex, 1),
	}
	switch cfg.Dialect {
	case SQLite:
		// SQLite makes writers poll for its lock. A queue is faster, and fair.
		s.writing = make(mutex, 1)
		s.dialect = sqlite()
	case PostgreSQL:
		s.writing = make(mutex, maxOperations(cfg.DB))
		s.reading = s.writing
		s.dialect = postgres()
	default:
		return nil, fmt.Errorf("sqlstore: Config.Dialect is %q; use sqlstore.SQLite or sqlstore.PostgreSQL", cfg.Dialect)
	}
	s.extendLease.text = extendLease(s.dialect)
	s.updateInfo.text = updateInfo
	s.insertEntry.text = insertEntry
	return s, nil
}

// maxOperations returns how many may be under way on a database server. With no
// bound, a slow moment has every run open a connection, which makes it slower still.
func maxOperations(db *sql.DB) int {
	const withoutPoolLimit = 8
	// Some wait in the pool, which closes a connection that nobody waits for. They
	// are few, since it serves them in no order and a renewal must not starve there.
	return cmp.Or(2*db.Stats().MaxOpenConnections, withoutPoolLimit)
}

// read runs queries, again if need be.
func (s *Store) read(ctx context.Context, f func(context.Context) error) error {
	if err := s.Migrate(ctx); err != nil {
		return err
	}
	return s.retry(ctx, s.reading, f)
}

// write runs statements, again if need be. The outcome of a failed attempt may
// be unknown, so f must be safe to repeat.
func (s *Store) write(ctx context.Context, f func(context.Context) error) error {
	return s.retry(ctx, s.writing, f)
}

// retry calls f, under mu, until it ends in anything but a transient fault.
func (s *Store) retry(ctx context.Context, mu mutex, f func(context.Context) error) error {
	deadline := time.Now().Add(s.leaseTime)
	pauses := backoff.ExponentialBackOff{
		InitialInterval: 4 * time.Millisecond, MaxInterval: 200 * time.Millisecond, Multiplier: 2, RandomizationFactor: 0.3,
	}
	for {
		// An attempt that fails because the process was suspended in it is not the last.
		last := time.Now().After(deadline)
		err := s.attempt(ctx, mu, f)
		if err == nil {
			return nil
		}
		fault := s.dialect.classify(err)
		if !fault.transient() || last {
			return s.explain(fault, err)
		}
		if stop := sleep(ctx, pauses.NextBackOff()); stop != nil {
			return fmt.Errorf("%w: %w", stop, s.explain(fault, err))
		}
	}
}

func (s *Store) attempt(ctx context.Context, mu mutex, f func(context.Context) error) error {
	if err := mu.lock(ctx); err != nil {
		return err
	}
	defer mu.unlock()
	if s.dialect.local {
		// SQLite has no connection that could hang, and cancelling a statement would leave its outcome unknown.
		ctx = context.WithoutCancel(ctx)
	}
	return f(ctx)
}

// transact commits what f does, unless it fails.
func (s *Store) transact(ctx context.Context, f func(*sql.Tx) error) error {
	return s.transactOn(ctx, s.db, f)
}

func (s *Store) transactOn(ctx context.Context, db handle, f func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, &sql.TxOptions{Isolation: s.dialect.isolation})
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := f(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// A mutex is a lock whose wait can be cancelled. It admits as many as its
// capacity, in the order that they came. A nil mutex admits everyone.
type mutex chan struct{}

func (m mutex) lock(ctx context.Context) error {
	if m == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	select {
	case m <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (m mutex) unlock() {
	if m != nil {
		<-m
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
