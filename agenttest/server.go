package agenttest

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/belay-go/belay/mcphub"
	"github.com/belay-go/belay/tool"
)

// Server returns the entry of an MCP server that offers the functions from
// memory: the real protocol, with no process or port, and nothing to close.
//
// Its tools run unasked unless you change the entry's Approval, or a function
// has a mode of its own. A handler gets the request's _meta and can report
// progress. Any error that it returns, also a [tool.Pause], is a failed result.
// A function that cannot be served makes the entry Unusable.
func Server(name string, functions ...*tool.Function) mcphub.Server {
	entry := mcphub.Server{
		Name: name, Transport: mcphub.HTTP, URL: "http://agenttest.invalid/mcp",
		Approval: tool.Approve, ToolApproval: map[string]tool.Mode{},
	}
	server := mcp.NewServer(&mcp.Implementation{Name: name, Version: "agenttest"}, nil)
	for _, f := range functions {
		if err := addTool(server, name, f); err != nil {
			entry.Unusable = err
		}
		if f.Approval != "" {
			entry.ToolApproval[f.Name] = f.Approval
		}
	}
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server },
		&mcp.StreamableHTTPOptions{Stateless: true, PropagateRequestCancellation: true, MaxRequestBodyBytes: -1})
	entry.HTTPClient = &http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(context.Context, string, string) (net.Conn, error) {
			near, far := net.Pipe()
			_ = http.Serve(&oneConn{far, far.LocalAddr()}, handler) // returns at once, and leaves the connection being served
			return near, nil
		},
	}}
	return entry
}

// oneConn is a listener that closes after one connection.
type oneConn struct {
	conn net.Conn
	addr net.Addr
}

func (l *oneConn) Accept() (conn net.Conn, err error) {
	if conn, l.conn = l.conn, nil; conn == nil {
		return nil, net.ErrClosed
	}
	return conn, nil
}

func (l *oneConn) Addr() net.Addr { return l.addr }
func (l *oneConn) Close() error   { return nil }

func addTool(server *mcp.Server, serverName string, f *tool.Function) (err error) {
	if _, err := f.List(context.Background()); err != nil {
		return err
	}
	defer func() {
		if fault := recover(); fault != nil { // the SDK's way to refuse a schema
			err = fmt.Errorf("%v", fault)
		}
	}()
	def := &mcp.Tool{
		Name: f.Name, Description: f.Description, InputSchema: json.RawMessage(`{"type":"object"}`),
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: f.ReadOnly},
	}
	if f.InputSchema != nil {
		def.InputSchema = f.InputSchema
	}
	if f.OutputSchema != nil {
		def.OutputSchema = f.OutputSchema
	}
	server.AddTool(def, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		res, err := f.Call(ctx, callOf(ctx, serverName, req))
		if err != nil {
			res = tool.Text(err.Error())
			res.IsError = true
		}
		return resultOf(res), nil
	})
	return nil
}

func callOf(ctx context.Context, server string, req *mcp.CallToolRequest) *tool.Call {
	call := &tool.Call{
		Name: req.Params.Name, Server: server, Tool: req.Params.Name,
		Arguments: req.Params.Arguments, Meta: map[string]string{},
	}
	for key, value := range req.Params.Meta {
		if text, ok := value.(string); ok {
			call.Meta[key] = text
		}
	}
	call.Progress = func(p tool.Progress) {
		if token := req.Params.GetProgressToken(); token != nil {
			// It fails only if the caller has left.
			_ = req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: p.Done, Total: p.Total, Message: p.Message})
		}
	}
	return call
}

func resultOf(res *tool.Result) *mcp.CallToolResult {
	out := &mcp.CallToolResult{Content: []mcp.Content{}}
	if res == nil {
		return out
	}
	out.IsError = res.IsError
	if res.Structured != nil {
		out.StructuredContent = res.Structured
	}
	for _, c := range res.Content {
		switch file := c.File; {
		case file == nil:
			out.Content = append(out.Content, &mcp.TextContent{Text: c.Text})
		case strings.HasPrefix(file.MediaType, "image/"):
			out.Content = append(out.Content, &mcp.ImageContent{MIMEType: file.MediaType, Data: file.Data})
		default:
			out.Content = append(out.Content, &mcp.EmbeddedResource{
				Resource: &mcp.ResourceContents{URI: "agenttest:" + file.Name, MIMEType: file.MediaType, Blob: file.Data},
			})
		}
	}
	return out
}
