package mcphub

import (
	"context"
	"errors"
	"net/http"
	"sync"

	"github.com/belay-go/belay/secret"
)

var errSignInChanged = errors.New("the sign-in has changed")

func (u *upstream) usesAuthorizer() bool {
	s := u.server
	return u.pool.cfg.Authorizer != nil && s.URL != "" && !s.OAuth.Disabled && s.header().Get("Authorization") == ""
}

// signInID returns the id of the current sign-in to the server, or "" if there
// is none or the Authorizer cannot tell them apart.
func (u *upstream) signInID(ctx context.Context) (string, error) {
	tracker, ok := u.pool.cfg.Authorizer.(SignInTracker)
	if !ok || !u.usesAuthorizer() {
		return "", nil
	}
	return tracker.SignInID(ctx, u.server)
}

// signInChanged reports whether the offer was listed under another sign-in than the current one.
func (u *upstream) signInChanged(ctx context.Context) bool {
	o := u.currentOffer()
	if o == nil || !o.live {
		return false
	}
	id, err := u.signInID(ctx)
	return err == nil && id != o.signIn
}

// gainedSignIn reports whether the server is down for want of a sign-in, and has one now.
func (u *upstream) gainedSignIn() bool {
	if !errors.Is(u.snapshot().outage, ErrNeedsLogin) {
		return false
	}
	id, err := u.signInID(u.life)
	return err == nil && id != ""
}

// followSignIn withdraws an offer that is no longer the account's, so that List
// waits for the new one. After a sign-out it stays, and a call pauses for a sign-in.
func (u *upstream) followSignIn(ctx context.Context) {
	o := u.currentOffer()
	if o == nil || o.signIn == "" {
		return
	}
	id, err := u.signInID(ctx)
	if err != nil || id == "" || id == o.signIn {
		return
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.offer != o {
		return
	}
	if u.session != nil {
		u.session.Retire()
	}
	u.session = nil
	u.offer = nil
	u.tried = false
	u.pool.version.Add(1)
}

// A tokenSource puts the hub's Authorizer to work for one connection.
type tokenSource struct {
	upstream   *upstream
	authorizer Authorizer

	mu     sync.Mutex
	latest secret.Value
}

func (t *tokenSource) Token(ctx context.Context) (secret.Value, error) {
	token, err := t.authorizer.Token(ctx, t.upstream.server)
	if err == nil {
		t.note(ctx, token)
	}
	return token, err
}

func (t *tokenSource) Renew(ctx context.Context, resp *http.Response, refused secret.Value, again bool) (secret.Value, error) {
	u := t.upstream
	triedBefore := u.signInTried.Swap(true)
	if triedBefore && ctx.Value(backgroundKey{}) != nil {
		return secret.Value{}, ErrNeedsLogin
	}
	refusal := &Refusal{Status: resp.StatusCode, Challenges: resp.Header.Values("Www-Authenticate"), Token: refused, Again: again}
	token, err := t.authorizer.Renew(ctx, u.server, refusal)
	if err == nil {
		t.note(ctx, token)
	}
	return token, err
}

// note masks a new token, and has the tools listed again if it is another account's.
func (t *tokenSource) note(ctx context.Context, token secret.Value) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if token.Reveal() == t.latest.Reveal() {
		return
	}
	t.latest = token
	u := t.upstream
	if !u.mask.Holds(token.Reveal()) {
		u.mask.Add(token)
	}
	if u.signInChanged(ctx) {
		u.invalidate()
	}
}

func (t *tokenSource) Send(token secret.Value, req *http.Request, next http.RoundTripper) (*http.Response, error) {
	if sender, ok := t.authorizer.(TokenSender); ok {
		return sender.SendToken(t.upstream.server, token, req, next)
	}
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+token.Reveal())
	return next.RoundTrip(req)
}
