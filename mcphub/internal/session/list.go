package session

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/belay-go/belay/mcphub/internal/clock"
)

// Tools returns the server's tool definitions. Unusable names those that the
// SDK cannot call, since their schemas ask for headers that it cannot make.
func (s *Session) Tools(ctx context.Context, maxTools, maxBytes int) (tools []json.RawMessage, unusable map[string]bool, err error) {
	// A server that declares nothing at all has usually just forgotten to.
	if !s.Has("tools") && (s.Has("resources") || s.Has("prompts")) {
		return nil, nil, nil
	}
	tools, ttl, err := s.pages(ctx, listTools, maxTools, maxBytes)
	if err != nil {
		return nil, nil, err
	}
	s.expireIn(ttl)
	if s.stateless() && s.http != nil {
		unusable, err = s.teachHeaders(ctx, tools)
	}
	return tools, unusable, err
}

// localPageKey marks a tools/list that is answered with the key's value, and never sent.
type localPageKey struct{}

// teachHeaders shows the SDK the tools that want parameters repeated in headers,
// and returns those that it refuses. It learns of tools only from a list, and
// would refuse the server's own for one malformed tool.
func (s *Session) teachHeaders(ctx context.Context, tools []json.RawMessage) (map[string]bool, error) {
	page, refused := new(mcp.ListToolsResult), map[string]bool{}
	for _, raw := range tools {
		var t struct {
			Name        string
			InputSchema any
		}
		if bytes.Contains(raw, []byte(`"x-mcp-header"`)) && json.Unmarshal(raw, &t) == nil {
			page.Tools, refused[t.Name] = append(page.Tools, &mcp.Tool{Name: t.Name, InputSchema: t.InputSchema}), true
		}
	}
	// With a cursor of its own, the SDK keeps this page while the server's are fetched again.
	page, err := s.client.ListTools(context.WithValue(ctx, localPageKey{}, page), &mcp.ListToolsParams{Cursor: "local page"})
	if err != nil {
		return nil, err
	}
	for _, t := range page.Tools {
		delete(refused, t.Name)
	}
	return refused, nil
}

// List returns the server's resources, templates or prompts.
func (s *Session) List(ctx context.Context, method string, maxBytes int) ([]json.RawMessage, error) {
	if capability, _, _ := strings.Cut(method, "/"); !s.Has(capability) {
		return nil, nil
	}
	items, _, err := s.pages(ctx, method, math.MaxInt, maxBytes)
	return items, err
}

// pages returns a whole list, and how long its first page stays fresh.
//
// Since revision 2026-07-28 an empty cursor leads on like any other, but many
// servers end their lists with one. So it is followed once, and ends the list if
// the server refuses it or starts over.
func (s *Session) pages(ctx context.Context, method string, maxItems, maxBytes int) (items []json.RawMessage, ttl time.Duration, err error) {
	req, seen := &Request{Method: method}, map[string]bool{}
	for size := 0; ; {
		first, empty := len(seen) == 0, req.Extra != nil
		raw, err := s.Do(ctx, req)
		if first && code(err) == jsonrpc.CodeMethodNotFound || empty && Answered(err) {
			return items, ttl, nil
		}
		if err != nil {
			return nil, 0, err
		}
		var page struct {
			Tools, Resources, ResourceTemplates, Prompts []json.RawMessage
			NextCursor                                   *string
			TTLMs                                        any // only a hint, so any type is let through
		}
		if json.Unmarshal(raw, &page) != nil {
			return nil, 0, errors.New("its reply is not a list")
		}
		if ms, ok := page.TTLMs.(float64); ok && first {
			ttl = time.Duration(min(max(ms, 0), math.MaxInt32)) * time.Millisecond
		}
		more := slices.Concat(page.Tools, page.Resources, page.ResourceTemplates, page.Prompts)
		if empty && len(more) > 0 && slices.ContainsFunc(items, func(item json.RawMessage) bool { return bytes.Equal(item, more[0]) }) {
			return items, ttl, nil
		}
		items, size = append(items, more...), size+len(raw)
		switch next := page.NextCursor; {
		case len(items) > maxItems:
			return nil, 0, fmt.Errorf("it has more than the limit of %d tools", maxItems)
		case size > maxBytes:
			return nil, 0, fmt.Errorf("its list is larger than the limit of %d bytes", maxBytes)
		case next == nil, *next == "" && (seen[""] || !s.stateless()):
			return items, ttl, nil
		case seen[*next]:
			return nil, 0, errors.New("its pages go round in a circle")
		case *next == "":
			req = &Request{Method: method, Extra: map[string]any{"cursor": ""}} // the SDK would leave it out
		default:
			req = &Request{Method: method, Name: *next}
		}
		seen[req.Name] = true
		clock.From(ctx).Touch()
	}
}
