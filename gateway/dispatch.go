package gateway

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/belay-go/belay/gateway/internal/message"
	"github.com/belay-go/belay/internal/relay"
	"github.com/belay-go/belay/tool"
)

// dispatch answers the requests that concern tools and servers. It leaves the
// protocol's own, such as the handshake and subscriptions, to the SDK.
func (u *user) dispatch(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if method != "subscriptions/listen" { // it lasts as long as its client
			u.answering.Add(1)
			defer u.answering.Add(-1)
		}
		var res mcp.Result
		var err error
		switch req := req.(type) {
		case *mcp.ListToolsRequest:
			res, err = u.listTools(newRequest(ctx, u, req))
		case *mcp.CallToolRequest:
			r := newRequest(ctx, u, req).withAnswers(req.Params.RequestState, req.Params.InputResponses)
			res, err = u.exchange(r, func(x *exchange) (mcp.Result, error) { return x.callTool(req.Params) })
		case *mcp.ListResourcesRequest:
			res, err = u.listResources(newRequest(ctx, u, req), relay.ListResources)
		case *mcp.ListResourceTemplatesRequest:
			res, err = u.listResources(newRequest(ctx, u, req), relay.ListTemplates)
		case *mcp.ReadResourceRequest:
			r := newRequest(ctx, u, req).withAnswers(req.Params.RequestState, req.Params.InputResponses)
			res, err = u.exchange(r, func(x *exchange) (mcp.Result, error) { return x.readResource(req.Params.URI) })
		case *mcp.ListPromptsRequest:
			res, err = u.listPrompts(newRequest(ctx, u, req))
		case *mcp.GetPromptRequest:
			r := newRequest(ctx, u, req).withAnswers(req.Params.RequestState, req.Params.InputResponses)
			res, err = u.exchange(r, func(x *exchange) (mcp.Result, error) { return x.getPrompt(req.Params) })
		case *mcp.CompleteRequest:
			res, err = u.exchange(newRequest(ctx, u, req), func(x *exchange) (mcp.Result, error) { return x.complete(req.Params) })
		default:
			return u.delegate(ctx, method, req, next)
		}
		if err != nil {
			return nil, u.protocolError(err)
		}
		return res, nil
	}
}

// delegate has the SDK answer, and adds what it cannot know.
func (u *user) delegate(ctx context.Context, method string, req mcp.Request, next mcp.MethodHandler) (mcp.Result, error) {
	res, err := next(ctx, method, req)
	if err != nil {
		return nil, err
	}
	switch req := req.(type) {
	case *mcp.ServerRequest[*mcp.InitializeParams]:
		newRequest(ctx, u, req) // its session counts from now on
	case *mcp.ServerRequest[*mcp.SetLoggingLevelParams]: //nolint:staticcheck // deprecated, but clients still send it
		newRequest(ctx, u, req).client.wantsLogs.Store(true)
	}
	switch res := res.(type) {
	case *mcp.InitializeResult:
		noteRevision(ctx, message.Revision(res.ProtocolVersion))
		res.Instructions = u.instructions(ctx)
	case *mcp.DiscoverResult:
		res.Instructions = u.instructions(ctx)
		res.CacheScope = "private"
	}
	return res, nil
}

func (u *user) instructions(ctx context.Context) string {
	o, err := u.offer(ctx, greetingPatience)
	if err != nil {
		return "" // the client is told why when it lists the tools
	}
	return o.Instructions
}

func (u *user) listTools(r *request) (mcp.Result, error) {
	o, err := u.offer(r.ctx, listPatience)
	if err != nil {
		return nil, err
	}
	definitions := make([]json.RawMessage, len(o.Shown))
	for i := range o.Shown {
		definitions[i] = r.revision.Definition(&o.Shown[i])
	}
	return r.list("tools", definitions), nil
}

// protocolError returns the JSON-RPC error for err, without credentials.
func (u *user) protocolError(err error) error {
	if own, ok := err.(*jsonrpc.Error); ok { //nolint:errorlint // a wrapped one is not meant for this client
		return &jsonrpc.Error{Code: own.Code, Message: u.masker.Mask(own.Message), Data: u.masker.JSON(own.Data)}
	}
	err = u.masker.Error(err)
	if passed := passedOn(err); passed != nil {
		return passed
	}
	return &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: err.Error()}
}

// passedOn returns a server's own error, unless a client would take it to be
// about its connection to the gateway.
func passedOn(err error) *jsonrpc.Error {
	rpc, ok := errors.AsType[*tool.RPCError](err)
	if !ok || errors.Is(err, tool.ErrUnknownOutcome) || errors.Is(err, tool.ErrNotSent) {
		return nil
	}
	switch rpc.Code {
	case 0, jsonrpc.CodeParseError, jsonrpc.CodeInvalidRequest, jsonrpc.CodeMethodNotFound, mcp.CodeHeaderMismatch, mcp.CodeUnsupportedProtocolVersion:
		return nil
	}
	return &jsonrpc.Error{Code: rpc.Code, Message: rpc.Message, Data: rpc.Data}
}

func invalidParams(text string) *jsonrpc.Error {
	return &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: text}
}
