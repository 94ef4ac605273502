package host

import (
	"context"
	"net"
	"net/http"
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
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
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
	c.http1 = sameOrigin(http.Client{Transport: t.HTTP1})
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
