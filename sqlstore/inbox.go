package sqlstore

import (
	"context"
	"database/sql"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/internal/stored"
)

var _ agent.Inbox = (*Store)(nil)

// Post adds data to the session's inbox, unless that has the key. It fails with
// [agent.ErrQueueFull] if the inbox has limit posts already.
func (s *Store) Post(ctx context.Context, session, key string, data []byte, limit int) error {
	if err := checkKey("post's key", key); err != nil {
		return err
	}
	if err := s.Migrate(ctx); err != nil {
		return err
	}
	post := func(ctx context.Context, tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, s.dialect.lockInbox, checksum([]byte(session))/2); err != nil { // halved to fit an int4
			return err
		}
		added, err := execCount(ctx, tx, `
			INSERT INTO belay_posts (session, name, position, checksum, data)
			VALUES ($1, $2, (SELECT coalesce(max(position), 0) + 1 FROM belay_posts WHERE session = $1), $3, $4)
			ON CONFLICT (session, name) DO NOTHING`,
			escape(session), escape(key), checksum(data), notNull(data))
		if err != nil || added == 0 {
			return err
		}
		var posts int
		err = tx.QueryRowContext(ctx, `SELECT count(*) FROM belay_posts WHERE session = $1`, escape(session)).Scan(&posts)
		if err == nil && posts > limit {
			return agent.ErrQueueFull
		}
		return err
	}
	return s.write(ctx, func(ctx context.Context) error {
		return s.transact(ctx, func(tx *sql.Tx) error { return post(ctx, tx) })
	})
}

// Posts returns what the session's inbox holds, oldest first.
func (s *Store) Posts(ctx context.Context, session string) ([][]byte, error) {
	const query = `SELECT checksum, data FROM belay_posts WHERE session = $1 ORDER BY position, name`
	return queryAll(ctx, s, scanChecked(session), query, escape(session))
}

// RemovePost removes a post, if it is there.
func (s *Store) RemovePost(ctx context.Context, session, key string) error {
	return s.exec(ctx, `DELETE FROM belay_posts WHERE session = $1 AND name = $2`, escape(session), escape(key))
}

// Posted returns the sessions that have posts.
func (s *Store) Posted(ctx context.Context) ([]string, error) {
	return queryAll(ctx, s, scanText, `SELECT DISTINCT session FROM belay_posts ORDER BY session`)
}

// Lengths returns how many entries each of the sessions has, for a reader that follows many.
func (s *Store) Lengths(ctx context.Context, sessions []string) (map[string]int, error) {
	ids := make([]string, len(sessions))
	for i, id := range sessions {
		ids[i] = escape(id)
	}
	scan := func(rows *sql.Rows) (info agent.SessionInfo, err error) {
		err = rows.Scan(&info.ID, &info.Entries)
		return info, err
	}
	infos, err := queryAll(ctx, s, scan, `SELECT id, entries FROM belay_sessions WHERE id IN (`+s.dialect.listed+`)`, jsonList(ids))
	if err != nil {
		return nil, err
	}
	lengths := make(map[string]int, len(infos))
	for _, info := range infos {
		lengths[unescape(info.ID)] = info.Entries
	}
	return lengths, nil
}

// ReadFrom returns the session's entries after the first skip, for a reader that follows it.
func (s *Store) ReadFrom(ctx context.Context, session string, skip int) ([][]byte, error) {
	const query = `SELECT checksum, data FROM belay_entries WHERE session = $1 AND position >= $2 ORDER BY position`
	return queryAll(ctx, s, scanChecked(session), query, escape(session), skip)
}

func scanText(rows *sql.Rows) (string, error) {
	var text string
	err := rows.Scan(&text)
	return unescape(text), err
}

// scanChecked returns a function that reads a row of a checksum and data.
func scanChecked(session string) func(*sql.Rows) ([]byte, error) {
	return func(rows *sql.Rows) ([]byte, error) {
		var sum int64
		var data []byte
		if err := rows.Scan(&sum, &data); err != nil {
			return nil, err
		}
		if sum != checksum(data) {
			return nil, stored.InSession(session, errDamaged)
		}
		return data, nil
	}
}

// exec runs one statement, which must be safe to repeat.
func (s *Store) exec(ctx context.Context, statement string, args ...any) error {
	if err := s.Migrate(ctx); err != nil {
		return err
	}
	return s.write(ctx, func(ctx context.Context) error {
		_, err := s.db.ExecContext(ctx, statement, args...)
		return err
	})
}

// queryAll returns what scan makes of each row.
func queryAll[T any](ctx context.Context, s *Store, scan func(*sql.Rows) (T, error), query string, args ...any) ([]T, error) {
	var all []T
	err := s.read(ctx, func(ctx context.Context) (err error) {
		all, err = queryRows(ctx, s.db, scan, query, args...)
		return err
	})
	return all, err
}

// queryRows is one attempt of [queryAll].
func queryRows[T any](ctx context.Context, db *sql.DB, scan func(*sql.Rows) (T, error), query string, args ...any) ([]T, error) {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		value, err := scan(rows)
		if err != nil {
			return nil, err
		}
		all = append(all, value)
	}
	return all, rows.Err()
}
