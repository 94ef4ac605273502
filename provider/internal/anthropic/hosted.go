package anthropic

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/provider/internal/wire"
)

const maxServers = 20

func (f *format) Hosted(req *llm.Request) (entries []obj, warnings []string, err error) {
	if err := wire.CheckHosted(req.Hosted); err != nil {
		return nil, nil, err
	}
	var stripped []string
	for i := range req.Hosted {
		h := &req.Hosted[i]
		if i == maxServers {
			return nil, nil, wire.Refuse(h, fmt.Sprintf("Anthropic connects to at most %d servers", maxServers))
		}
		set, err := newToolset(h)
		if err != nil {
			return nil, nil, err
		}
		deferred := set.defers()
		if deferred && !req.HostedSearch {
			set.stripDeferral()
			stripped, deferred = append(stripped, h.Label), false
		}
		if deferred && set.cacheControl != nil {
			set.cacheControl = nil
			warnings = append(warnings, fmt.Sprintf("hosted server %q: cache_control is dropped, since deferred tools cannot have it", h.Label))
		}
		if h.Description != "" {
			warnings = append(warnings, wire.Ignored(h, "server_description"))
		}
		entries = append(entries, set.entry(h.Label))
	}
	if req.HostedSearch {
		entries = append(entries, obj{"type": "tool_search_tool_bm25_20251119", "name": "tool_search_tool_bm25"})
	}
	return entries, append(warnings, wire.NotDeferred(stripped)...), nil
}

// A toolset is a copy of one server's settings.
type toolset struct {
	defaults     obj
	configs      map[string]obj
	cacheControl obj
}

func given(raw json.RawMessage) bool { return len(raw) > 0 && string(raw) != "null" }

func newToolset(h *llm.Hosted) (*toolset, error) {
	if err := wire.CheckBasic(h); err != nil {
		return nil, err
	}
	if !strings.HasPrefix(strings.ToLower(h.URL), "https://") {
		return nil, wire.Refuse(h, "Anthropic is the one connecting to it, and takes only https URLs")
	}
	s := &toolset{defaults: obj{}, configs: map[string]obj{}}
	for _, field := range []struct {
		key  string
		raw  json.RawMessage
		into any
	}{{"default_config", h.DefaultConfig, &s.defaults}, {"configs", h.Configs, &s.configs}, {"cache_control", h.CacheControl, &s.cacheControl}} {
		if given(field.raw) && json.Unmarshal(field.raw, field.into) != nil {
			return nil, wire.Unsupported("hosted server %q: %s must be a JSON object, as Anthropic documents it", h.Label, field.key)
		}
	}
	if h.DeferLoading {
		s.defaults["defer_loading"] = true
	}
	if h.AllowedTools != nil {
		s.defaults["enabled"] = false
		for name := range s.configs {
			s.enable(name, false)
		}
		for _, name := range h.AllowedTools {
			s.enable(name, true)
		}
	}
	return s, nil
}

func (s *toolset) enable(name string, on bool) {
	if s.configs[name] == nil {
		s.configs[name] = obj{}
	}
	s.configs[name]["enabled"] = on
}

func (s *toolset) defers() bool {
	for _, config := range s.configs {
		if config["defer_loading"] == true {
			return true
		}
	}
	return s.defaults["defer_loading"] == true
}

func (s *toolset) stripDeferral() {
	delete(s.defaults, "defer_loading")
	for _, config := range s.configs {
		delete(config, "defer_loading")
	}
}

func (s *toolset) entry(label string) obj {
	o := obj{"type": "mcp_toolset", "mcp_server_name": label}
	if len(s.defaults) > 0 {
		o["default_config"] = s.defaults
	}
	if len(s.configs) > 0 {
		o["configs"] = s.configs
	}
	if s.cacheControl != nil {
		o["cache_control"] = s.cacheControl
	}
	return o
}
