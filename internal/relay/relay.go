// Package relay is what a gateway needs of MCP servers beyond their tools, and
// what those servers need of the gateway's client. Parameters and results pass
// through it as JSON, with credentials masked.
package relay

import (
	"context"
	"encoding/json"
	"runtime/debug"
	"sync"

	"github.com/belay-go/belay/tool"
)

// The protocol's methods that both sides name.
const (
	ListResources = "resources/list"
	ListTemplates = "resources/templates/list"
	ReadResource  = "resources/read"
	ListPrompts   = "prompts/list"
	GetPrompt     = "prompts/get"
	Complete      = "completion/complete"

	Elicit    = "elicitation/create"
	Sample    = "sampling/createMessage"
	ListRoots = "roots/list"

	ToolsChanged        = "notifications/tools/list_changed"
	PromptsChanged      = "notifications/prompts/list_changed"
	ResourcesChanged    = "notifications/resources/list_changed"
	ResourceUpdated     = "notifications/resources/updated"
	LogMessage          = "notifications/message"
	ElicitationComplete = "notifications/elicitation/complete"
)

// Version returns belay's version, as servers and clients are told it.
var Version = sync.OnceValue(func() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(info.Deps, &info.Main) {
			if module.Path == "github.com/belay-go/belay" && module.Version != "" {
				return module.Version
			}
		}
	}
	return "(devel)"
})

// A Source is a tool set that has MCP servers behind it.
type Source interface {
	Relay() Servers
}

// Servers is the MCP servers behind a tool set. It is safe for concurrent use.
type Servers interface {
	// Known returns the servers that are enabled and not denied. It starts none.
	Known(ctx context.Context) []Server

	// List returns every item of one of a server's lists.
	List(ctx context.Context, server, method string) ([]json.RawMessage, error)

	// Request makes a request on behalf of the [Caller] in ctx. The result has Raw.
	Request(ctx context.Context, server, method string, params map[string]any) (*tool.Result, error)

	// Subscribe has the server announce changes of a resource, through any
	// reconnect, until stop is called.
	Subscribe(ctx context.Context, server, uri string) (stop func(), err error)

	// Watch calls notify with what the servers announce, until stop is called.
	// notify must return quickly.
	Watch(notify func(Notice)) (stop func())
}

// A Server is what is known of one server now.
type Server struct {
	Name     string
	Prefix   string // of its published names
	Identity string // changes with its address, its settings and its account; empty while it has listed nothing
	Reader   string // the name of the tool that reads its resources; empty if none is offered

	// Withheld names the tools that differ from its pin, both as published and as it spells them.
	Withheld []string

	Reachable bool // it is connected or connecting, or has been and would be again
}

// A Notice is a notification that belongs to no request.
type Notice struct {
	Server string
	Method string
	Params json.RawMessage
}

// Watchers passes notices on. Its zero value is ready for use.
type Watchers struct {
	mu  sync.Mutex
	all map[*func(Notice)]struct{}
}

// Watch implements [Servers.Watch].
func (w *Watchers) Watch(notify func(Notice)) (stop func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.all == nil {
		w.all = map[*func(Notice)]struct{}{}
	}
	w.all[&notify] = struct{}{}
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.all, &notify)
	}
}

// Notify tells every watcher.
func (w *Watchers) Notify(n Notice) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for notify := range w.all {
		(*notify)(n)
	}
}
