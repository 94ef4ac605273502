package host

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/belay-go/belay/internal/httpx"
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/provider/internal/failure"
	"github.com/belay-go/belay/provider/internal/wire"
	"github.com/belay-go/belay/secret"
)

const (
	drainTimeout = 250 * time.Millisecond
	drainBytes   = 4 << 10

	// Keep-alive events alone keep a stream open for this many idle timeouts.
	maxIdlePeriods = 5
)

// Post makes one attempt at a request, and fills reply. Its error is a
// [*failure.Error], or that of ctx.
func (e *Endpoint) Post(ctx context.Context, r *wire.Request, body wire.Body, reply *wire.Reply) error {
	ctx, client, release := e.clients.acquire(ctx, e.Base.Scheme)
	defer release()
	attempt, cancel := context.WithCancel(ctx)
	defer cancel()
	idle := time.AfterFunc(e.idleTimeout, cancel)
	defer idle.Stop()

	err := e.exchange(attempt, client, r, body, reply, idle)
	_, classified := errors.AsType[*failure.Error](err)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case attempt.Err() != nil:
		return stalled(fmt.Sprintf("the reply stalled for %v", e.idleTimeout))
	case classified:
		return err
	}
	return e.connectionFailure(err)
}

func stalled(message string) error {
	return &failure.Error{Kind: llm.ErrUnavailable, Message: message, Transient: true}
}

func (e *Endpoint) exchange(ctx context.Context, client *http.Client, r *wire.Request, body wire.Body, reply *wire.Reply, idle *time.Timer) error {
	req, err := e.newRequest(ctx, r, body)
	if err != nil {
		return err
	}
	sent := &bodyReader{pieces: net.Buffers(slices.Clone(body))}
	req.Body = io.NopCloser(sent)
	res, err := client.Do(req)
	if err != nil {
		reply.Accepted = sent.finished.Load() && !errors.Is(err, httpx.ErrRedirect)
		return err
	}
	defer res.Body.Close()
	if res.StatusCode/100 != 2 {
		return failure.FromResponse(res)
	}

	reply.Accepted = true
	in := &limitedReader{endpoint: e, body: res.Body, idle: idle, lastEvent: time.Now()}
	if res.ContentLength > int64(e.maxReplyBytes) {
		return in.tooLarge()
	}
	events := ReadEvents(in)
	if e.Unframe != nil {
		events = e.Unframe(res.Header, in)
	}
	if err := reply.Read(in.timed(events)); err != nil {
		return err
	}

	// A connection is reused only once its body has been read to the end.
	idle.Reset(drainTimeout)
	_, _ = io.CopyN(io.Discard, res.Body, drainBytes)
	return nil
}

// newRequest returns a signed request that lacks only its Body.
func (e *Endpoint) newRequest(ctx context.Context, r *wire.Request, body wire.Body) (*http.Request, error) {
	if e.Prefix != nil {
		prefix, err := e.Prefix(ctx)
		if err != nil {
			return nil, e.credentialFailure(err)
		}
		r.Path = prefix + r.Path
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url(r), nil)
	if err != nil {
		return nil, err
	}
	req.Header = e.header(r)
	req.Host = cmp.Or(req.Header.Get("Host"), req.Host)
	req.ContentLength = int64(body.Len())
	req.GetBody = func() (io.ReadCloser, error) {
		pieces := net.Buffers(slices.Clone(body))
		return io.NopCloser(&pieces), nil
	}
	if e.Sign == nil {
		return req, nil
	}
	if err := e.Sign(req); err != nil {
		return nil, e.credentialFailure(err)
	}
	return req, nil
}

func (e *Endpoint) credentialFailure(err error) error {
	if _, classified := errors.AsType[*failure.Error](err); classified {
		return err
	}
	return &failure.Error{Kind: llm.ErrAuth, Message: e.Secrets.Error(err).Error(), Unsent: true}
}

func (e *Endpoint) url(r *wire.Request) string {
	address := e.Base.Scheme + "://" + e.Base.Host + e.Base.EscapedPath() + r.Path
	query := strings.Trim(e.Base.RawQuery+"&"+r.Query, "&")
	if query == "" {
		return address
	}
	return address + "?" + query
}

// header returns the endpoint's headers, and those of r that the user has not replaced.
func (e *Endpoint) header(r *wire.Request) http.Header {
	header := e.Header.Clone()
	for name, value := range r.Header {
		configured := header.Get(name)
		switch {
		case configured == "":
			header.Set(name, value)
		case name == "anthropic-beta": // a list, and the request needs its entry
			header.Set(name, configured+","+value)
		}
	}
	return header
}

func (e *Endpoint) connectionFailure(err error) *failure.Error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // without the URL's path and query
	}
	f := &failure.Error{
		Kind:      llm.ErrUnavailable,
		Message:   fmt.Sprintf("%s: %v", secret.URL(e.Base.String()), err),
		Transient: true,
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && (op.Op == "dial" || op.Op == "proxyconnect") {
		f.Unsent = true
		f.Message += "; check the base URL, and that the server is running"
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if untrusted || errors.Is(err, httpx.ErrRedirect) || errors.Is(err, http.ErrSchemeMismatch) {
		f.Transient = false
	}
	return f
}

// A bodyReader notes when the transport has taken the whole request.
type bodyReader struct {
	pieces   net.Buffers
	finished atomic.Bool
}

func (b *bodyReader) Read(p []byte) (int, error) {
	n, err := b.pieces.Read(p)
	if len(b.pieces) == 0 {
		b.finished.Store(true)
	}
	return n, err
}

// A limitedReader holds a reply to the limits on its size and its silences.
type limitedReader struct {
	endpoint  *Endpoint
	body      io.Reader
	read      int
	idle      *time.Timer
	lastEvent time.Time
}

func (r *limitedReader) Read(p []byte) (int, error) {
	timeout := r.endpoint.idleTimeout
	if time.Since(r.lastEvent)/maxIdlePeriods >= timeout {
		return 0, stalled("the reply stalled, though the connection was kept alive")
	}
	// The timer runs only while waiting, so a slow consumer is no stall.
	r.idle.Reset(timeout)
	n, err := r.body.Read(p)
	r.idle.Stop()
	r.read += n
	if r.read > r.endpoint.maxReplyBytes {
		return 0, r.tooLarge()
	}
	return n, err
}

// timed returns events, and notes when each has been handled.
func (r *limitedReader) timed(events wire.Events) wire.Events {
	return func(yield func([]byte, error) bool) {
		for data, err := range events {
			if !yield(data, err) {
				return
			}
			r.lastEvent = time.Now()
		}
	}
}

func (r *limitedReader) tooLarge() error {
	return &failure.Error{
		Kind:    llm.ErrBadReply,
		Message: fmt.Sprintf("it is larger than the limit of %d bytes (MaxReplyBytes)", r.endpoint.maxReplyBytes),
	}
}
