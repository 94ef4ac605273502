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

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/belay-go/belay/mcphub/internal/clock"
)

// Tools returns the server's tool definitions. Unusable reports those that the
// SDK cannot call, since their schemas ask for headers that it cannot make.
func (s *Session) Tools(ctx context.Context, maxTools, maxBytes int) (tools []json.RawMessage, unusable func(name string) bool, err error) {
	req := &Request{Method: listTools}
	if s.stateless() && s.http != nil {
		req.headers = headerTools{}
	}
	unusable = func(name string) bool {
		accepted, checked := req.headers[name]
		return checked && !accepted
	}
	// A server that declares nothing at all has usually just forgotten to.
	if s.Has("tools") || !s.Has("resources") && !s.Has("prompts") {
		tools, err = s.pages(ctx, req, maxTools, maxBytes)
	}
	return tools, unusable, err
}

// headerTools are the tools that want parameters repeated in headers, and whether the SDK accepted them.
type headerTools map[string]bool

// excerpt returns the part of a page of tools that the SDK needs to make those
// headers. Given the whole, it would refuse it for one malformed tool.
func (h headerTools) excerpt(result json.RawMessage) json.RawMessage {
	type definition struct {
		Name        string          `json:"name"`
		InputSchema json.RawMessage `json:"inputSchema"`
	}
	var page struct {
		Tools []definition `json:"tools"`
	}
	_ = json.Unmarshal(result, &page) // the hub reports what is malformed
	page.Tools = slices.DeleteFunc(page.Tools, func(d definition) bool { return !bytes.Contains(d.InputSchema, []byte(`"x-mcp-header"`)) })
	for _, d := range page.Tools {
		h[d.Name] = false
	}
	excerpt, _ := json.Marshal(page) // what was decoded always marshals
	return excerpt
}

// List returns the server's resources, templates or prompts.
func (s *Session) List(ctx context.Context, method string, maxBytes int) ([]json.RawMessage, error) {
	if capability, _, _ := strings.Cut(method, "/"); !s.Has(capability) {
		return nil, nil
	}
	return s.pages(ctx, &Request{Method: method}, math.MaxInt, maxBytes)
}

func (s *Session) pages(ctx context.Context, req *Request, maxItems, maxBytes int) ([]json.RawMessage, error) {
	var items []json.RawMessage
	seen := map[string]bool{}
	for size := 0; ; {
		raw, err := s.Do(ctx, req)
		if code(err) == jsonrpc.CodeMethodNotFound {
			return items, nil
		}
		if err != nil {
			return nil, err
		}
		var page struct {
			Tools, Resources, ResourceTemplates, Prompts []json.RawMessage
			NextCursor                                   string
		}
		if json.Unmarshal(raw, &page) != nil {
			return nil, errors.New("its reply is malformed")
		}
		items = append(items, slices.Concat(page.Tools, page.Resources, page.ResourceTemplates, page.Prompts)...)
		switch size += len(raw); {
		case len(items) > maxItems:
			return nil, fmt.Errorf("it has more than the limit of %d tools", maxItems)
		case size > maxBytes:
			return nil, fmt.Errorf("its list is larger than the limit of %d bytes", maxBytes)
		case page.NextCursor == "":
			return items, nil
		case seen[page.NextCursor]:
			return nil, errors.New("its pages go round in a circle")
		}
		seen[page.NextCursor], req.Name = true, page.NextCursor
		clock.From(ctx).Touch()
	}
}
