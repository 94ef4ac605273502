package gateway

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/belay-go/belay/gateway/internal/offer"
	"github.com/belay-go/belay/internal/clientsession"
	"github.com/belay-go/belay/internal/gate"
	"github.com/belay-go/belay/internal/relay"
	"github.com/belay-go/belay/internal/toolset"
	"github.com/belay-go/belay/secret"
	"github.com/belay-go/belay/tool"
)

var (
	// A server that has not started by then joins later, and clients are told of the change.
	greetingPatience = offer.Patience{Wait: 2 * time.Second, EvenEmpty: true}
	listPatience     = offer.Patience{Wait: 8 * time.Second}
	noPatience       = offer.Patience{EvenEmpty: true}
)

var emptyList = new(tool.List)

// A user is an MCP server for one person's clients. Nothing in it is shared with another's.
type user struct {
	gateway  *Gateway
	name     string
	lastUsed time.Time // guarded by the gateway's lock

	life context.Context
	end  context.CancelFunc
	work sync.WaitGroup

	server    *mcp.Server
	masker    *secret.Masker
	secrets   currentSecrets
	listers   []*offer.Lister
	sessions  *clientsession.Config
	cap       *gate.Cap     // nil if there is none
	slots     chan struct{} // for the calls in flight
	requests  atomic.Int64  // open on HTTP
	answering atomic.Int64  // requests that are owed a reply
	notices   *notices
	routes    routes
	parked    parked

	offering sync.Mutex
	latest   atomic.Pointer[offer.Offer]

	mu        sync.Mutex
	clients   map[*mcp.ServerSession]*client
	stateless *client
}

// currentSecrets knows the credentials behind the latest offer. A pool replaces
// its hubs, and those of every earlier one would pile up.
type currentSecrets struct{ masker atomic.Pointer[secret.Masker] }

func (s *currentSecrets) Mask(text string) string { return s.masker.Load().Mask(text) }

func newUser(g *Gateway, name string) *user {
	cfg := g.cfg
	u := &user{gateway: g, name: name, masker: new(secret.Masker), slots: make(chan struct{}, maxCalls), clients: map[*mcp.ServerSession]*client{}}
	u.masker.Include(cfg.Secrets)
	u.masker.Include(&u.secrets)
	u.life, u.end = context.WithCancel(g.life)
	for _, m := range cfg.Middleware {
		u.addSets(m.Tools, true)
	}
	u.addSets(cfg.Tools, false)
	shared := len(u.listers)
	if cfg.ToolsFor != nil {
		u.addSets([]tool.Set{cfg.ToolsFor(name)}, false)
	}

	u.sessions = &clientsession.Config{
		Store: cfg.Store, Owner: name, Policy: g.policy.Load, Masker: u.masker, Handler: g.handler, Logger: cfg.Logger, MaxParallel: maxCalls,
	}
	if cfg.MaxResultChars > 0 {
		const room = 1 << 30 // a client's window is its own affair
		u.cap = &gate.Cap{Chars: cfg.MaxResultChars, ReadChars: cmp.Or(cfg.ReadChars, cfg.MaxResultChars), Room: room}
	}
	u.stateless = newClient(u, "MCP client", nil)
	u.server = u.newServer()
	u.notices = newNotices(u)
	for i, l := range u.listers {
		if l.Relay != nil {
			u.notices.watch(l.Relay, name == "" || i >= shared)
		}
	}
	return u
}

func (u *user) addSets(sets []tool.Set, fixed bool) {
	for _, set := range sets {
		if holder, ok := set.(secret.Holder); ok {
			u.masker.Include(holder)
		}
		u.listers = append(u.listers, offer.NewLister(set, fixed))
	}
}

func (u *user) newServer() *mcp.Server {
	opts := &mcp.ServerOptions{Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{ListChanged: true}}}
	if slices.ContainsFunc(u.listers, func(l *offer.Lister) bool { return l.Relay != nil }) {
		opts.Capabilities.Resources = &mcp.ResourceCapabilities{ListChanged: true, Subscribe: true}
		opts.Capabilities.Prompts = &mcp.PromptCapabilities{ListChanged: true}
		opts.Capabilities.Completions = &mcp.CompletionCapabilities{}
		opts.Capabilities.Logging = &mcp.LoggingCapabilities{} //nolint:staticcheck // deprecated, but servers still log
		opts.SubscribeHandler = u.subscribe
		opts.UnsubscribeHandler = u.unsubscribe
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "belay", Version: relay.Version()}, opts)
	server.AddReceivingMiddleware(u.dispatch)
	return server
}

// offer returns what the user is offered now. It waits for the live lists if a
// rule seems misspelt, so that no call gets past that rule while they connect.
func (u *user) offer(ctx context.Context, patience offer.Patience) (*offer.Offer, error) {
	o, err := u.list(ctx, patience)
	if err != nil || !o.RulesInDoubt {
		return o, err
	}
	if err := toolset.Confirm(ctx, o.Lists); err != nil {
		return nil, err
	}
	return u.list(ctx, patience)
}

func (u *user) list(ctx context.Context, patience offer.Patience) (*offer.Offer, error) {
	rules, err := u.gateway.reload()
	if err != nil {
		return nil, err
	}
	declared := new(secret.Masker)
	ctx = secret.NewContext(ctx, declared)
	lists := make([]*tool.List, len(u.listers))
	for i, l := range u.listers {
		list, err := l.List(ctx, u.life, patience)
		if err != nil {
			return nil, declared.Error(err)
		}
		lists[i] = cmp.Or(list, emptyList)
	}
	u.offering.Lock()
	defer u.offering.Unlock()
	previous := u.latest.Load()
	if previous != nil && previous.Policy == rules && slices.Equal(previous.Lists, lists) {
		return previous, nil
	}

	cfg := u.gateway.cfg
	listed := make([]offer.Listed, len(lists))
	for i, l := range u.listers {
		declared.Include(lists[i].Secrets)
		listed[i] = offer.Listed{Set: l.Set, List: lists[i], Fixed: l.Fixed, Relay: l.Relay}
		if l.Relay != nil {
			listed[i].Servers = l.Relay.Known(ctx)
		}
	}
	next, err := offer.New(&offer.Config{
		DefaultMode: cfg.DefaultApproval, Policy: rules, Search: cfg.ToolSearch, NoPrefix: cfg.NoPrefix, Cap: u.cap,
		Wrap: func(set tool.Set) tool.Set { return clientSet{set} },
	}, listed, previous)
	if err != nil {
		return nil, err
	}
	u.secrets.masker.Store(declared)
	u.adopt(previous, next)
	return next, nil
}

// adopt makes next the user's offer, and tells whoever needs to know of the difference.
func (u *user) adopt(previous, next *offer.Offer) {
	if previous == nil {
		previous = new(offer.Offer)
	}
	for _, warning := range next.Warnings {
		if !slices.Contains(previous.Warnings, warning) {
			u.gateway.cfg.Logger.Warn(warning)
		}
	}
	u.latest.Store(next)
	u.notices.offerChanged(previous, next)
}

func (u *user) isBusy() bool {
	for range u.server.Sessions() {
		return true
	}
	return len(u.slots) > 0
}

// disconnect cancels a client's calls, and ends its session.
func (u *user) disconnect(session *mcp.ServerSession) {
	u.mu.Lock()
	c := u.clients[session]
	u.mu.Unlock()
	if c != nil {
		c.end()
	}
	_ = session.Close() // it is over either way
}

func (u *user) close() {
	u.mu.Lock()
	u.end()
	u.mu.Unlock()
	u.notices.stop()
	for session := range u.server.Sessions() {
		u.disconnect(session)
	}
	u.work.Wait()
	u.notices.outbox.flush() // nothing may use a hub after this, since that would start its servers again
	for _, l := range u.listers {
		l.Wait()
	}
	u.stateless.close()
}

// spawn runs fn in a goroutine that close waits for, unless the user is closed.
func (u *user) spawn(fn func()) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.life.Err() != nil {
		return false
	}
	u.work.Go(fn)
	return true
}
