package remote

import (
	"context"
	"errors"
	"net/http"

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
}

// Listen reads the stream until it ends, and reports whether it is worth opening again.
func (s *Stream) Listen(ctx context.Context) (again bool) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, s.Transport.cfg.URL.String(), nil)
	if err != nil {
		return false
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
		return resuming || failure.Final || failure.Status == http.StatusConflict || failure.Status == http.StatusTooManyRequests
	}
	if err != nil {
		return true
	}
	defer resp.Body.Close()
	if mediaType(resp) != eventStream {
		return false
	}
	s.Opened()
	for event, err := range sse.Read(resp.Body, &sse.ReadConfig{MaxEventSize: s.Transport.cfg.MaxBytes + eventOverhead}) {
		if err != nil {
			break
		}
		s.lastEvent = event.LastEventID
		if msg, err := jsonrpc.DecodeMessage([]byte(event.Data)); err == nil {
			s.Deliver(msg)
		}
	}
	return true
}
