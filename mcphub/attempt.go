package mcphub

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/belay-go/belay/mcphub/internal/clock"
	"github.com/belay-go/belay/mcphub/internal/listing"
	"github.com/belay-go/belay/mcphub/internal/session"
)

// An attempt connects, if that is needed, and lists the tools. Everyone who
// needs the server shares one, and it outlives the caller that began it.
type attempt struct {
	began   time.Time
	done    chan struct{}
	awaited bool // List waits a while for it, since a person has just signed in; guarded by the upstream's lock

	signIn  string // the id of the sign-in at its end
	session *session.Session
	offer   *offer
	err     error
}

func (a *attempt) wait(ctx context.Context) error {
	if err := waitAll(ctx, a); err != nil {
		return err
	}
	return a.err
}

// waitAll waits until each attempt has ended, well or not.
func waitAll(ctx context.Context, attempts ...*attempt) error {
	for _, a := range attempts {
		select {
		case <-a.done:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// begin returns the attempt under way, starting one if there is none. The caller holds u.mu.
func (u *upstream) begin(ctx context.Context) *attempt {
	if u.attempt != nil {
		return u.attempt
	}
	a := &attempt{began: time.Now(), done: make(chan struct{})}
	switch {
	case u.retired:
		a.err = u.failure(errReplaced)
	case u.pool.spawn(func() { u.run(ctx, a) }):
		u.attempt = a
		return a
	default:
		a.err = u.failure(errClosed)
	}
	close(a.done)
	return a
}

func (u *upstream) run(ctx context.Context, a *attempt) {
	defer close(a.done)
	u.report()
	before, _ := u.signInID(ctx)
	s, found, err := u.relistOrConnect(ctx)
	after, signInErr := u.signInID(ctx)
	a.signIn = after

	// Connecting may have signed in. But if one sign-in has replaced another
	// meanwhile, the list may be either's, and the next List asks again.
	signIn := cmp.Or(before, after)

	u.pinning.Lock()
	if err == nil {
		if signInErr == nil && signIn == after {
			u.storeList(ctx, found, signIn)
		}
		a.offer, err = u.newOffer(ctx, found, signIn, true)
	}
	if err == nil {
		a.session = s
	} else {
		a.err = u.connectFailure(err)
		if s != nil {
			s.Retire()
		}
	}
	u.settle(a)
	u.pinning.Unlock()
	u.report()
}

// relistOrConnect returns the server's tools, on the present session if that still serves.
func (u *upstream) relistOrConnect(ctx context.Context) (*session.Session, *listing.Listing, error) {
	u.mu.Lock()
	s, previous := u.session, u.offer
	u.mu.Unlock()
	if s == nil {
		return u.connect(ctx)
	}
	if u.signInChanged(ctx) { // the session and its instructions are another account's
		u.drop(s, errSignInChanged)
		return u.connect(ctx)
	}
	found, err := u.list(ctx, s)
	if err == nil {
		return s, found, nil
	}
	// A child that answers is alive, and a restart would cost it its state.
	if u.server.Command != "" && session.Answered(err) && s.Usable() {
		u.log.Warn("cannot list the tools again", "error", u.mask.Error(err))
		return s, previous.listing, nil
	}
	u.drop(s, err)
	if errors.Is(err, ErrNeedsLogin) {
		return nil, nil, err
	}
	return u.connect(ctx)
}

// settle makes an attempt's outcome the server's state.
func (u *upstream) settle(a *attempt) {
	u.mu.Lock()
	defer u.mu.Unlock()
	defer u.pool.version.Add(1)
	u.attempt = nil
	u.tried = true
	u.err = a.err
	if a.err == nil {
		if u.session != a.session {
			u.pool.spawn(func() { u.drop(a.session, a.session.Ended()) })
		}
		u.session = a.session
		u.offer = a.offer
		u.outage = nil
		return
	}

	u.session = nil
	u.noteFailure()
	if u.outage == nil || stateOf(u.outage) != stateOf(a.err) {
		u.outage = a.err
	}
	// A stored list is withdrawn, unless a call could pause for the sign-in that is missing.
	if o := u.offer; o != nil {
		anotherAccount := a.signIn != "" && a.signIn != o.signIn
		if anotherAccount || !o.live && !errors.Is(a.err, ErrNeedsLogin) {
			u.offer = nil
		}
	}
	if !u.server.Required && !u.retrying {
		u.retrying = u.pool.spawn(u.retry)
	}
}

// backgroundKey marks the context of a retry that nobody is waiting for.
type backgroundKey struct{}

// retry keeps trying a server until its outage is over.
func (u *upstream) retry() {
	ctx := context.WithValue(u.life, backgroundKey{}, true)
	waits := clock.NewBackoff(time.Second, time.Minute)
	for clock.Sleep(ctx, waits.NextBackOff()) == nil {
		u.mu.Lock()
		if u.outage == nil {
			u.retrying = false
			u.mu.Unlock()
			return
		}
		a := u.begin(ctx)
		u.mu.Unlock()
		<-a.done
	}
}
