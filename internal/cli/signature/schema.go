// Package signature reads a tool's input schema for people: it shows the
// schema as a typed signature, and types KEY=VALUE words by it.
package signature

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/belay-go/belay/internal/schema"
)

// A node is one level of a schema. Keywords of an unexpected shape read as
// absent: judging the schema is the validator's job.
type node struct {
	Ref        string `json:"$ref"`
	Type       any
	Enum       []json.RawMessage
	Const      json.RawMessage
	Items      json.RawMessage
	Properties json.RawMessage
	Required   []string

	Description string
	Default     json.RawMessage
	Examples    []json.RawMessage
	Minimum     json.Number

	AdditionalProperties json.RawMessage
	AnyOf, OneOf, AllOf  []json.RawMessage
}

func parse(raw json.RawMessage) (n node) {
	_ = json.Unmarshal(raw, &n)
	return n
}

func (n node) types() (names []string) {
	list, ok := n.Type.([]any)
	if !ok {
		list = []any{n.Type}
	}
	for _, item := range list {
		if name, ok := item.(string); ok {
			names = append(names, name)
		}
	}
	return names
}

func (n node) values() []json.RawMessage {
	if n.Const != nil {
		return []json.RawMessage{n.Const}
	}
	return n.Enum
}

func (n node) branches() []json.RawMessage { return slices.Concat(n.AnyOf, n.OneOf, n.AllOf) }

// A member is a key of a JSON object, with its value.
type member struct {
	key   string
	value json.RawMessage
}

// members returns an object's members in their order, which a map would lose.
func members(object json.RawMessage) (list []member) {
	dec := json.NewDecoder(bytes.NewReader(object))
	if open, _ := dec.Token(); open != json.Delim('{') {
		return nil
	}
	for dec.More() {
		token, _ := dec.Token()
		key, ok := token.(string)
		var value json.RawMessage
		if !ok || dec.Decode(&value) != nil {
			break
		}
		list = append(list, member{key, value})
	}
	return list
}

// flatten returns the schema at raw with every branch and local reference
// that describes the same value.
func flatten(root *schema.Index, raw json.RawMessage) (nodes []node) {
	followed := map[string]bool{}
	for queue := []json.RawMessage{raw}; len(queue) > 0; queue = queue[1:] {
		n := parse(queue[0])
		nodes = append(nodes, n)
		queue = append(queue, n.branches()...)
		if n.Ref != "" && !followed[n.Ref] && len(followed) < maxReferences {
			followed[n.Ref] = true
			queue = append(queue, json.RawMessage(root.Lookup(n.Ref).Raw))
		}
	}
	return nodes
}

// maxReferences bounds the work for one value.
const maxReferences = 32

// A param is a property of an object schema.
type param struct {
	member
	required bool
}

// params returns the properties of all the nodes. What only one of several
// alternatives requires is optional.
func params(nodes []node) (list []param) {
	required, seen := map[string]bool{}, map[string]bool{}
	for _, n := range nodes {
		for _, name := range n.Required {
			required[name] = true
		}
		if len(n.AnyOf)+len(n.OneOf) > 0 {
			break
		}
	}
	for _, n := range nodes {
		for _, m := range members(n.Properties) {
			if !seen[m.key] {
				seen[m.key] = true
				list = append(list, param{m, required[m.key]})
			}
		}
	}
	return list
}

// Names returns the names of a schema's parameters.
func Names(raw json.RawMessage) (names []string) {
	for _, p := range params(flatten(schema.NewIndex(raw), raw)) {
		names = append(names, p.key)
	}
	return names
}
