package sqlstore

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"
)

// keepRenewing renews the lease whenever writes have not done so, until it
// ends. It gives up once renewals have failed for the rest of a lease's time.
// Time in which the process was suspended does not count.
func (l *lease) keepRenewing() {
	defer close(l.renewalDone)
	defer l.store.leases.Delete(l.holder)

	interval := l.store.renewalInterval()
	minPause := interval / 8
	var failing time.Duration
	for sleep(l.ctx, max(interval-l.age(), minPause)) == nil {
		if l.age() < interval {
			failing = 0
			continue
		}
		left := l.store.leaseTime - interval - failing
		if left <= 0 {
			l.markLost()
			return
		}
		timeout := min(2*interval, left) // a connection that hangs must leave time to try another
		start := time.Now()
		if l.renew(timeout) == nil {
			failing = 0
		} else {
			failing += min(time.Since(start), timeout) + minPause
		}
	}
}

// renew renews the lease, and with it the store's others, so that a thousand
// idle sessions cost the database about as much as one.
func (l *lease) renew(timeout time.Duration) error {
	s := l.store
	deadline := time.Now().Add(timeout)
	ctx, cancel := context.WithDeadline(l.ctx, deadline)
	defer cancel()
	before := l.lastRenewed()
	renewed := func() bool { return l.lastRenewed().After(before) || l.age() < s.renewalInterval() }

	if err := s.renewing.lock(ctx); err != nil {
		return err
	}
	var err error
	if !renewed() { // by the one who held the lock
		err = s.renewAll(deadline)
	}
	s.renewing.unlock()
	if err != nil || renewed() {
		return err
	}
	// Its row is locked, or a rival has had it.
	return l.write(ctx, func(context.Context, *sql.Tx) error { return nil })
}

// renewAll renews, in one statement, the leases that are at least half-way to their renewal.
func (s *Store) renewAll(deadline time.Time) error {
	ctx, cancel := context.WithDeadline(context.Background(), deadline) // no one lease's end may cut it short
	defer cancel()
	due := map[string]*lease{}
	var holders []string
	for _, value := range s.leases.Range {
		if l := value.(*lease); l.age() >= s.renewalInterval()/2 {
			due[l.holder] = l
			holders = append(holders, l.holder)
		}
	}

	d := s.dialect
	statement := `
		UPDATE belay_leases SET expires = ` + d.now + ` + $2
		WHERE name IN (SELECT name FROM belay_leases WHERE holder IN (` + d.listed + `) ` + d.skipLocked + `)
		RETURNING holder`
	var queue mutex // where the database takes several writers, renewals go ahead of the others
	if d.local {
		queue = s.writing
	}
	return s.retry(ctx, queue, func(ctx context.Context) error {
		sent := time.Now()
		renewed, err := queryRows(ctx, s.db, scanText, statement, jsonList(holders), s.leaseTime.Milliseconds())
		if err != nil {
			return err
		}
		for _, holder := range renewed {
			due[holder].setRenewed(sent)
		}
		return nil
	})
}

// jsonList returns texts as the argument of [dialect.listed].
func jsonList(texts []string) string {
	data, _ := json.Marshal(append([]string{}, texts...)) // strings always encode
	return string(data)
}

func (l *lease) age() time.Duration { return time.Since(l.lastRenewed()) }

func (l *lease) lastRenewed() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.renewed
}

func (l *lease) setRenewed(sent time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if sent.After(l.renewed) {
		l.renewed = sent
	}
}
