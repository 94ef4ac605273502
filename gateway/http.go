package gateway

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/belay-go/belay/gateway/internal/message"
	"github.com/belay-go/belay/internal/schema"
)

type userKey struct{}

// Handler serves Streamable HTTP, in every revision at once. Each request needs a
// bearer token that verify accepts, and its [auth.TokenInfo.UserID] is the user.
//
// With a nil verify, the user is whoever [auth.RequireBearerToken] has found in
// front of the handler. If nobody was, the request must have come to a loopback address.
func (g *Gateway) Handler(verify auth.TokenVerifier) http.Handler {
	server := func(r *http.Request) *mcp.Server { return r.Context().Value(userKey{}).(*user).server }
	options := mcp.StreamableHTTPOptions{MaxRequestBodyBytes: maxRequestBytes, PropagateRequestCancellation: true, SessionTimeout: clientIdleTime}
	stateful := mcp.NewStreamableHTTPHandler(server, &options)
	options.Stateless = true
	stateless := mcp.NewStreamableHTTPHandler(server, &options)

	var h http.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if g.cfg.Stateless || message.Revision(r.Header.Get("Mcp-Protocol-Version")).IsStateless() {
			g.serveHTTP(w, r, stateless)
		} else {
			g.serveHTTP(w, r, stateful)
		}
	})
	if verify != nil {
		h = auth.RequireBearerToken(verify, nil)(h)
	}
	return sameOrigin(h)
}

func (g *Gateway) serveHTTP(w http.ResponseWriter, r *http.Request, transport http.Handler) {
	name := ""
	if token := auth.TokenInfoFromContext(r.Context()); token != nil {
		name = token.UserID
	} else if !isLoopback(r) {
		http.Error(w, "a request from another machine needs a token", http.StatusForbidden)
		return
	}
	u, err := g.user(name)
	if errors.Is(err, errNoUser) {
		http.Error(w, err.Error(), http.StatusForbidden)
		return
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	defer u.requests.Add(-1)
	if u.requests.Add(1) > maxRequests {
		http.Error(w, "too many requests are open", http.StatusTooManyRequests)
		return
	}
	r = r.WithContext(context.WithValue(r.Context(), userKey{}, u))
	if checkBody(w, r) {
		transport.ServeHTTP(w, r)
	}
}

// checkBody answers a request that would take the SDK too much memory to decode.
// Otherwise it returns true, and leaves r's body to be read again.
func checkBody(w http.ResponseWriter, r *http.Request) bool {
	if 0 <= r.ContentLength && r.ContentLength <= schema.MaxItems {
		return true
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, maxRequestBytes+1)) // the SDK refuses a longer one
	if err != nil {
		http.Error(w, "the body could not be read", http.StatusBadRequest)
		return false
	}
	if err := schema.CheckItems(body); err != nil {
		http.Error(w, err.Error(), http.StatusRequestEntityTooLarge)
		return false
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	return true
}

func isLoopback(r *http.Request) bool {
	local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return ok && local.IP.IsLoopback()
}

// sameOrigin keeps other sites' pages out, whatever the method. The SDK checks the Host.
func sameOrigin(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := r.Header.Get("Origin")
		origin, err := url.Parse(header)
		if header != "" && (err != nil || !strings.EqualFold(origin.Host, r.Host)) {
			http.Error(w, "the request comes from another origin", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}
