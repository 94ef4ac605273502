// Package gateway offers tools as an MCP server, to a client of any revision.
// Each call takes the same way as an agent's: through the policy, a person's
// approval, the journal and the masking of credentials. Behind a hub's tools it
// also relays resources, prompts, notifications and the servers' own questions.
package gateway

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/belay-go/belay/gateway/internal/calls"
	"github.com/belay-go/belay/gateway/internal/offer"
	"github.com/belay-go/belay/internal/gate"
	"github.com/belay-go/belay/policy"
	"github.com/belay-go/belay/tool"
)

// A Gateway is an MCP server. It is safe for concurrent use.
type Gateway struct {
	cfg     *Config
	handler tool.Handler // nil if no middleware wraps calls

	life context.Context
	end  context.CancelFunc
	work sync.WaitGroup

	reloading sync.Mutex
	policy    atomic.Pointer[policy.Policy]

	mu    sync.Mutex
	users map[string]*user
}

var (
	errClosed  = errors.New("the gateway is closed")
	errNoUser  = errors.New("each user has tools of their own, but the request names no user")
	errTooMany = errors.New("the gateway has too many users at once")
)

// New checks cfg and returns a gateway, which must be closed.
func New(cfg Config) (*Gateway, error) {
	checked, err := cfg.checked()
	if err != nil {
		return nil, err
	}
	g := &Gateway{cfg: checked, users: map[string]*user{}}
	g.policy.Store(cfg.Policy)
	for _, m := range slices.Backward(cfg.Middleware) {
		if m.WrapTool == nil {
			continue
		}
		if g.handler == nil {
			g.handler = gate.Send
		}
		g.handler = m.WrapTool(g.handler)
	}
	g.life, g.end = context.WithCancel(context.Background())
	g.work.Go(g.maintain)
	if cfg.Reload != nil {
		g.work.Go(g.keepReloading)
	}
	return g, nil
}

// Check lists Config.Tools, and returns what would keep a client from using
// them, such as a collision of names or a rule that names no argument.
func (g *Gateway) Check(ctx context.Context) error {
	u, err := g.user("")
	if err != nil {
		return err
	}
	_, err = u.offer(ctx, offer.Patience{Unlimited: true})
	return err
}

// Serve speaks with one client over a pair of streams, such as standard input
// and output, until the client leaves or ctx ends. A line that is no message, or
// has more than 16 MiB or 500,000 keys and values, is answered with an error.
func (g *Gateway) Serve(ctx context.Context, in io.ReadCloser, out io.WriteCloser) error {
	u, err := g.user("")
	if err != nil {
		return err
	}
	session, err := u.connect(ctx, in, out)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { u.disconnect(session) })()
	err = session.Wait()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// Close ends every client's session, and cancels the calls under way. It does
// not close the tools or the store.
func (g *Gateway) Close() error {
	g.mu.Lock()
	g.end()
	users := g.users
	g.users = nil
	g.mu.Unlock()
	for _, u := range users {
		g.work.Go(u.close)
	}
	g.work.Wait()
	return nil
}

// user returns the part of the gateway that serves one user.
func (g *Gateway) user(name string) (*user, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	u := g.users[name]
	switch {
	case g.life.Err() != nil:
		return nil, errClosed
	case name == "" && g.cfg.ToolsFor != nil:
		return nil, errNoUser
	case u == nil && len(g.users) >= maxUsers:
		return nil, errTooMany
	case u == nil:
		u = newUser(g, name)
		g.users[name] = u
	}
	u.lastUsed = time.Now()
	return u, nil
}

// reload returns the policy that holds from now on.
func (g *Gateway) reload() (*policy.Policy, error) {
	if g.cfg.Reload == nil {
		return g.cfg.Policy, nil
	}
	g.reloading.Lock()
	defer g.reloading.Unlock()
	next, err := g.cfg.Reload()
	if err != nil || g.policy.Swap(next) == next {
		return next, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, u := range g.users {
		if u.latest.Load() != nil {
			u.notices.relist()
		}
	}
	return next, nil
}

// keepReloading lets clients hear of a change before their next request.
func (g *Gateway) keepReloading() {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-g.life.Done():
			return
		case <-ticker.C:
			_, _ = g.reload() // the next request gets the same error
		}
	}
}

// maintain keeps memory and the store bounded.
func (g *Gateway) maintain() {
	const pruneInterval = time.Hour
	prune := time.NewTimer(0)
	forget := time.NewTicker(userIdleTime)
	defer prune.Stop()
	defer forget.Stop()
	for {
		select {
		case <-g.life.Done():
			return
		case <-forget.C:
			g.forgetIdleUsers()
		case <-prune.C:
			err := calls.Prune(g.life, g.cfg.Store, g.cfg.Retention)
			if err != nil && g.life.Err() == nil {
				g.cfg.Logger.Warn("cannot prune old calls", "error", err)
			}
			prune.Reset(pruneInterval)
		}
	}
}

func (g *Gateway) forgetIdleUsers() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for name, u := range g.users {
		if time.Since(u.lastUsed) > userIdleTime && !u.isBusy() {
			delete(g.users, name)
			g.work.Go(u.close)
		}
	}
}
