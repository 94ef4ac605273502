package session

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/belay-go/belay/mcphub/internal/remote"
	"github.com/belay-go/belay/mcphub/internal/stdio"
)

// A tap is the transport and the connection that the SDK's client sees.
//
// It hides the Streamable connection's unexported hook, through which the SDK
// would open the GET stream and learn the revision. Package remote does both.
type tap struct {
	s *Session

	// A child that was slow with server/discover may refuse the initialize that
	// follows. The tap then lets go of the connection, for a new handshake to use.
	initialize atomic.Value // its id
	detached   atomic.Bool
}

func (t *tap) Connect(context.Context) (mcp.Connection, error) { return t, nil }

func (t *tap) SessionID() string { return t.s.conn.SessionID() }

// Close must not block, since the SDK holds a lock that every call needs.
func (t *tap) Close() error {
	if !t.detached.Load() {
		t.s.end(errRetired)
	}
	return nil
}

func (t *tap) Read(context.Context) (jsonrpc.Message, error) {
	for !t.detached.Load() {
		msg, err := t.s.conn.Read(t.s.ctx)
		if errors.Is(err, io.EOF) {
			err = errors.New("it closed the connection")
		}
		if err != nil {
			t.s.end(err)
			return nil, err
		}
		if resp, ok := msg.(*jsonrpc.Response); ok && resp.Error != nil && t.initialize.Load() == resp.ID {
			t.detached.Store(true)
		}
		if msg = t.s.receive(msg); msg != nil {
			return msg, nil
		}
	}
	return nil, io.EOF
}

func (t *tap) Write(ctx context.Context, msg jsonrpc.Message) error {
	s := t.s
	req, ok := msg.(*jsonrpc.Request)
	if !ok || req.Method == cancelled {
		return nil // the session answers the server's requests, and cancels its own
	}
	if req.Method == "initialize" && s.child != nil {
		t.initialize.Store(req.ID)
	}
	if req.Method == subscribe {
		s.mu.Lock()
		s.subscription = req.ID
		s.mu.Unlock()
	}
	ex, _ := ctx.Value(exchangeKey{}).(*exchange)
	if ex != nil {
		if err := s.bind(ctx, ex, req); err != nil {
			return rejected{err}
		}
	}
	err := s.write(ctx, req)
	if err == nil {
		return nil
	}
	failure, _ := errors.AsType[*remote.Error](err)
	if ex != nil && (errors.Is(err, stdio.ErrNotSent) || failure != nil && failure.Refused) {
		s.mu.Lock()
		ex.sent = false
		s.mu.Unlock()
	}
	if ex == nil && failure != nil && failure.RPC != nil {
		return errors.Join(failure.RPC, rejected{failure}) // the handshake reads it
	}
	return rejected{plain(err)}
}

// bind ties the request that the SDK made to the exchange that wants its reply.
func (s *Session) bind(ctx context.Context, ex *exchange, req *jsonrpc.Request) error {
	if len(ex.extra) > 0 {
		extra, err := json.Marshal(ex.extra)
		if err != nil {
			return err
		}
		req.Params = slices.Concat(extra[:len(extra)-1], []byte(","), req.Params[1:]) // both are objects with members
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if ex.id.IsValid() {
		return errors.New("a request is sent only once")
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	ex.id, ex.sent, s.byID[req.ID] = req.ID, true, ex
	return nil
}

func (s *Session) write(ctx context.Context, msg jsonrpc.Message) error {
	s.logTraffic("sent", msg)
	return s.conn.Write(ctx, msg)
}

// receive handles a message from the server, and returns one for the SDK, or nil.
func (s *Session) receive(msg jsonrpc.Message) jsonrpc.Message {
	s.logTraffic("received", msg)
	resp, ok := msg.(*jsonrpc.Response)
	if !ok {
		return s.handle(msg.(*jsonrpc.Request))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	ex := s.byID[resp.ID]
	if ex == nil {
		s.noteGreeting(resp.Result)
		return resp
	}
	// Any other error is the transport's own word that the reply is lost.
	_, fromServer := errors.AsType[*jsonrpc.Error](resp.Error)
	ex.answered, ex.result, ex.err = resp.Error == nil || fromServer, resp.Result, resp.Error
	delete(s.byID, resp.ID)
	resp.Result, resp.Error = json.RawMessage("{}"), nil // nothing for the SDK to decode, refuse or retry
	return resp
}

// receiveAside handles a message from the GET stream, which the SDK does not read.
func (s *Session) receiveAside(msg jsonrpc.Message) {
	s.receive(msg)
	for _, ex := range s.exchanges() {
		s.mu.Lock()
		answered := ex.answered
		s.mu.Unlock()
		if answered {
			ex.timer.Stop() // a reply does not belong here, but some servers send it
		}
	}
}

// noteGreeting keeps the handshake's result. The revision must be on the very
// next request, which the SDK sends before Connect returns.
func (s *Session) noteGreeting(result json.RawMessage) {
	var greeting struct {
		ProtocolVersion string
		Capabilities    json.RawMessage
	}
	if s.tokens > 0 || json.Unmarshal(result, &greeting) != nil || greeting.Capabilities == nil && greeting.ProtocolVersion == "" {
		return
	}
	if s.greeting = result; s.http != nil {
		s.http.SetRevision(greeting.ProtocolVersion)
	}
}

func (s *Session) logTraffic(direction string, msg jsonrpc.Message) {
	if !s.debugging() {
		return
	}
	data, _ := jsonrpc.EncodeMessage(msg)
	if data = s.cfg.Mask.JSON(data); len(data) > 4000 {
		data = append(data[:4000:4000], "…"...)
	}
	s.cfg.Log.Debug(direction, "message", strings.ToValidUTF8(string(data), ""))
}

// rejected is a failure to send that the SDK does not take as the end of the connection.
type rejected struct{ cause error }

func (r rejected) Error() string { return r.cause.Error() }
func (r rejected) Unwrap() error { return r.cause }

func (rejected) Is(target error) bool {
	const rejectedByTransport = -32005 // the code of the SDK's unexported sentinel
	rpc, ok := target.(*jsonrpc.Error)
	return ok && rpc.Code == rejectedByTransport
}
