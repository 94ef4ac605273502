package mcphub

import (
	"context"
	"errors"

	"github.com/belay-go/belay/secret"
)

// ErrNeedsLogin marks a server that wants a sign-in which cannot happen here and now.
var ErrNeedsLogin = errors.New("sign-in needed")

// An Authorizer supplies one user's access tokens. Package oauth has one.
// It is not used for a server with a BearerToken or an Authorization header.
type Authorizer interface {
	// Token returns the token to send to the server, or the zero Value if there
	// is none yet. It is asked before every request, and never starts a sign-in.
	Token(ctx context.Context, server *Server) (secret.Value, error)

	// Renew answers a refusal with a better token, by a refresh or a sign-in.
	// The hub's timeouts stand still meanwhile, since a person may be signing
	// in. An error that wraps [ErrNeedsLogin] asks for a sign-in elsewhere.
	Renew(ctx context.Context, server *Server, refusal *Refusal) (secret.Value, error)
}

// A Refusal is a server's 401, or its 403 for want of a scope.
type Refusal struct {
	Status     int
	Challenges []string     // the WWW-Authenticate headers
	Token      secret.Value // what was sent, if anything
	Again      bool         // Token came from Renew, for this same request
}

// OAuth tunes the sign-in to one server. The zero value works for most.
type OAuth struct {
	Disabled bool // a 401 is a plain failure

	ClientID     string // a pre-registered client, or the URL of a metadata document
	ClientSecret secret.Value
	Scopes       []string // asked for in place of those that the server names

	// Issuer is the only issuer to sign in at, and so the only one to see the
	// client's secret. Without it, the server names its issuer.
	Issuer string

	// RedirectURL pins a local program's redirect, for a client that was registered
	// with it: http://localhost:8123/done, or the same on 127.0.0.1 or [::1].
	RedirectURL string

	// ClientCredentials signs in as the client itself, with no person: by
	// ClientSecret, or by PrivateKey in PEM form.
	ClientCredentials bool
	PrivateKey        secret.Value
}
