package oauth

import (
	"encoding/json"

	"github.com/belay-go/belay/mcphub"
	"github.com/belay-go/belay/oauth/internal/localstore"
	"github.com/belay-go/belay/secret"
)

// Mask returns text without the credentials that a has received or read. With
// a store in a folder, it also masks all that the folder's files now hold,
// whichever server or user they belong to, since a tool may read those files.
func (a *Authorizer) Mask(text string) string {
	if local, ok := a.cfg.Store.(*localstore.Store); ok {
		a.folder.Scan(local, func(data []byte) { declareStored(a.secrets, data) })
	}
	return a.secrets.Mask(text)
}

// Partial is [secret.Masker.Partial] for the tokens that Mask has met.
func (a *Authorizer) Partial(text string) int { return a.secrets.Partial(text) }

// maskError removes the server's configured credentials, and all tokens, from err.
func (a *Authorizer) maskError(server *mcphub.Server, err error) error {
	if err == nil {
		return nil
	}
	var m secret.Masker
	m.Include(a.secrets)
	m.AddURL(server.URL)
	m.Add(server.OAuth.ClientSecret)
	if provider := server.OAuth.IdentityProvider; provider != nil {
		m.Add(provider.ClientSecret)
	}
	for _, s := range server.Secrets {
		m.Add(s)
	}
	for name, value := range server.Headers {
		m.AddHeader(name, value)
	}
	return m.Error(err)
}

// declareStored tells m of the credentials in a stored value of any kind.
func declareStored(m *secret.Masker, data []byte) {
	var flows []flow
	if json.Unmarshal(data, &flows) == nil {
		for _, f := range flows {
			m.Add(secret.New(f.Verifier))
			f.Grant.declare(m)
		}
		return
	}
	var value struct {
		record
		Secret string `json:"secret"` // of a program's own, kept in the same store
	}
	_ = json.Unmarshal(data, &value) // whatever could be decoded is declared
	m.Add(secret.New(value.Secret))
	value.Grant.declare(m)
	value.Identity.declare(m)
	value.Registered.declare(m)
}

func (g *grant) declare(m *secret.Masker) {
	if g == nil {
		return
	}
	m.Add(secret.New(g.AccessToken))
	m.Add(secret.New(g.RefreshToken))
	m.Add(secret.New(g.IDToken))
	m.Add(secret.New(g.DPoPKey))
	g.Client.declare(m)
}

func (c *client) declare(m *secret.Masker) {
	if c == nil || c.Secret == "" {
		return
	}
	m.Add(secret.New(c.Secret))
	m.Add(secret.New(c.basicCredentials()))
}
