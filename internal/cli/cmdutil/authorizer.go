package cmdutil

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/belay-go/belay/internal/cli/exit"
	"github.com/belay-go/belay/internal/cli/printer"
	"github.com/belay-go/belay/internal/workspace"
	"github.com/belay-go/belay/mcphub"
	"github.com/belay-go/belay/oauth"
	"github.com/belay-go/belay/secret"
)

// An Authorizer is the user's sign-ins, as a hub sees them.
type Authorizer struct {
	*oauth.Authorizer

	// prepare runs before a token is looked for. A fault in the credential
	// settings thus fails no command whose servers are all local.
	prepare func() error
}

// Authorizer returns the sign-ins of cfg's servers, and declares their tokens to
// the masker. It does no I/O until it is used. prompts holds the functions that
// talk to the user; without them, it never starts a sign-in.
func (f *Factory) Authorizer(cfg *workspace.Config, prompts oauth.Config) *Authorizer {
	store, storeErr := workspace.CredentialStore()
	settings := prompts
	settings.Store = store
	settings.IntranetHosts = workspace.IntranetHosts()
	settings.Logger = f.Logger()
	settings.SignedIn = func(s *oauth.SignIn) {
		workspace.AnnounceSignIns()
		f.Print.Notef("Signed in to %s. The token is kept in %s.", s.Server, s.KeptIn)
	}
	settings.MovedToFile = func(path string) {
		f.Print.Warnf("the system keychain refused a token, so it is now kept in %s", path)
	}
	auth, _ := oauth.New(settings) // only a RedirectURL can be wrong

	prepare := sync.OnceValue(func() error {
		auth.AddServers(cfg.AllServers()) // a hub knows only those that --only leaves
		if storeErr != nil {
			return exit.UsageError(storeErr)
		}
		return nil
	})
	a := &Authorizer{Authorizer: auth, prepare: prepare}
	f.Secrets.Include(a)
	return a
}

// SignInID implements [mcphub.SignInTracker].
func (a *Authorizer) SignInID(ctx context.Context, server *mcphub.Server) (string, error) {
	if err := a.prepare(); err != nil {
		return "", err
	}
	return a.Authorizer.SignInID(ctx, server)
}

// Token implements [mcphub.Authorizer].
func (a *Authorizer) Token(ctx context.Context, server *mcphub.Server) (secret.Value, error) {
	if err := a.prepare(); err != nil {
		return secret.Value{}, err
	}
	return a.Authorizer.Token(ctx, server)
}

// Renew implements [mcphub.Authorizer]. Its error names the command that signs in.
func (a *Authorizer) Renew(ctx context.Context, server *mcphub.Server, refusal *mcphub.Refusal) (secret.Value, error) {
	if err := a.prepare(); err != nil {
		return secret.Value{}, err
	}
	token, err := a.Authorizer.Renew(ctx, server, refusal)
	if errors.Is(err, mcphub.ErrNeedsLogin) {
		err = fmt.Errorf(`%w; run "belay login %s"`, err, printer.ShellQuote(server.Name))
	}
	return token, err
}

// Login signs in to server now.
func (a *Authorizer) Login(ctx context.Context, server *mcphub.Server) error {
	if err := a.prepare(); err != nil {
		return err
	}
	return a.Authorizer.Login(ctx, server)
}

// Logout revokes and removes a server's sign-in, and tells the user if there was one.
func (f *Factory) Logout(ctx context.Context, cfg *workspace.Config, server *mcphub.Server) (wasSignedIn bool, err error) {
	auth := f.Authorizer(cfg, oauth.Config{})
	if err := auth.prepare(); err != nil {
		return false, err
	}
	outcome, err := auth.Logout(ctx, server)
	if err != nil || !outcome.WasSignedIn {
		return false, err
	}
	workspace.AnnounceSignIns()
	if outcome.NotRevoked != nil {
		f.Print.Warnf("the token is deleted here, but was not revoked: %v", outcome.NotRevoked)
	}
	f.Print.Notef("Signed out of %s.", server.Name)
	return true, nil
}
