package session

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/belay-go/belay/internal/schema"
	"github.com/belay-go/belay/mcphub/internal/clock"
	"github.com/belay-go/belay/mcphub/internal/paramheader"
	"github.com/belay-go/belay/mcphub/internal/remote"
	"github.com/belay-go/belay/mcphub/internal/wire"
	"github.com/belay-go/belay/tool"
)

// The protocol's methods.
const (
	CallTool      = "tools/call"
	ListResources = "resources/list"
	ListTemplates = "resources/templates/list"
	ReadResource  = "resources/read"
	ListPrompts   = "prompts/list"
	GetPrompt     = "prompts/get"
	ListSkills    = "skills/list"
	GetSkill      = "skills/get"
	GetTask       = "tasks/get"
	UpdateTask    = "tasks/update"
	CancelTask    = "tasks/cancel"
	TaskResult    = "tasks/result"
	Elicit        = "elicitation/create"
	ListRoots     = "roots/list"
	ToolsChanged  = "notifications/tools/list_changed"

	discover   = "server/discover"
	initialize = "initialize"
	ping       = "ping"
	listTools  = "tools/list"
	subscribe  = "subscriptions/listen"
	cancelled  = "notifications/cancelled"
)

const logLevelKey = mcp.MetaKeyLogLevel //nolint:staticcheck // deprecated, but servers still log

// noticeTimeout bounds a message whose answer nobody waits for.
const noticeTimeout = 5 * time.Second

// A Request is one request to the server.
type Request struct {
	Method string
	Params map[string]any    // without _meta
	Meta   map[string]string // the session adds its own

	// Relayed is set on a request that is made for another client.
	Relayed *Relayed

	Progress func(tool.Progress)
	Limits   clock.Limits

	// Grace is how long the request still waits for its result once the caller's
	// context has ended. Only then is the server told, since it would not reply.
	Grace time.Duration
}

// Relayed is what a server is told of the client that a request is made for.
type Relayed struct {
	Meta         map[string]any
	Capabilities map[string]any // only a stateless server can be told
	LogLevel     string
}

// An exchange is a request under way.
type exchange struct {
	id     jsonrpc.ID
	method string
	ctx    context.Context // ends with the exchange
	caller context.Context // also ends, with no grace, when the caller's does
	timer  *clock.Clock

	reply *jsonrpc.Response // guarded by the session's lock

	reporting sync.Mutex
	progress  func(tool.Progress)
}

func (ex *exchange) report(p tool.Progress) {
	ex.reporting.Lock()
	defer ex.reporting.Unlock()
	if ex.progress != nil {
		ex.progress(p)
	}
}

// Do sends a request and returns its result as the server sent it.
func (s *Session) Do(ctx context.Context, req *Request) (json.RawMessage, error) {
	if ctx.Err() != nil {
		return nil, NotSent(context.Cause(ctx))
	}
	if req.Relayed != nil && req.Relayed.LogLevel != "" {
		s.enableLogs(ctx)
	}
	ex, stop := newExchange(ctx, req)
	defer stop()
	if !s.admit(ex) {
		return nil, withKinds(cmp.Or(context.Cause(s.ctx), errRetired), ErrGone, ErrNotSent)
	}
	defer s.endIfRetired()

	sendErr := s.sendRequest(ex.ctx, ex.id, req, ex.caller)
	if sendErr == nil {
		<-ex.ctx.Done()
	}
	reply := s.dismiss(ex)
	switch {
	case reply == nil:
		return nil, s.unanswered(ctx, ex, sendErr)
	case reply.Error != nil:
		return nil, s.failedReply(ctx, ex, reply.Error)
	}
	if err := s.checkShape(req.Method, reply.Result); err != nil {
		return nil, withKinds(err, ErrUnanswered)
	}
	return reply.Result, nil
}

func (s *Session) checkShape(method string, result json.RawMessage) error {
	switch method {
	case CallTool, GetTask, TaskResult, ReadResource: // their content is read in place
		return schema.CheckDepth(result, s.cfg.MaxDepth)
	}
	return schema.CheckShape(result, s.cfg.MaxDepth, schema.MaxListItems)
}

func newExchange(ctx context.Context, req *Request) (ex *exchange, stop func()) {
	ex = &exchange{method: req.Method, progress: req.Progress}
	graceful, endGrace := clock.WithGrace(ctx, req.Grace)
	ex.ctx, ex.timer = clock.Start(graceful, req.Limits)
	caller, endCaller := context.WithCancelCause(ex.ctx)
	detach := context.AfterFunc(ctx, func() { endCaller(context.Cause(ctx)) })
	ex.caller = caller
	return ex, func() {
		detach()
		ex.timer.Stop()
		endGrace()
	}
}

// admit gives ex its id, unless the session takes no more requests.
func (s *Session) admit(ex *exchange) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.retired || s.ctx.Err() != nil {
		return false
	}
	ex.id = s.nextID()
	s.pending[ex.id] = ex
	return true
}

// nextID returns an unused id. The caller holds s.mu.
func (s *Session) nextID() jsonrpc.ID {
	s.lastID++
	id, _ := jsonrpc.MakeID(float64(s.lastID)) // it takes any number
	return id
}

// dismiss returns the reply to ex, if one came, and makes sure that nothing more does.
func (s *Session) dismiss(ex *exchange) *jsonrpc.Response {
	ex.reporting.Lock()
	ex.progress = nil
	ex.reporting.Unlock()

	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.pending, ex.id)
	if ex.reply == nil {
		s.unawaited = s.lastID
	}
	return ex.reply
}

// awaited returns the exchanges that somebody waits for. The caller holds s.mu.
func (s *Session) awaited() []*exchange {
	var exchanges []*exchange
	for _, ex := range s.pending {
		if ex.method != subscribe {
			exchanges = append(exchanges, ex)
		}
	}
	return exchanges
}

func (s *Session) sendRequest(ctx context.Context, id jsonrpc.ID, req *Request, caller context.Context) error {
	params, err := marshal(s.params(id, req))
	if err != nil {
		return &wire.SendError{Err: err, Refused: true}
	}
	out := &wire.Outgoing{Message: &jsonrpc.Request{ID: id, Method: req.Method, Params: params}, Header: s.header(req)}
	if req.Method != subscribe {
		out.Caller = caller
	}
	s.logTraffic("sent", out.Message)
	return s.conn.Send(ctx, out)
}

// params returns a request's parameters with their _meta.
func (s *Session) params(id jsonrpc.ID, req *Request) map[string]any {
	meta := map[string]any{}
	relayed := cmp.Or(req.Relayed, &Relayed{Capabilities: s.cfg.Capabilities})
	maps.Copy(meta, relayed.Meta)
	for key, value := range req.Meta {
		meta[key] = value
	}
	if req.Method == CallTool || req.Method == ReadResource {
		meta["progressToken"] = id.Raw() // always, since progress is what keeps the idle timeout away
	}
	if s.stateless() || req.Method == discover {
		meta[mcp.MetaKeyProtocolVersion] = statelessRevision
		meta[mcp.MetaKeyClientInfo] = clientInfo()
		meta[mcp.MetaKeyClientCapabilities] = relayed.Capabilities
	}
	if s.stateless() && relayed.LogLevel != "" {
		meta[logLevelKey] = relayed.LogLevel
	}
	if s.stateless() && s.debugging() {
		meta[logLevelKey] = "debug"
	}
	params := map[string]any{}
	maps.Copy(params, req.Params)
	if len(meta) > 0 {
		params["_meta"] = meta
	}
	return params
}

// header returns what a stateless request repeats of itself in HTTP headers, for proxies to route by.
func (s *Session) header(req *Request) http.Header {
	if s.streamable == nil || !s.stateless() && req.Method != discover {
		return nil
	}
	header := http.Header{remote.RevisionHeader: {statelessRevision}, "Mcp-Method": {req.Method}}
	for _, key := range []string{"name", "uri", "taskId"} {
		if name, ok := req.Params[key].(string); ok {
			header.Set("Mcp-Name", paramheader.Encode(name))
		}
	}
	if req.Method == CallTool {
		name, _ := req.Params["name"].(string)
		arguments, _ := req.Params["arguments"].(json.RawMessage)
		s.mu.Lock()
		bindings := s.paramHeaders[name]
		s.mu.Unlock()
		bindings.Set(header, arguments)
	}
	return header
}

// marshal leaves < and & as they are, so that arguments keep their bytes.
func marshal(value any) (json.RawMessage, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return out.Bytes(), err
}

// send sends a notification or a response. caller may be nil; see [wire.Outgoing].
func (s *Session) send(ctx context.Context, msg jsonrpc.Message, caller context.Context) error {
	ctx, timer := clock.Start(ctx, clock.Limits{})
	defer timer.Stop()
	<-s.dialled // a server can ask before that
	if s.conn == nil {
		return errRetired
	}
	s.mu.Lock()
	s.unawaited = s.lastID
	s.mu.Unlock()
	s.logTraffic("sent", msg)
	return s.conn.Send(ctx, &wire.Outgoing{Message: msg, Caller: caller})
}

// cancel tells the server that nobody waits for a request any more. A handshake
// cannot be cancelled, and on stateless HTTP the closed stream has said so.
func (s *Session) cancel(ex *exchange) {
	if ex.method == initialize || ex.method == discover || s.stateless() && s.streamable != nil {
		return
	}
	params, _ := marshal(map[string]any{"requestId": ex.id.Raw()}) // a number always marshals
	s.inBackground(func(ctx context.Context) { _ = s.send(ctx, &jsonrpc.Request{Method: cancelled, Params: params}, nil) })
}

// Tell sends a request in the background, and ignores its answer.
func (s *Session) Tell(req *Request) {
	s.mu.Lock()
	id := s.nextID()
	s.unawaited = s.lastID
	s.mu.Unlock()
	s.inBackground(func(ctx context.Context) { _ = s.sendRequest(ctx, id, req, nil) })
}

// inBackground sends a notice, which may still go out while the session shuts down.
func (s *Session) inBackground(send func(context.Context)) {
	s.spawn(func() {
		ctx, timer := clock.Start(s.shutdown, clock.Limits{Total: noticeTimeout})
		defer timer.Stop()
		send(ctx)
	})
}
