package mcphub

import (
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"github.com/belay-go/belay/internal/relay"
	"github.com/belay-go/belay/mcphub/internal/clock"
	"github.com/belay-go/belay/mcphub/internal/content"
	"github.com/belay-go/belay/mcphub/internal/session"
	"github.com/belay-go/belay/tool"
)

// Relay is how package gateway reaches the servers' resources, prompts and
// notifications. Other programs have no use for it.
func (h *Hub) Relay() relay.Servers {
	h.pool.Load().gateway.present.Store(true)
	return hubRelay{h}
}

// A gatewayLink is what a hub keeps for a gateway, from one pool to the next.
type gatewayLink struct {
	present  atomic.Bool
	watchers relay.Watchers
}

type hubRelay struct{ hub *Hub }

func (r hubRelay) Known(ctx context.Context) []relay.Server {
	var servers []relay.Server
	for _, u := range r.hub.use(ctx).roster.Load().enabled {
		if u.server.Approval != tool.Deny {
			servers = append(servers, u.describe())
		}
	}
	return servers
}

func (u *upstream) describe() relay.Server {
	u.mu.Lock()
	o := u.offer
	s := relay.Server{Name: u.server.Name, Prefix: u.prefix}
	s.Reachable = u.outage == nil && (u.tried || u.attempt != nil)
	u.mu.Unlock()
	if o == nil {
		return s
	}
	s.Identity = u.listKey() + u.account(o.signIn)
	for name, t := range o.tools {
		if t.definition.Reader {
			s.Reader = name
		}
	}
	if o.untrusted == nil {
		return s
	}
	for name, b := range u.pool.names() {
		if b.upstream == u && errors.Is(o.withheld[b.tool], ErrUntrusted) {
			s.Withheld = append(s.Withheld, name, b.tool)
		}
	}
	return s
}

func (r hubRelay) List(ctx context.Context, server, method string) ([]json.RawMessage, error) {
	return listOnServer(ctx, r.hub, server, method, func(item gjson.Result, _ bool) json.RawMessage {
		return json.RawMessage(item.Raw)
	})
}

func (r hubRelay) Request(ctx context.Context, server, method string, params map[string]any) (*tool.Result, error) {
	u, err := r.hub.use(ctx).upstream(server)
	if err != nil {
		return nil, err
	}
	raw, err := u.request(ctx, method, params)
	if err != nil {
		return nil, u.failure(err)
	}
	if method == relay.GetPrompt {
		return content.Prompt(raw, u.mask), nil
	}
	return content.Result(raw, u.mask), nil
}

func (r hubRelay) Subscribe(ctx context.Context, server, uri string) (stop func(), err error) {
	u, err := r.hub.use(ctx).upstream(server)
	if err != nil {
		return nil, err
	}
	s, _, err := u.ready(ctx)
	if err != nil {
		return nil, err
	}
	life, stop := context.WithCancel(u.pool.ctx)
	if err := s.Subscribe(life, uri); err != nil {
		stop()
		return nil, u.failure(err)
	}
	go u.pool.resubscribe(life, server, s, uri)
	return stop, nil
}

// resubscribe takes a subscription from one session to the next, until ctx ends.
func (p *pool) resubscribe(ctx context.Context, server string, s *session.Session, uri string) {
	waits := clock.NewBackoff(time.Second, time.Minute)
	changed, _ := json.Marshal(map[string]string{"uri": uri}) // a string always marshals
	for {
		select {
		case <-s.Done():
		case <-ctx.Done():
		}
		if clock.Sleep(ctx, waits.NextBackOff()) != nil {
			return
		}
		u, err := p.upstream(server) // its entry may have been replaced
		if err != nil {
			continue
		}
		next, _, err := u.ready(ctx)
		if err != nil {
			continue
		}
		s = next
		if s.Subscribe(ctx, uri) == nil {
			waits.Reset()
			u.announce(relay.ResourceUpdated, changed) // it may have, while nobody listened
		}
	}
}

func (r hubRelay) Watch(notify func(relay.Notice)) (stop func()) {
	return r.hub.pool.Load().gateway.watchers.Watch(notify)
}

func (u *upstream) announce(method string, params json.RawMessage) {
	u.pool.gateway.watchers.Notify(relay.Notice{Server: u.server.Name, Method: method, Params: params})
}

// relayNotification passes a notification to the client that it is for, or else to the gateway.
func (u *upstream) relayNotification(ctx context.Context, method string, params json.RawMessage) {
	if !u.pool.gateway.present.Load() || u.server.Approval == tool.Deny {
		return
	}
	params = u.mask.JSON(params)
	caller := u.callers.For(ctx)
	if caller != nil && (method == relay.LogMessage || method == relay.ElicitationComplete) {
		caller.Notify(method, params)
		return
	}
	u.announce(method, params)
}

// relayed returns what the server is told of a caller, with the capabilities that it may use.
func (u *upstream) relayed(caller *relay.Caller) *session.Relayed {
	capabilities := u.capabilities()
	delete(capabilities, "elicitation")
	delete(capabilities, "sampling")
	for name, value := range caller.Capabilities {
		if capabilities[name] == nil && (name != "sampling" || u.server.Sampling) {
			capabilities[name] = value
		}
	}
	return &session.Relayed{Meta: caller.Meta, Capabilities: capabilities, LogLevel: caller.LogLevel}
}
