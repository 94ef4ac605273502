package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"testing"

	"github.com/belay-go/belay/internal/ledger"
)

func TestOnlyACommitThatMayBeLostIsNotSynced(t *testing.T) {
	const full, extra = 2, 3
	for _, c := range []struct {
		pragmas         string
		usual, unsynced int
	}{
		{"?_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)", full, syncNormal},
		{"?_pragma=journal_mode(WAL)&_pragma=synchronous(EXTRA)", extra, syncNormal},
		{"?_pragma=journal_mode(WAL)&_pragma=synchronous(OFF)", 0, 0},
		{"?_pragma=synchronous(FULL)", full, full}, // with no log, the file could be damaged
	} {
		d := newSQLite(t)
		d.source += c.pragmas
		s := d.connect(t)
		s.db.SetMaxOpenConns(1)
		j := open(t, s, "a")
		wantLevel := func(ctx context.Context, want int, outcome error) {
			t.Helper()
			var level int
			err := j.lease.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
				must(t, tx.QueryRowContext(ctx, `PRAGMA synchronous`).Scan(&level))
				return outcome
			})
			if level != want || !errors.Is(err, outcome) {
				t.Errorf("%s: got the level %d and %v, want %d", c.pragmas, level, err, want)
			}
		}
		wantLevel(t.Context(), c.usual, nil)
		for _, outcome := range []error{nil, errors.New("the write failed")} {
			wantLevel(ledger.WithoutSync(t.Context()), c.unsynced, outcome)
			wantLevel(t.Context(), c.usual, nil)
		}
	}
}
