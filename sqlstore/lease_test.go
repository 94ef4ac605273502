package sqlstore

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/belay-go/belay/agent"
)

const patience = time.Minute

// await opens a session as soon as it is free.
func await(t *testing.T, s *Store, id string) agent.Journal {
	t.Helper()
	for start := time.Now(); time.Since(start) < patience; time.Sleep(20 * time.Millisecond) {
		if j, err := s.Open(t.Context(), id); !errors.Is(err, agent.ErrBusy) {
			must(t, err)
			t.Cleanup(func() { _ = j.Close() })
			return j
		}
	}
	t.Fatal("the lease never became free")
	return nil
}

func wantLost(t *testing.T, j agent.Journal) {
	t.Helper()
	select {
	case <-j.Lost():
	case <-time.After(patience):
		t.Fatal("the holder was not told that it lost the lease")
	}
}

func TestLeaseIsRenewed(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, d database) {
		t.Parallel()
		s := d.connect(t)
		s.leaseTime = 3 * time.Second
		j := open(t, s, "s")
		time.Sleep(s.leaseTime + 200*time.Millisecond)
		if _, err := d.connect(t).Open(t.Context(), "s"); !errors.Is(err, agent.ErrBusy) {
			t.Errorf("a rival got %v", err)
		}
		must(t, add(t, j, "entry"))
	})
}

func TestOneRenewalServesEveryLease(t *testing.T) {
	onBoth(t, func(t *testing.T, d database) {
		s := d.waitingForLocks().connect(t)
		s.leaseTime = time.Hour // so that none is renewed but by the test
		var leases []*lease
		for _, id := range []string{"a", "b", "c", "taken"} {
			l := open(t, s, id).lease
			l.mu.Lock()
			l.renewed = time.Now().Add(-s.renewalInterval())
			l.mu.Unlock()
			leases = append(leases, l)
		}
		execute(t, s, `UPDATE belay_leases SET expires = 0`)
		execute(t, s, `UPDATE belay_leases SET holder = 'rival' WHERE name = 'session/taken'`)

		must(t, leases[0].renew(patience))
		var renewed int
		must(t, s.db.QueryRow(`SELECT count(*) FROM belay_leases WHERE expires > 0`).Scan(&renewed))
		if renewed != 3 || leases[2].age() >= s.renewalInterval() || leases[3].age() < s.renewalInterval() {
			t.Errorf("%d leases were renewed, want all but the rival's", renewed)
		}
	})
}

func TestABurstOpensFewConnections(t *testing.T) {
	s := newPostgres(t).connect(t)
	var burst sync.WaitGroup
	for range 40 {
		burst.Go(func() {
			err := s.read(t.Context(), func(ctx context.Context) error {
				_, err := s.db.ExecContext(ctx, `SELECT pg_sleep(0.02)`)
				if inUse := s.db.Stats().InUse; inUse > 8 {
					t.Errorf("%d connections are in use", inUse)
				}
				return err
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	burst.Wait()
}

func TestLeaseEndsWithinTenSeconds(t *testing.T) {
	onBoth(t, func(t *testing.T, d database) {
		s := d.connect(t)
		open(t, s, "s")
		var left int
		must(t, s.db.QueryRow(`SELECT expires - `+s.dialect.now+` FROM belay_leases`).Scan(&left))
		if left <= 0 || left >= 10_000 {
			t.Errorf("the lease has %d ms left", left)
		}
	})
}

// expire ends every lease behind its holder's back, as a suspension does.
func expire(t *testing.T, s *Store) {
	execute(t, s, `UPDATE belay_leases SET expires = expires - 10000`)
}

// waitingForLocks lets a test's own statements wait for SQLite's lock.
func (d database) waitingForLocks() database {
	if d.dialect == SQLite {
		d.source += "?_pragma=busy_timeout(10000)"
	}
	return d
}

// openAsleep opens a session whose holder renews its lease only when it writes.
func openAsleep(t *testing.T, s *Store, id string) *journal {
	j := open(t, s, id)
	must(t, add(t, j, "early"))
	j.lease.setRenewed(time.Now().Add(time.Hour))
	return j
}

func TestLeaseIsTakenAgainIfNobodyElseWrote(t *testing.T) {
	onBoth(t, func(t *testing.T, d database) {
		s := d.waitingForLocks().connect(t)
		alone := openAsleep(t, s, "alone")
		visited := openAsleep(t, s, "visited")
		expire(t, s)
		if infos, err := s.List(t.Context(), agent.Filter{AllOwners: true, Status: agent.StatusInterrupted}); len(infos) != 2 {
			t.Errorf("listed as interrupted: %v, %v", infos, err)
		}
		must(t, open(t, s, "visited").Close())

		for id, j := range map[string]*journal{"alone": alone, "visited": visited} {
			must(t, add(t, j, "late"))
			wantEntries(t, s, id, "early late")
			if _, err := s.Open(t.Context(), id); !errors.Is(err, agent.ErrBusy) {
				t.Errorf("%s: a rival got %v", id, err)
			}
		}
	})
}

func TestLateWritesAreRefusedAfterARival(t *testing.T) {
	onBoth(t, func(t *testing.T, d database) {
		s := d.waitingForLocks().connect(t)
		rival := d.waitingForLocks().connect(t)
		taken := openAsleep(t, s, "taken")
		written := openAsleep(t, s, "written")
		deleted := openAsleep(t, s, "deleted")
		expire(t, s)
		next := open(t, rival, "taken")
		gone := open(t, rival, "written")
		must(t, errors.Join(add(t, gone, "next"), gone.Close(), rival.Delete(t.Context(), "deleted")))

		for _, err := range []error{add(t, taken, "late"), add(t, written, "late"), deleted.PutBlob(t.Context(), "b", nil)} {
			if !errors.Is(err, agent.ErrLeaseLost) {
				t.Errorf("a late write got %v", err)
			}
		}
		wantLost(t, taken)
		must(t, taken.Close())
		must(t, add(t, next, "next"))
		wantEntries(t, s, "taken", "early next")
		wantEntries(t, s, "written", "early next")
		open(t, rival, "written") // the refused write left no lease behind
	})
}

func TestRenewalGoesOnAfterASuspension(t *testing.T) {
	t.Parallel()
	s := newSQLite(t).waitingForLocks().connect(t)
	j := open(t, s, "s")
	expire(t, s)
	j.lease.mu.Lock()
	j.lease.renewed = time.Now().Add(-time.Hour)
	j.lease.mu.Unlock()
	for j.lease.age() >= time.Hour {
		select {
		case <-j.Lost():
			t.Fatal("the lease was given up without a try")
		case <-time.After(20 * time.Millisecond):
		}
	}
	must(t, add(t, j, "result"))
}

func TestClockThatGoesBackFreesOnlyADeadHoldersLease(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, d database) {
		t.Parallel()
		s := d.waitingForLocks().connect(t)
		s.leaseTime = 3 * time.Second
		live := open(t, s, "live")
		dead := open(t, s, "dead")
		must(t, add(t, dead, "early"))
		dead.lease.cancel()
		<-dead.lease.renewalDone
		execute(t, s, `UPDATE belay_leases SET expires = expires + 3600000`)

		if _, err := d.connect(t).Open(t.Context(), "live"); !errors.Is(err, agent.ErrBusy) {
			t.Errorf("the rival of a live holder got %v", err)
		}
		must(t, add(t, live, "entry"))
		if infos, err := s.List(t.Context(), agent.Filter{AllOwners: true, Status: agent.StatusInterrupted}); len(infos) != 1 {
			t.Errorf("listed as interrupted: %v, %v", infos, err)
		}
		must(t, add(t, open(t, s, "dead"), "next"))
	})
}

func TestHolderFrozenInsideATransaction(t *testing.T) {
	t.Parallel()
	d := newPostgres(t)
	s := d.connect(t)
	s.leaseTime = 2 * time.Second
	j := open(t, s, "s")
	tx, err := s.db.Begin()
	must(t, err)
	must(t, j.lease.extend(t.Context(), tx))

	must(t, add(t, await(t, d.connect(t), "s"), "next"))
	if tx.Commit() == nil {
		t.Error("the frozen holder could commit")
	}
}

func TestBriefOutageLosesNothing(t *testing.T) {
	t.Parallel()
	d, proxy := behindProxy(t, newPostgres(t))
	s := d.connect(t)
	j := open(t, s, "s")
	idle := open(t, s, "idle")
	proxy.down.Store(true)
	time.AfterFunc(s.leaseTime/4, func() { proxy.down.Store(false) }) // longer than between two renewals
	must(t, add(t, j, "during"))
	must(t, add(t, idle, "after"))
	wantEntries(t, s, "s", "during")
}

func TestLongOutageLosesTheLease(t *testing.T) {
	t.Parallel()
	direct := newPostgres(t)
	d, proxy := behindProxy(t, direct)
	s := d.connect(t)
	s.leaseTime = 2 * time.Second
	j := open(t, s, "s")
	proxy.down.Store(true)
	if add(t, j, "during") == nil {
		t.Error("an append succeeded with no database")
	}
	wantLost(t, j)
	await(t, direct.connect(t), "s")
}

func TestCommitWithLostAnswerCountsOnce(t *testing.T) {
	d, proxy := behindProxy(t, newPostgres(t))
	s := d.connect(t)
	j := open(t, s, "s")
	proxy.dropCommit.Store(true)
	must(t, add(t, j, "one"))
	must(t, add(t, j, "two"))
	if proxy.dropCommit.Load() {
		t.Fatal("no answer was dropped")
	}
	wantEntries(t, s, "s", "one two")
}

// A proxy relays connections to PostgreSQL, and can fail.
type proxy struct {
	down       atomic.Bool
	dropCommit atomic.Bool // cuts the connection in place of the next answer to a commit
}

func behindProxy(t *testing.T, d database) (database, *proxy) {
	u, err := url.Parse(d.source)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	l := new(proxy)
	target := u.Host
	var wg sync.WaitGroup
	t.Cleanup(func() {
		_ = listener.Close()
		wg.Wait()
	})
	wg.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", target)
			if err != nil {
				t.Error(err)
				return
			}
			wg.Go(func() { l.relay(client, server) })
			wg.Go(func() { l.relay(server, client) })
		}
	})
	u.Host = listener.Addr().String()
	d.source = u.String()
	return d, l
}

func (l *proxy) relay(to, from io.ReadWriteCloser) {
	defer to.Close()
	defer from.Close()
	for buf := make([]byte, 1<<16); ; {
		n, err := from.Read(buf)
		if err != nil || l.down.Load() || bytes.Contains(buf[:n], []byte("COMMIT\x00")) && l.dropCommit.Swap(false) {
			return
		}
		_, _ = to.Write(buf[:n])
	}
}
