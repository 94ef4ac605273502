// Package sqlstore keeps sessions and OAuth credentials in SQLite or PostgreSQL,
// where any number of processes can share them.
//
// The caller links the driver: modernc.org/sqlite or github.com/jackc/pgx/v5/stdlib.
// The tables are created on first use, and their names start with "belay_".
package sqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"
)

// Config says where a [Store] keeps its tables.
type Config struct {
	// DB stays the caller's to close, after the last run has ended.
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
	migrating turn
	writing   turn // nil if the database takes several writers at once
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
		migrating: make(turn, 1),
	}
	switch cfg.Dialect {
	case SQLite:
		// SQLite makes writers poll for its lock. A queue is faster, and fair.
		s.dialect, s.writing = sqlite(), make(turn, 1)
	case PostgreSQL:
		s.dialect = postgres()
	default:
		return nil, fmt.Errorf("sqlstore: Config.Dialect is %q; use sqlstore.SQLite or sqlstore.PostgreSQL", cfg.Dialect)
	}
	return s, nil
}

// read runs queries, again if need be.
func (s *Store) read(ctx context.Context, f func(context.Context) error) error {
	if err := s.Migrate(ctx); err != nil {
		return err
	}
	return s.retry(ctx, nil, f)
}

// write runs statements, again if need be. The outcome of a failed attempt may
// be unknown, so f must be safe to repeat.
func (s *Store) write(ctx context.Context, f func(context.Context) error) error {
	return s.retry(ctx, s.writing, f)
}

// retry calls f, in its turn, until it ends in anything but a passing fault.
func (s *Store) retry(ctx context.Context, queue turn, f func(context.Context) error) error {
	giveUp := time.Now().Add(s.leaseTime)
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		err := s.attempt(ctx, queue, f)
		if err == nil {
			return nil
		}
		fault := s.dialect.classify(err)
		if !fault.passing() || time.Now().After(giveUp) {
			return s.explain(fault, err)
		}
		if stop := sleep(ctx, pause/2+rand.N(pause/2)); stop != nil {
			return fmt.Errorf("%w: %w", stop, s.explain(fault, err))
		}
	}
}

func (s *Store) attempt(ctx context.Context, queue turn, f func(context.Context) error) error {
	if err := queue.take(ctx); err != nil {
		return err
	}
	defer queue.give()
	if s.dialect.local {
		// Nothing can hang, and an interrupted statement may or may not have taken effect.
		ctx = context.WithoutCancel(ctx)
	}
	return f(ctx)
}

// transact commits what f does, unless it fails.
func (s *Store) transact(ctx context.Context, f func(*sql.Tx) error) error {
	tx, err := s.db.BeginTx(ctx, &sql.TxOptions{Isolation: s.dialect.isolation})
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := f(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// A turn is a mutex whose wait can be cancelled. A nil turn admits everyone.
type turn chan struct{}

func (t turn) take(ctx context.Context) error {
	if t == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t turn) give() {
	if t != nil {
		<-t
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
