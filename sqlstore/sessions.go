package sqlstore

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/internal/stored"
)

var _ agent.Store = (*Store)(nil)

// Read returns the session's entries, or [agent.ErrNotFound].
func (s *Store) Read(ctx context.Context, id string) (entries [][]byte, err error) {
	err = s.read(ctx, func(ctx context.Context) error {
		entries, err = s.readEntries(ctx, id)
		return err
	})
	return entries, err
}

func (s *Store) readEntries(ctx context.Context, id string) ([][]byte, error) {
	// One statement, so that the length and the entries are of one moment.
	rows, err := s.db.QueryContext(ctx, `
		SELECT s.entries, coalesce(e.checksum, -1), e.data
		FROM belay_sessions s LEFT JOIN belay_entries e ON e.session = s.id
		WHERE s.id = $1 AND s.entries > 0 ORDER BY e.position`, escape(id))
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var entries [][]byte
	var length int
	for rows.Next() {
		var sum int64
		var data []byte
		if err := rows.Scan(&length, &sum, &data); err != nil {
			return nil, err
		}
		if sum != checksum(data) {
			return nil, stored.InSession(id, fmt.Errorf("%w: entry %d", errDamaged, len(entries)))
		}
		entries = append(entries, data)
	}
	switch {
	case rows.Err() != nil:
		return nil, rows.Err()
	case len(entries) != length:
		return nil, stored.InSession(id, fmt.Errorf("%w: it has %d of its %d entries", errDamaged, len(entries), length))
	case length == 0:
		return nil, agent.ErrNotFound
	}
	return entries, nil
}

// List returns the matching sessions, the latest update first.
func (s *Store) List(ctx context.Context, filter agent.Filter) (infos []agent.SessionInfo, err error) {
	if err := filter.Check(); err != nil {
		return nil, err
	}
	err = s.read(ctx, func(ctx context.Context) error {
		infos, err = s.readInfos(ctx, filter)
		return err
	})
	return infos, err
}

func (s *Store) readInfos(ctx context.Context, filter agent.Filter) ([]agent.SessionInfo, error) {
	query, args := s.listQuery(filter)
	rows, err := s.db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var infos []agent.SessionInfo
	for rows.Next() {
		var info agent.SessionInfo
		var created, updated int64
		err := rows.Scan(&info.ID, &info.Owner, &info.Status, &info.Title, &info.Model,
			&info.Cost.USD, &info.Cost.Known, &info.Cost.Estimated, &info.Entries, &created, &updated)
		if err != nil {
			return nil, err
		}
		for _, text := range []*string{&info.ID, &info.Owner, (*string)(&info.Status), &info.Title, &info.Model} {
			*text = unescape(*text)
		}
		info.Created = time.UnixMilli(created).UTC()
		info.Updated = time.UnixMilli(updated).UTC()
		infos = append(infos, info)
	}
	return infos, rows.Err()
}

func (s *Store) listQuery(f agent.Filter) (query string, args []any) {
	add := func(clause string, arg any) {
		args = append(args, arg)
		query += clause + "$" + strconv.Itoa(len(args))
	}
	status := `CASE WHEN status = 'running' AND NOT ` + s.isLeased(sessionLeaseOfRow) + ` THEN 'interrupted' ELSE status END`
	query = `SELECT id, owner, ` + status + `, title, model, cost, cost_known, cost_estimated, entries, created, updated
		FROM belay_sessions WHERE entries > 0`
	if f.ID != "" {
		add(` AND id = `, escape(f.ID))
	}
	if f.Owner != "" {
		add(` AND owner = `, escape(f.Owner))
	}
	if f.Status != "" {
		add(` AND `+status+` = `, escape(string(f.Status)))
		// This adds no condition, but lets the database use its index.
		if f.Status == agent.StatusInterrupted {
			query += ` AND status IN ('interrupted', 'running')`
		} else {
			add(` AND status = `, escape(string(f.Status)))
		}
	}
	if !f.Before.IsZero() {
		add(` AND updated <= `, f.Before.Add(-time.Nanosecond).UnixMilli())
	}
	query += ` ORDER BY updated DESC, id`
	if f.Limit > 0 {
		add(` LIMIT `, f.Limit)
	}
	return query, args
}
