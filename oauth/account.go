package oauth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/belay-go/belay/mcphub"
	"github.com/belay-go/belay/oauth/internal/localstore"
)

// An account identifies the sign-in of one user to one entry: a name at a URL.
// It is made of digests, since a URL can hold a credential.
type account string

func (a *Authorizer) account(server *mcphub.Server) account {
	return account(a.namePrefix(server.Name)) + a.urlAccount(server)
}

// namePrefix starts every account of the user's entries of that name.
func (a *Authorizer) namePrefix(name string) string {
	return digest(a.cfg.User, name)[:16] + "-"
}

// urlAccount leaves the entry's name out, as the first release did.
func (a *Authorizer) urlAccount(server *mcphub.Server) account {
	var machine string // a client that acts for itself is a user of its own
	if server.OAuth.ClientCredentials {
		machine = fmt.Sprintf("%q %q", server.OAuth.ClientID, server.OAuth.Scopes)
	}
	if hasIdentityToken(&server.OAuth) {
		machine = fmt.Sprintf("%q %q %s", server.OAuth.ClientID, server.OAuth.Scopes, a.subjectOf(&server.OAuth))
	}
	return account(digest(a.cfg.User, server.URL, machine))
}

func digest(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:])
}

const (
	recordPrefix    = "token-"
	challengePrefix = "challenge-"
)

func (id account) recordKey() string    { return recordPrefix + string(id) }
func (id account) challengeKey() string { return challengePrefix + string(id) }
func (id account) signInKey() string    { return "sign-in-" + string(id) } // only ever locked

// AddServers names entries that exist side by side. A token that was stored for
// a URL, with no entry's name, serves neither of two entries at that URL. A hub
// calls this for its own servers, at first and whenever they are set anew. All
// tokens are then read from the store again, where another process may have changed them.
func (a *Authorizer) AddServers(servers []mcphub.Server) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for id, cached := range a.cache {
		cached.until = time.Time{} // a request under way still needs its DPoP key
		a.cache[id] = cached
	}
	for i := range servers {
		server := &servers[i]
		if checkServer(server) != nil {
			continue
		}
		id := a.urlAccount(server)
		if a.names[id] == nil {
			a.names[id] = map[string]bool{}
		}
		a.names[id][server.Name] = true
	}
}

func (a *Authorizer) sharesURL(server *mcphub.Server) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	for name := range a.names[a.urlAccount(server)] {
		if name != server.Name {
			return true
		}
	}
	return false
}

// loadRecord returns the record of server. The caller must not hold its lock.
func (a *Authorizer) loadRecord(ctx context.Context, server *mcphub.Server) (record, error) {
	key := a.account(server).recordKey()
	rec, err := load[record](ctx, a, key)
	if err != nil || rec.Grant != nil || rec.Identity != nil || a.sharesURL(server) {
		return rec, err
	}
	if err := a.migrate(ctx, server); err != nil {
		return record{}, err
	}
	return load[record](ctx, a, key) // this process or another may have moved it
}

// migrate moves a record that was stored for server's URL to server's own key.
func (a *Authorizer) migrate(ctx context.Context, server *mcphub.Server) error {
	from := a.urlAccount(server)
	// Nearly always there is none, and finding that out needs no lock.
	old, err := load[record](ctx, a, from.recordKey())
	if err != nil || !old.canMoveTo(server.Name) {
		return err
	}
	unlock, err := a.lock(ctx, from.recordKey())
	if err != nil {
		return err
	}
	defer unlock()
	old, err = load[record](ctx, a, from.recordKey())
	if err != nil || !old.canMoveTo(server.Name) {
		return err
	}

	// The claim is stored first, so that after a crash no second entry takes it.
	old.MovedTo = server.Name
	if err := a.save(ctx, from.recordKey(), old); err != nil {
		return err
	}
	if old.Grant != nil {
		old.Grant.ID = rand.Text()
		old.Grant.Client.Confirmed = !server.OAuth.ClientCredentials // a person signed in there
	}
	err = update(ctx, a, a.account(server).recordKey(), func(rec *record) error {
		if rec.Grant == nil {
			*rec = record{Grant: old.Grant, Registered: old.Registered}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if local, ok := a.cfg.Store.(*localstore.Store); ok && local.FilesOnly {
		return local.DeleteFile(from.recordKey()) // only a logout may open the keychain
	}
	return a.cfg.Store.Delete(ctx, from.recordKey())
}

func (r record) canMoveTo(name string) bool {
	isEmpty := r.Grant == nil && r.Registered == nil
	return !isEmpty && (r.MovedTo == "" || r.MovedTo == name)
}
