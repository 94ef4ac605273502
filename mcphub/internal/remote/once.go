package remote

import (
	"errors"
	"net/http"
	"slices"
	"strings"
)

// maxDeclined bounds the sends of a request that HTTP/2 keeps turning away unread.
const maxDeclined = 5

// sendOnce keeps net/http from repeating a request that the server may have acted on.
func (t *Transport) sendOnce(req *http.Request) (*http.Response, error) {
	// Over HTTP/1, it repeats one that has these headers in their usual spelling.
	for _, name := range []string{"Idempotency-Key", "X-Idempotency-Key"} {
		if values, ok := req.Header[name]; ok {
			delete(req.Header, name)
			req.Header[strings.ToLower(name)] = values
		}
	}
	if !t.http2.Load() || req.GetBody == nil {
		resp, err := t.base.RoundTrip(req)
		if err == nil {
			t.http2.Store(resp.ProtoMajor == 2)
		}
		return resp, err
	}

	// Over HTTP/2, it repeats any whose stream is reset with PROTOCOL_ERROR, as a
	// proxy does after a bad reply. Only a body that cannot be read again stops it,
	// which leaves the safe repeats to us. Its errors differ only in their text.
	for range maxDeclined {
		single := *req
		single.GetBody = nil
		resp, err := t.base.RoundTrip(&single)
		switch {
		case mentions(err, "REFUSED_STREAM; received from peer]", "graceful shutdown GOAWAY]", "net/http: cannot rewind body"):
			req = rewound(req)
		case mentions(err, "Request.GetBody"):
			return nil, errors.New("the stream was reset before the answer was complete")
		default:
			return resp, err
		}
	}
	return nil, errDeclined
}

func mentions(err error, phrases ...string) bool {
	return err != nil && slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(err.Error(), phrase) })
}

var errDeclined = errors.New("the server keeps turning the request away")

// rewound returns a copy of req that can be sent again.
func rewound(req *http.Request) *http.Request {
	if req = req.Clone(req.Context()); req.GetBody != nil {
		req.Body, _ = req.GetBody() // the SDK's bodies are in memory
	}
	return req
}
