package mcphub

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/belay-go/belay/internal/relay"
	"github.com/belay-go/belay/mcphub/internal/clock"
	"github.com/belay-go/belay/mcphub/internal/session"
	"github.com/belay-go/belay/secret"
)

// An upstream is one server of a pool: its connection, what it offers, and its recovery.
type upstream struct {
	server *Server
	pool   *pool
	mask   *secret.Masker
	log    *slog.Logger

	life context.Context // ends with the pool, or after its entry has gone
	end  context.CancelCauseFunc
	late bool // it was added to a hub in use

	prefix     string // of its published names
	ordinal    int    // its place among the servers with that prefix, from 1
	duplicates int    // how many have that prefix

	stale       atomic.Bool // the tools must be listed again before they are used
	signInTried atomic.Bool // keeps background retries from asking a person again and again
	unanswered  atomic.Bool // it has asked a question with nobody to answer
	loadStored  sync.Once
	pinning     sync.Mutex // orders the making of offers with changes to the pin
	reported    Status     // guarded by pool.reporting

	callers relay.Callers // of a gateway

	mu       sync.Mutex
	session  *session.Session // nil while down
	offer    *offer           // nil while the server is skipped
	attempt  *attempt         // under way
	details  Status
	err      error
	outage   error // why the latest attempt failed; the same through retries, so that the list is too
	tried    bool
	retrying bool
	retired  bool

	failing   bool // it has failed since it last answered a call
	restartAt time.Time
	restarts  *backoff.ExponentialBackOff
}

func newUpstream(p *pool, s *Server) *upstream {
	u := &upstream{
		server: s, pool: p, mask: p.mask, log: p.cfg.Logger.With("server", s.Name),
		restarts: clock.NewBackoff(100*time.Millisecond, 3*time.Second),
	}
	u.life, u.end = context.WithCancelCause(p.ctx)
	if s.Unusable != nil {
		u.err = u.failure(s.Unusable)
		u.outage = u.err
	}
	return u
}

// relistWait is how long a server whose tools have changed may hold up the others.
const relistWait = 5 * time.Second

// prepare does what List needs of the server, and no more.
func (u *upstream) prepare(ctx context.Context) error {
	u.invalidateIfExpired()
	if u.server.Required {
		_, o, err := u.ready(ctx)
		if err != nil {
			return err
		}
		return o.untrusted
	}
	if u.server.Unusable != nil {
		return nil
	}
	u.offerStored(ctx)
	u.mu.Lock()
	unknown := u.offer == nil
	outdated := u.session != nil && (u.stale.Load() || u.attempt != nil)
	awaited := u.attempt != nil && u.attempt.awaited
	var a *attempt
	if outdated || awaited || !u.tried && (unknown || !u.server.Lazy) {
		a = u.begin(u.life)
	}
	u.mu.Unlock()
	if a == nil {
		return nil
	}

	// A failure becomes an outage.
	brief, cancel := context.WithDeadline(ctx, a.began.Add(relistWait))
	defer cancel()
	switch {
	case outdated:
		_, _, _ = u.ready(brief)
	case awaited:
		_ = a.wait(brief)
	case unknown && !u.late:
		_ = a.wait(ctx)
	}
	return nil
}

// ready returns a live session and the server's present offer.
func (u *upstream) ready(ctx context.Context) (*session.Session, *offer, error) {
	if u.server.Unusable != nil {
		return nil, nil, u.failure(u.server.Unusable)
	}
	for first := true; ; first = false {
		u.mu.Lock()
		s, o := u.session, u.offer
		joined := u.attempt != nil
		if s != nil && s.Usable() && !joined && !u.stale.Load() {
			u.mu.Unlock()
			return s, o, nil
		}
		a := u.begin(u.life)
		u.mu.Unlock()
		if err := a.wait(ctx); err != nil {
			return nil, nil, err
		}
		// An attempt that was already under way may have listed before the latest change.
		if !joined || !first {
			return a.session, a.offer, nil
		}
	}
}

// refresh is ready with a list that was asked for after it was called.
func (u *upstream) refresh(ctx context.Context) (*offer, error) {
	u.mu.Lock()
	earlier := u.attempt
	u.mu.Unlock()
	if earlier != nil {
		if err := waitAll(ctx, earlier); err != nil {
			return nil, err
		}
	}
	u.mu.Lock()
	u.forgetFailures()
	u.mu.Unlock()
	u.invalidate()
	_, o, err := u.ready(ctx)
	return o, err
}

func (u *upstream) invalidate() {
	u.stale.Store(true)
	u.pool.version.Add(1)
}

// invalidateIfExpired acts on the list's TTL.
func (u *upstream) invalidateIfExpired() {
	u.mu.Lock()
	expired := u.session != nil && u.attempt == nil && isPast(u.session.ToolsExpiry())
	u.mu.Unlock()
	if expired {
		u.invalidate()
	}
}

func isPast(t time.Time) bool { return !t.IsZero() && !time.Now().Before(t) }

// drop gives up a session. Its tools stay listed, and the next call reconnects.
func (u *upstream) drop(s *session.Session, cause error) {
	s.Retire()
	u.mu.Lock()
	if u.session == s {
		u.session = nil
		u.err = u.failure(cause)
		u.noteFailure()
		u.pool.version.Add(1)
	}
	u.mu.Unlock()
	u.report()
}

// noteFailure holds back the restart of a server that keeps failing. The first
// is at once. The caller holds u.mu.
func (u *upstream) noteFailure() {
	if u.failing {
		u.restartAt = time.Now().Add(u.restarts.NextBackOff())
	}
	u.failing = true
}

// forgetFailures lets the next restart be at once. The caller holds u.mu.
func (u *upstream) forgetFailures() {
	u.failing = false
	u.restartAt = time.Time{}
	u.restarts.Reset()
}

// observe learns from how a request on s went.
func (u *upstream) observe(s *session.Session, err error) {
	switch {
	case errors.Is(err, session.ErrGone), err != nil && !s.Usable():
		u.drop(s, err)
	case err == nil, errors.Is(err, session.ErrUnreachable):
		u.setErr(s, u.failure(err))
	}
	if u.server.Required && errors.Is(err, session.ErrTransport) && !errors.Is(err, ErrNeedsLogin) {
		u.invalidate() // the next List finds out whether the server is lost
	}
}

func (u *upstream) setErr(s *session.Session, err error) {
	u.mu.Lock()
	changed := u.session == s && (u.err != nil || err != nil)
	if changed {
		u.err = err
	}
	if err == nil {
		u.forgetFailures()
	}
	u.mu.Unlock()
	if changed {
		u.report()
	}
}

func (u *upstream) currentSession() *session.Session {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.session
}

func (u *upstream) currentOffer() *offer {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.offer
}
