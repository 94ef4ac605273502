package host

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
	"time"

	"github.com/belay-go/belay/internal/httpx"
)

// Transports are the two ways to a host.
type Transports struct {
	HTTP1   *http.Transport
	General *http.Transport // HTTP/2, where the host has it
}

// SharedTransports returns the transports of every endpoint that was given no client.
var SharedTransports = sync.OnceValue(newTransports)

func newTransports() Transports {
	t := Transports{HTTP1: newTransport(), General: newTransport()}
	// A host that has only HTTP/2 can then say so in the handshake.
	t.HTTP1.TLSClientConfig = &tls.Config{NextProtos: []string{"http/1.1"}}
	t.General.Protocols.SetHTTP2(true)
	t.General.HTTP2 = &http.HTTP2Config{SendPingTimeout: time.Minute}
	return t
}

func newTransport() *http.Transport {
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	return &http.Transport{
		Protocols:           &protocols,
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         dial,
		TLSHandshakeTimeout: 30 * time.Second,
		MaxIdleConnsPerHost: 2048, // many runs share a host, and the default keeps two
		IdleConnTimeout:     90 * time.Second,
	}
}

// clients chooses how each of an endpoint's requests is sent.
//
// A request holds the whole conversation, which net/http copies twice more over
// HTTP/2, through a new buffer whenever it has grown. So one request at a time
// goes over HTTP/1.1. Those beside it share an HTTP/2 connection, which costs less
// than a TLS handshake for each.
type clients struct {
	http1     *http.Client // nil if the user gave a client
	http1Busy atomic.Bool

	general *http.Client
	first   *firstConnection
}

func newClients(given *http.Client) *clients {
	if given == nil {
		return clientsOver(SharedTransports())
	}
	return &clients{general: sameOrigin(*given), first: newFirstConnection(maxConnectWait)}
}

func clientsOver(t Transports) *clients {
	c := newClients(&http.Client{Transport: t.General})
	c.http1 = sameOrigin(http.Client{Transport: &http1First{Transports: t}})
	return c
}

// acquire returns the client for one request. Send the request with the returned
// context, and call release once its reply has been read.
func (c *clients) acquire(ctx context.Context, scheme string) (_ context.Context, _ *http.Client, release func()) {
	if scheme != "https" { // plain HTTP has no HTTP/2
		return ctx, c.general, func() {}
	}
	if c.http1 != nil && c.http1Busy.CompareAndSwap(false, true) {
		return ctx, c.http1, func() { c.http1Busy.Store(false) }
	}
	ctx, release = c.first.await(ctx)
	return ctx, c.general, release
}

// http1First sends requests over HTTP/1.1, unless the host may have only HTTP/2.
// Such a host refuses the handshake, hangs up or answers in frames, so any failure
// before the first response counts. A wrong guess costs only some copying.
type http1First struct {
	Transports
	answered  atomic.Bool
	abandoned atomic.Bool
}

func (t *http1First) RoundTrip(req *http.Request) (*http.Response, error) {
	if t.abandoned.Load() {
		return t.General.RoundTrip(req)
	}
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	res, err := t.HTTP1.RoundTrip(req.WithContext(httptrace.WithClientTrace(req.Context(), trace)))
	if err == nil {
		t.answered.Store(true)
		return res, nil
	}
	if t.answered.Load() || req.Context().Err() != nil {
		return nil, err
	}
	t.abandoned.Store(true)
	// Once it has left, the request may be billed, so the caller decides about sending it again.
	if connected.Load() || !isAlert(err) {
		return nil, err
	}
	return t.General.RoundTrip(req) // its body is unread, and closing it did nothing
}

// isAlert reports whether err is the peer's TLS alert, which crypto/tls gives no type of its own.
func isAlert(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "remote error"
}

// sameOrigin returns a client that refuses a redirect to another origin.
func sameOrigin(client http.Client) *http.Client {
	checkRedirect := client.CheckRedirect
	client.CheckRedirect = func(req *http.Request, via []*http.Request) error {
		if err := httpx.SameOrigin(req, via); err != nil {
			return err
		}
		if checkRedirect != nil {
			return checkRedirect(req, via)
		}
		return nil
	}
	return &client
}
