package sqlstore

import (
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/agenttest"
	"github.com/belay-go/belay/llm"
)

func TestSQLite(t *testing.T) {
	agenttest.TestStore(t, func(t *testing.T) agent.Store { return newSQLite(t).connect(t) })
}

func TestPostgreSQL(t *testing.T) {
	agenttest.TestStore(t, func(t *testing.T) agent.Store { return newPostgres(t).connect(t) })
}

func TestNewNamesWhatTheConfigLacks(t *testing.T) {
	_, err := New(Config{Dialect: SQLite})
	wantError(t, err, "Config.DB")
	_, err = New(Config{DB: new(sql.DB)})
	wantError(t, err, "sqlstore.PostgreSQL")
}

func TestManyStoresCreateTheTablesAtOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, d database) {
		var wg sync.WaitGroup
		for range 8 {
			s := d.connect(t)
			wg.Go(func() {
				if err := s.Migrate(t.Context()); err != nil {
					t.Error(err)
				}
			})
		}
		wg.Wait()
	})
}

func TestMigrationIsAtomicAndNewerSchemasAreRefused(t *testing.T) {
	onBoth(t, func(t *testing.T, d database) {
		must(t, add(t, open(t, d.connect(t), "s"), "kept"))
		released := migrations
		defer func() { migrations = released }()
		const step = `ALTER TABLE belay_sessions ADD COLUMN extra TEXT`

		migrations = append(slices.Clip(released), step+`; SELECT * FROM missing`)
		wantError(t, d.connect(t).Migrate(t.Context()), "missing")
		migrations = append(slices.Clip(released), step) // fails unless the last try left nothing behind
		wantEntries(t, d.connect(t), "s", "kept")

		migrations = released
		_, err := d.connect(t).Open(t.Context(), "other")
		wantError(t, err, fmt.Sprintf("schema version %d is newer than version %d", len(released)+1, len(released)))
	})
}

func TestUpgradeFromVersion1KeepsRunningProcessesWorking(t *testing.T) {
	onBoth(t, func(t *testing.T, d database) {
		all := migrations
		migrations = all[:1]
		old := d.connect(t)
		err := old.Migrate(t.Context())
		migrations = all
		must(t, err)
		const insert = `INSERT INTO belay_sessions (id, owner, status, title, model, cost, cost_known, entries, created, updated)
			VALUES ($1, 'ann', 'done', '', '', 0.5, true, 1, 0, 0)`
		execute(t, old, insert, "before")
		s := d.connect(t)
		must(t, s.Migrate(t.Context()))
		execute(t, old, insert, "after")

		infos, err := s.List(t.Context(), agent.Filter{Owner: "ann"})
		want := llm.Cost{USD: 0.5, Known: true}
		if err != nil || len(infos) != 2 || infos[0].Cost != want || infos[1].Cost != want {
			t.Errorf("got %+v, %v", infos, err)
		}
	})
}

func TestKeysPastTheLimitAreRefused(t *testing.T) {
	onBoth(t, func(t *testing.T, d database) {
		s := d.connect(t)
		ctx := t.Context()
		random := make([]byte, maxKey)
		_, _ = rand.Read(random)
		for i := range random {
			random[i] = 0x80 | random[i]&0x3f // each needs escaping
		}
		longest := string(random)
		j := open(t, s, longest)
		must(t, j.Append(ctx, agent.SessionInfo{Owner: longest}, []byte("entry")))
		must(t, j.PutBlob(ctx, longest, nil))

		_, err := s.Open(ctx, longest+"x")
		for _, err := range []error{err, j.Append(ctx, agent.SessionInfo{Owner: longest + "x"}), j.PutBlob(ctx, longest+"x", nil)} {
			if !errors.Is(err, agent.ErrInvalidInput) {
				t.Errorf("got %v", err)
			}
		}
	})
}

func TestDamageIsNoticed(t *testing.T) {
	onBoth(t, func(t *testing.T, d database) {
		s := d.connect(t)
		for id, damage := range map[string]string{
			"changed":   `UPDATE belay_entries SET data = 'twO' WHERE position = 1`,
			"last lost": `DELETE FROM belay_entries WHERE position = 1`,
			"all lost":  `DELETE FROM belay_entries WHERE true`,
		} {
			j := open(t, s, id)
			must(t, errors.Join(add(t, j, "one"), add(t, j, "two"), j.Close()))
			execute(t, s, damage+` AND session = $1`, id)
			_, err := s.Read(t.Context(), id)
			wantError(t, err, "is damaged")
		}
		j := open(t, s, "blob")
		must(t, errors.Join(j.PutBlob(t.Context(), "b", []byte("one")), j.Close()))
		execute(t, s, `UPDATE belay_blobs SET data = 'onE'`)
		_, err := open(t, s, "blob").Blob(t.Context(), "b")
		wantError(t, err, "is damaged")
	})
}

func TestFullDatabaseKeepsWhatItHas(t *testing.T) {
	d := newSQLite(t)
	d.source += "?_pragma=max_page_count(40)"
	s := d.connect(t)
	j := open(t, s, "s")
	must(t, add(t, j, "one"))
	wantError(t, j.Append(t.Context(), agent.SessionInfo{}, []byte("fits"), make([]byte, 1<<20)), "the disk is full")
	must(t, add(t, j, "two"))
	wantEntries(t, s, "s", "one two")
}

func TestDeletionThatWasCutShortIsFinished(t *testing.T) {
	onBoth(t, func(t *testing.T, d database) {
		s := d.connect(t)
		for _, id := range []string{"reused", "forgotten"} {
			j := open(t, s, id)
			must(t, j.Append(t.Context(), agent.SessionInfo{}, slices.Repeat([][]byte{[]byte("old")}, 100)...))
			must(t, errors.Join(j.PutBlob(t.Context(), "b", nil), j.Close()))
		}
		execute(t, s, `UPDATE belay_sessions SET entries = 0, status = $1`, deletingStatus)

		must(t, add(t, open(t, s, "reused"), "new"))
		if err := s.Delete(t.Context(), "other"); !errors.Is(err, agent.ErrNotFound) {
			t.Errorf("got %v", err)
		}
		wantEntries(t, s, "reused", "new")
		var rows int
		must(t, s.db.QueryRow(`SELECT (SELECT count(*) FROM belay_entries) + (SELECT count(*) FROM belay_blobs)`).Scan(&rows))
		if rows != 1 {
			t.Errorf("%d entries and blobs are left, want 1", rows)
		}
	})
}

func TestReadOnlyDatabaseCanBeReadAndSaysWhyNotWritten(t *testing.T) {
	onBoth(t, func(t *testing.T, d database) {
		must(t, add(t, open(t, d.connect(t), "s"), "one"))
		want := "is read-only"
		if d.dialect == SQLite {
			d.source += "?_pragma=query_only(1)"
		} else {
			d.source = d.source + "&default_transaction_read_only=on"
			want = "refuses writes"
		}
		s := d.connect(t)
		wantEntries(t, s, "s", "one")
		_, err := s.Open(t.Context(), "other")
		wantError(t, err, want)
	})
}

func BenchmarkAppend(b *testing.B) {
	entry := []byte(strings.Repeat("x", 500))
	for _, dialect := range []Dialect{SQLite, PostgreSQL} {
		for _, length := range []int{5, 5000} {
			b.Run(fmt.Sprintf("%s/from=%d", dialect, length), func(b *testing.B) {
				d := newSQLite(b)
				d.source += "?_pragma=journal_mode(WAL)"
				if dialect == PostgreSQL {
					d = newPostgres(b)
				}
				j := open(b, d.connect(b), "s")
				must(b, j.Append(b.Context(), agent.SessionInfo{}, slices.Repeat([][]byte{entry}, length)...))
				for b.Loop() {
					must(b, j.Append(b.Context(), agent.SessionInfo{}, entry))
				}
			})
		}
	}
}

func TestLengthsOfManySessions(t *testing.T) {
	onBoth(t, func(t *testing.T, d database) {
		s := d.connect(t)
		const odd = "50% \"off\"\x00\xff é"
		for _, id := range []string{"plain", odd, "unasked"} {
			must(t, add(t, open(t, s, id), "entry"))
		}
		got, err := s.Lengths(t.Context(), []string{"plain", odd, "absent"})
		if want := map[string]int{"plain": 1, odd: 1}; !maps.Equal(got, want) {
			t.Errorf("got %v, %v", got, err)
		}
	})
}

// A long answer is many entries of one append.
func TestALongAnswerComesBackWhole(t *testing.T) {
	answer := strings.Repeat("Crème \"fraîche\".\x00\n", 40_000)
	onBoth(t, func(t *testing.T, d database) {
		a, err := agent.New(agent.Config{Model: agenttest.NewModel(agenttest.Say(answer)), Store: d.connect(t)})
		must(t, err)
		_, err = a.Run(t.Context(), agent.Input{Session: "s", Prompt: "go"})
		must(t, err)
		s, err := agent.Load(t.Context(), d.connect(t), "s")
		must(t, err)
		if got := s.Messages[1].Text(); got != answer {
			t.Errorf("the answer has %d bytes of %d", len(got), len(answer))
		}
	})
}
