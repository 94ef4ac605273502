package remote

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/tmaxmax/go-sse"
)

// A Stream is the GET stream on which a server before revision 2026-07-28 speaks unasked.
type Stream struct {
	Transport *Transport
	SessionID string
	Opened    func()
	Deliver   func(jsonrpc.Message)

	lastEvent string
	retry     retryField
}

// Listen reads the stream until it ends, and reports whether it is worth opening
// again. The wait is the one that the server asked for, or zero.
func (s *Stream) Listen(ctx context.Context) (again bool, wait time.Duration) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, s.Transport.cfg.URL.String(), nil)
	if err != nil {
		return false, 0
	}
	req.Header.Set("Accept", eventStream)
	if s.SessionID != "" {
		req.Header.Set(sessionHeader, s.SessionID)
	}
	resuming := s.lastEvent != ""
	if resuming {
		req.Header.Set("Last-Event-ID", s.lastEvent)
	}
	resp, err := s.Transport.Client.Do(req)
	if failure, ok := errors.AsType[*Error](err); ok && failure.Status/100 == 4 {
		s.lastEvent = "" // the server may have forgotten only that
		return resuming || failure.Final || failure.Status == http.StatusConflict || failure.Status == http.StatusTooManyRequests, 0
	}
	if err != nil {
		return true, 0
	}
	defer resp.Body.Close()
	if mediaType(resp) != eventStream {
		return false, 0
	}
	s.Opened()
	s.retry.line = nil
	for event, err := range sse.Read(io.TeeReader(resp.Body, &s.retry), &sse.ReadConfig{MaxEventSize: s.Transport.cfg.MaxBytes + eventOverhead}) {
		if err != nil {
			break
		}
		s.lastEvent = event.LastEventID
		if msg, err := jsonrpc.DecodeMessage([]byte(event.Data)); err == nil {
			s.Deliver(msg)
		}
	}
	return true, s.retry.wait
}

// A retryField watches a stream for the field of that name, which sse.Read skips.
type retryField struct {
	line []byte // the start of the current one
	wait time.Duration
}

func (r *retryField) Write(p []byte) (int, error) {
	const enough = 32
	for part := range bytes.Lines(p) {
		if r.line = append(r.line, part[:min(len(part), enough-len(r.line))]...); part[len(part)-1] != '\n' {
			continue
		}
		if value, ok := bytes.CutPrefix(r.line, []byte("retry:")); ok {
			if ms, err := strconv.ParseUint(string(bytes.TrimSpace(value)), 10, 32); err == nil {
				r.wait = time.Duration(ms) * time.Millisecond
			}
		}
		r.line = r.line[:0]
	}
	return len(p), nil
}
