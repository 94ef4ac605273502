package host

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/provider/internal/failure"
	"github.com/belay-go/belay/provider/internal/wire"
)

// A Description is what a server says of a model. A zero field says nothing.
type Description struct {
	Window        int
	WindowAssumed bool // Window is only the server's usual default
	MaxOutput     int
	NoVision      bool
	Price         *llm.Price
}

// Fetch decodes the JSON at a path below the base URL into reply. It sends a
// POST if there is a request, and else a GET.
func (e *Endpoint) Fetch(ctx context.Context, path string, request, reply any) error {
	method := http.MethodGet
	var body []byte
	if request != nil {
		method = http.MethodPost
		body, _ = json.Marshal(request) // callers pass maps of strings
	}
	req, err := http.NewRequestWithContext(ctx, method, e.url(&wire.Request{Path: path}), bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header = e.Header.Clone()
	res, err := e.clients.general.Do(req)
	if err != nil {
		return e.connectionFailure(err)
	}
	defer res.Body.Close()
	if res.StatusCode/100 != 2 {
		return failure.FromResponse(res)
	}
	if err := json.NewDecoder(io.LimitReader(res.Body, int64(e.maxReplyBytes))).Decode(reply); err != nil {
		return failure.BadReply(fmt.Sprintf("%s: %v", path, err))
	}
	return nil
}
