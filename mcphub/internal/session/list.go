package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/tidwall/gjson"

	"github.com/belay-go/belay/internal/schema"
	"github.com/belay-go/belay/mcphub/internal/clock"
	"github.com/belay-go/belay/mcphub/internal/paramheader"
)

// Tools returns the server's tool definitions. Unusable says, by tool, why one
// cannot be called on this connection.
func (s *Session) Tools(ctx context.Context, maxTools, maxBytes int) (tools []gjson.Result, unusable map[string]error, err error) {
	// A server that declares nothing at all has usually just forgotten to.
	if !s.Has("tools") && (s.Has("resources") || s.Has("prompts")) {
		return nil, nil, nil
	}
	list, err := s.pages(ctx, listTools, maxTools, maxBytes)
	if err != nil {
		return nil, nil, err
	}
	unusable = map[string]error{}
	headers := map[string]paramheader.Bindings{}
	if s.stateless() && s.streamable != nil {
		for _, definition := range list.items {
			name := definition.Get("name").Str
			headers[name], err = paramheader.Parse(json.RawMessage(definition.Get("inputSchema").Raw))
			if err != nil {
				unusable[name] = err
			}
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.paramHeaders = headers
	s.toolsExpiry = list.expiry
	return list.items, unusable, nil
}

// ToolsExpiry returns when the latest list of tools goes stale by its ttlMs. It
// is zero if the list has none, or the server would announce a change.
func (s *Session) ToolsExpiry() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.AnnouncesChanges && (!s.stateless() || s.subscribed.Load()) {
		return time.Time{}
	}
	return s.toolsExpiry
}

// List returns the server's resources, templates, prompts or skills.
func (s *Session) List(ctx context.Context, method string, maxBytes int) ([]gjson.Result, error) {
	capability, _, _ := strings.Cut(method, "/")
	declared := s.Has(capability)
	if method == ListSkills {
		declared = s.HasSkills
	}
	if !declared {
		return nil, nil
	}
	list, err := s.pages(ctx, method, schema.MaxListItems, maxBytes)
	if err != nil {
		return nil, err
	}
	return list.items, nil
}

// A list is the pages of one so far.
type list struct {
	items  []gjson.Result
	bytes  int
	expiry time.Time // the earliest of its pages', or zero
}

// pages returns a whole list.
//
// Since revision 2026-07-28 an empty cursor leads on like any other, but many
// servers end their lists with one. So it is followed once, and ends the list if
// the server calls it invalid or starts over.
func (s *Session) pages(ctx context.Context, method string, maxItems, maxBytes int) (*list, error) {
	const (
		emptyCursor   = `""`
		maxEmptyPages = 1000
	)
	l := new(list)
	req := &Request{Method: method}
	cursor := "" // as JSON
	seen := map[string]bool{}
	for {
		raw, err := s.Do(ctx, req)
		if cursor == "" && code(err) == jsonrpc.CodeMethodNotFound || cursor == emptyCursor && code(err) == jsonrpc.CodeInvalidParams {
			return l, nil
		}
		if err != nil {
			return nil, err
		}
		page := gjson.ParseBytes(raw)
		items, err := itemsOf(page, method)
		if err != nil {
			return nil, err
		}
		if cursor == emptyCursor && len(items) > 0 && slices.ContainsFunc(l.items, func(item gjson.Result) bool { return item.Raw == items[0].Raw }) {
			return l, nil
		}
		l.add(page, items)

		next := page.Get("nextCursor")
		cursor = next.Raw
		switch {
		case len(l.items) > maxItems:
			kind, _, _ := strings.Cut(method, "/")
			return nil, fmt.Errorf("it has more than the limit of %d %s", maxItems, kind)
		case l.bytes > maxBytes:
			return nil, fmt.Errorf("its list is larger than the limit of %d bytes", maxBytes)
		case next.Type != gjson.String && next.Type != gjson.Number, cursor == emptyCursor && (seen[cursor] || !s.stateless()):
			return l, nil
		case seen[cursor]:
			return nil, errors.New("its pages go round in a circle")
		case len(seen) > len(l.items)+maxEmptyPages:
			return nil, fmt.Errorf("its list has more than the limit of %d empty pages", maxEmptyPages)
		}
		seen[cursor] = true
		req = &Request{Method: method, Params: map[string]any{"cursor": json.RawMessage(cursor)}}
		clock.From(ctx).Touch()
	}
}

func (l *list) add(page gjson.Result, items []gjson.Result) {
	l.items = append(l.items, items...)
	l.bytes += len(page.Raw)
	if ttl := page.Get("ttlMs"); ttl.Type == gjson.Number {
		expiry := time.Now().Add(time.Duration(min(max(ttl.Num, 0), math.MaxInt32)) * time.Millisecond)
		if l.expiry.IsZero() || expiry.Before(l.expiry) {
			l.expiry = expiry
		}
	}
}

// itemsOf also takes a bare array for a page, a page that is wrapped twice, and
// for the items an object, which is how PHP writes an array with gaps.
func itemsOf(page gjson.Result, method string) ([]gjson.Result, error) {
	name, _, _ := strings.Cut(method, "/")
	if method == ListTemplates {
		name = "resourceTemplates"
	}
	items := page
	if page.IsObject() {
		items = page.Get(name)
	}
	if items.IsObject() && items.Get(name).IsArray() {
		items = items.Get(name)
	}
	if items.Type == gjson.Null {
		return nil, nil
	}
	if items.Type != gjson.JSON {
		return nil, errors.New("its reply is not a list")
	}
	var all []gjson.Result
	for _, item := range items.ForEach {
		all = append(all, item)
	}
	return all, nil
}
