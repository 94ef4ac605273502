package mcphub

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/belay-go/belay/internal/toolname"
	"github.com/belay-go/belay/mcphub/internal/session"
)

var errReplaced = errors.New("its entry was changed or removed")

// A roster is the servers that a pool has at one time. It never changes.
type roster struct {
	servers []Server
	all     []*upstream // as configured
	enabled []*upstream
	byName  map[string]*upstream
}

// SetServers replaces [Config.Servers] while the hub is in use. A server whose
// entry is the same keeps its connection; its pin and its sign-in are read again,
// and if it is down it is tried at once. Any other ends once its calls have. List does
// not wait for a new server, unless that is required.
func (h *Hub) SetServers(servers []Server) error {
	h.closing.Lock()
	defer h.closing.Unlock()
	p := h.pool.Load()
	cfg := *p.cfg
	cfg.Servers = servers
	checked, err := cfg.checked()
	if err != nil {
		return err
	}
	for i := range checked.Servers {
		checked.Servers[i].addSecrets(p.mask)
	}
	if tracker, ok := cfg.Authorizer.(SignInTracker); ok {
		tracker.AddServers(checked.Servers)
	}

	previous := p.roster.Load()
	next := p.newRoster(checked.Servers, previous)
	p.roster.Store(next)
	for _, u := range previous.all {
		if next.byName[u.server.Name] == u {
			u.recheck()
		} else {
			u.retire()
		}
	}
	p.version.Add(1)
	return nil
}

// newRoster takes over from previous, which may be nil, the upstreams that it can.
func (p *pool) newRoster(servers []Server, previous *roster) *roster {
	prefixOf := func(s *Server) string { return toolname.Normalize(s.Name) + "__" }
	duplicates := map[string]int{}
	for i := range servers {
		duplicates[prefixOf(&servers[i])]++
	}

	r := &roster{servers: servers, byName: map[string]*upstream{}}
	ordinals := map[string]int{}
	for i := range servers {
		s := &servers[i]
		u := newUpstream(p, s)
		u.prefix = prefixOf(s)
		ordinals[u.prefix]++
		u.ordinal = ordinals[u.prefix]
		u.duplicates = duplicates[u.prefix]
		u.late = previous != nil
		if u.late && u.sameAs(previous.byName[s.Name]) {
			u.end(nil)
			u = previous.byName[s.Name]
		}
		r.all = append(r.all, u)
		r.byName[s.Name] = u
		if !s.Disabled {
			r.enabled = append(r.enabled, u)
		}
	}
	return r
}

func (u *upstream) sameAs(other *upstream) bool {
	if other == nil || u.ordinal != other.ordinal || u.duplicates != other.duplicates {
		return false
	}
	a := *u.server
	b := *other.server
	if a.HTTPClient != b.HTTPClient || fmt.Sprint(a.Unusable) != fmt.Sprint(b.Unusable) {
		return false
	}
	a.Unusable = b.Unusable
	return reflect.DeepEqual(a, b)
}

// recheck finds out what another process may have changed: a pin, or a sign-in.
func (u *upstream) recheck() {
	signedIn := u.gainedSignIn()
	u.mu.Lock()
	if u.outage != nil && u.server.Unusable == nil {
		a := u.begin(context.WithValue(u.life, backgroundKey{}, true))
		a.awaited = a.awaited || signedIn
	}
	withholds := u.offer != nil && u.offer.untrusted != nil
	u.mu.Unlock()
	if !withholds {
		return
	}
	u.pinning.Lock()
	err := u.applyPin(u.life)
	u.pinning.Unlock()
	if err != nil {
		u.log.Warn("cannot read the pin again", "error", err)
	}
	u.announce(session.ToolsChanged, nil)
}

// retire takes no more calls, and ends the server after those under way.
func (u *upstream) retire() {
	u.mu.Lock()
	u.retired = true
	s := u.session
	u.mu.Unlock()
	if s == nil {
		u.end(errReplaced)
		return
	}
	s.Retire()
	u.pool.spawn(func() {
		<-s.Done()
		u.end(errReplaced)
	})
}
