// Package message writes definitions and results for a client's revision of
// MCP. What a server sent stays as it is, wherever that client can read it.
package message

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

// A Revision is a version of the protocol, which is a date.
type Revision string

// The revisions that changed what is written here.
const (
	withAudio      Revision = "2025-03-26"
	withStructured Revision = "2025-06-18" // and with links to resources
	Stateful       Revision = "2025-11-25" // the last with sessions
	Stateless      Revision = "2026-07-28"
)

// IsStateless reports whether r has no sessions, and no requests from the server.
func (r Revision) IsStateless() bool { return r >= Stateless }

// HasBatches reports whether a line of r may hold several messages.
func (r Revision) HasBatches() bool { return r < withStructured }

type object = map[string]any

// A Result is an [mcp.Result] whose members are JSON already. The SDK's own
// types would drop what they do not know, and round large numbers.
type Result struct {
	mcp.ResultBase
	members object
}

// Parse returns a server's result, as a client of revision r takes it.
func (r Revision) Parse(raw json.RawMessage) *Result {
	res := r.New(object{})
	for name, value := range gjson.ParseBytes(raw).ForEach {
		switch name.Str {
		case "_meta":
			res.Meta = members(value)
			delete(res.Meta, mcp.MetaKeyServerInfo)
		case "resultType", "ttlMs", "cacheScope":
			if r.IsStateless() {
				res.members[name.Str] = json.RawMessage(value.Raw)
			}
		default:
			res.members[name.Str] = json.RawMessage(value.Raw)
		}
	}
	return res
}

// New returns a complete result.
func (r Revision) New(members map[string]any) *Result {
	if r.IsStateless() {
		members["resultType"] = "complete"
	}
	return &Result{members: members}
}

// Cacheable adds what a list or a resource must say of caching. Each user gets
// answers of their own, and each use is judged anew, so nothing may be cached.
func (r Revision) Cacheable(res *Result) *Result {
	if r.IsStateless() {
		res.members["ttlMs"] = 0
		res.members["cacheScope"] = "private"
	}
	return res
}

// InputRequired returns the result that puts requests to a stateless client.
func InputRequired(requests map[string]Request, state string) *Result {
	return &Result{members: object{"resultType": "input_required", "inputRequests": requests, "requestState": state}}
}

// A Request is one that a server puts to a client.
type Request struct {
	Method string          `json:"method"`
	Params json.RawMessage `json:"params,omitempty"`
}

// NeedsInput reports whether a server's result asks for the request again.
func NeedsInput(raw json.RawMessage) bool {
	return gjson.GetBytes(raw, "resultType").Str == "input_required"
}

// Set replaces one member.
func (res *Result) Set(name string, value any) { res.members[name] = value }

// MarshalJSON writes the members.
func (res *Result) MarshalJSON() ([]byte, error) {
	all := res.members
	if len(res.Meta) > 0 {
		all = maps.Clone(all)
		all["_meta"] = res.Meta
	}
	return marshal(all), nil
}

// WithMember returns a JSON object with one member replaced.
func WithMember(raw json.RawMessage, name string, value any) json.RawMessage {
	all := members(gjson.ParseBytes(raw))
	all[name] = value
	return marshal(all)
}

func members(value gjson.Result) object {
	all := object{}
	if !value.IsObject() {
		return all
	}
	for name, member := range value.ForEach {
		all[name.Str] = json.RawMessage(member.Raw)
	}
	return all
}

// marshal is for values that hold only strings, numbers and valid JSON, and so cannot fail.
func marshal(value any) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return bytes.TrimSpace(out.Bytes())
}

// Prompt returns a prompt's messages, less the kinds of content that r lacks.
func (r Revision) Prompt(raw json.RawMessage) *Result {
	res := r.Parse(raw)
	if r >= withStructured {
		return res
	}
	messages := []json.RawMessage{}
	for _, m := range gjson.GetBytes(raw, "messages").Array() {
		messages = append(messages, WithMember(json.RawMessage(m.Raw), "content", r.block(m.Get("content"))))
	}
	res.Set("messages", messages)
	return res
}

// block returns a block of content, or text in its place if r lacks its kind.
func (r Revision) block(b gjson.Result) json.RawMessage {
	switch kind := b.Get("type").Str; {
	case kind == "resource_link" && r < withStructured:
		return textBlock(strings.TrimSpace("Resource " + b.Get("uri").Str + " " + cmp.Or(b.Get("description").Str, b.Get("name").Str)))
	case kind == "audio" && r < withAudio:
		return marshal(embedded("audio", b.Get("mimeType").Str, b.Get("data").Str))
	}
	return json.RawMessage(cmp.Or(b.Raw, "null"))
}

func textBlock(text string) json.RawMessage { return marshal(object{"type": "text", "text": text}) }
