package oauth

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/belay-go/belay/mcphub"
	"github.com/belay-go/belay/secret"
)

// Login signs in to server now, whether or not a token is stored. It needs
// [Config.OpenURL], unless the server has client credentials.
func (a *Authorizer) Login(ctx context.Context, server *mcphub.Server) error {
	if err := a.login(ctx, server); err != nil {
		return signInError(server.Name, masked(server, err))
	}
	return nil
}

func (a *Authorizer) login(ctx context.Context, server *mcphub.Server) error {
	if err := checkServer(server); err != nil {
		return err
	}
	if a.cfg.OpenURL == nil && !server.OAuth.ClientCredentials {
		return errors.New("Config.OpenURL is not set; a service calls Begin and Finish")
	}
	id := a.account(server)
	unlock, err := a.lock(ctx, id.signInKey())
	if err != nil {
		return err
	}
	defer unlock()
	p, err := a.planUnasked(ctx, server)
	if err != nil {
		return err
	}
	g, err := a.signIn(ctx, p)
	if err == nil {
		a.announce(ctx, id, server.Name, g)
	}
	return err
}

func (a *Authorizer) signIn(ctx context.Context, p *plan) (*grant, error) {
	if p.server.OAuth.ClientCredentials {
		return a.signInAsClient(ctx, p)
	}
	return a.signInByBrowser(ctx, p)
}

// An attempt is the outcome of a sign-in that a refusal started. It is kept so
// that a person is not asked again in vain.
type attempt struct {
	token secret.Value
	err   error
}

func (a *Authorizer) lastAttempt(id account) *attempt {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.attempts[id]
}

// signInOnce signs in, unless another sign-in ends first. before is the last
// attempt at the time of the refusal.
func (a *Authorizer) signInOnce(ctx context.Context, server *mcphub.Server, c challenge, refused string, before *attempt) (*grant, error) {
	id := a.account(server)
	unlock, err := a.lock(ctx, id.signInKey())
	if err != nil {
		return nil, err
	}
	defer unlock()
	rec, err := load[record](ctx, a, id.recordKey())
	if err != nil || rec.Grant.supersedes(refused) {
		return rec.Grant, err
	}
	if last := a.lastAttempt(id); last != before && last.err != nil {
		return nil, last.err
	}

	var g *grant
	p, err := a.plan(ctx, server, c)
	if err == nil {
		g, err = a.signIn(ctx, p)
	}
	if err != nil {
		err = fmt.Errorf("sign-in failed: %w", masked(server, err))
	}
	if ctx.Err() == nil {
		a.mu.Lock()
		a.attempts[id] = &attempt{secret.New(g.token()), err}
		a.mu.Unlock()
	}
	if err != nil {
		return nil, err
	}
	if !server.OAuth.ClientCredentials {
		a.announce(ctx, id, server.Name, g)
	}
	return g, nil
}

// A SignOut describes what [Authorizer.Logout] did.
type SignOut struct {
	WasSignedIn bool

	// NotRevoked, if set, is why the issuer was not told. The tokens are
	// forgotten all the same, but a copy of them would work until it expires.
	NotRevoked error
}

// Logout forgets the tokens and the client registration for server, and asks
// the issuer to revoke the tokens.
func (a *Authorizer) Logout(ctx context.Context, server *mcphub.Server) (*SignOut, error) {
	grants, err := a.forget(ctx, server)
	out := &SignOut{}
	for _, g := range grants { // also if a copy could not be deleted
		if g.token() != "" {
			g.Client = g.Client.current(&server.OAuth)
			out.WasSignedIn = true
			out.NotRevoked = cmp.Or(out.NotRevoked, masked(server, a.network.from(server.URL).revoke(ctx, g)))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot sign out of '%s': %w", server.Name, err)
	}
	return out, nil
}

// forget returns the grants that were held, of which some may be nil.
func (a *Authorizer) forget(ctx context.Context, server *mcphub.Server) ([]*grant, error) {
	if server.Unusable != nil {
		return nil, server.Unusable // its URL, and so its account, is unknown
	}
	id := a.account(server)
	unlock, err := a.lock(ctx, id.recordKey())
	if err != nil {
		return nil, err
	}
	defer unlock()
	rec, err := load[record](ctx, a, id.recordKey())
	if err != nil {
		return nil, err
	}
	var earlier record
	if local, ok := a.cfg.Store.(*localStore); ok {
		_ = json.Unmarshal(local.leftover(ctx, id.recordKey()), &earlier) // mostly there is none
	}
	defer a.remember(id, nil)
	return []*grant{rec.Grant, earlier.Grant}, errors.Join(a.cfg.Store.Delete(ctx, id.recordKey()), a.cfg.Store.Delete(ctx, id.challengeKey()))
}
