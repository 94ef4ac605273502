package sqlstore

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
)

// syncNormal is SQLite's level at which a commit is written to the write-ahead
// log, and only a checkpoint waits for the disk.
const syncNormal = 1

// A handle is a database, or one of its connections.
type handle interface {
	querier
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	BeginTx(ctx context.Context, opts *sql.TxOptions) (*sql.Tx, error)
}

// unsynced gives f a handle whose commits need not wait for the disk. They survive
// the death of the process, and the next synced commit takes them along.
//
// Only SQLite with a write-ahead log gains by it. Without the log, a power cut
// could damage the file. And PostgreSQL could crash and lose a commit while this
// process goes on, and appends to a journal with a hole in it.
func (s *Store) unsynced(ctx context.Context, f func(handle) error) error {
	level, err := s.logSyncLevel(ctx)
	if err != nil {
		return err
	}
	if level <= syncNormal {
		return f(s.db)
	}
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer restoreSync(ctx, conn, level)
	if err := setSync(ctx, conn, syncNormal); err != nil {
		return err
	}
	return f(conn)
}

// logSyncLevel returns the level that the caller has set for SQLite's write-ahead log, or 0 if there is none.
func (s *Store) logSyncLevel(ctx context.Context) (int, error) {
	if !s.dialect.local {
		return 0, nil
	}
	if known := s.syncLevel.Load(); known != nil {
		return *known, nil
	}
	const query = `SELECT iif(journal_mode = 'wal', synchronous, 0) FROM pragma_journal_mode, pragma_synchronous`
	var level int
	if err := s.db.QueryRowContext(ctx, query).Scan(&level); err != nil {
		return 0, err
	}
	s.syncLevel.Store(&level)
	return level, nil
}

func setSync(ctx context.Context, conn *sql.Conn, level int) error {
	_, err := conn.ExecContext(ctx, fmt.Sprintf(`PRAGMA synchronous = %d`, level))
	return err
}

// restoreSync closes a connection that it cannot restore, since any other commit might get it from the pool.
func restoreSync(ctx context.Context, conn *sql.Conn, level int) {
	if setSync(context.WithoutCancel(ctx), conn, level) != nil {
		_ = conn.Raw(func(any) error { return driver.ErrBadConn })
	}
}
