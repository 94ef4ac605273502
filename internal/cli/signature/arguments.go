package signature

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/belay-go/belay/internal/schema"
	"github.com/belay-go/belay/internal/toolname"
)

// Arguments turns KEY=VALUE words into a JSON object. A value is JSON where the
// schema allows that kind of value, and otherwise text. An array is given as
// JSON, or by repeating its key, and an object as JSON or as KEY.MEMBER=VALUE.
// The result still needs validating.
func Arguments(raw json.RawMessage, words []string) (json.RawMessage, error) {
	var pairs []pair
	for _, word := range words {
		key, value, ok := strings.Cut(word, "=")
		if !ok || key == "" {
			return nil, fmt.Errorf("argument %q is not KEY=VALUE", word)
		}
		pairs = append(pairs, pair{key, value})
	}
	root := schema.NewIndex(raw)
	return buildObject(root, flatten(root, raw), "", pairs)
}

type pair struct{ key, value string }

// A field is what the words say of one member of an object.
type field struct {
	name    string
	schema  json.RawMessage
	values  []string // from NAME=VALUE
	members []pair   // from NAME.MEMBER=VALUE
}

// buildObject returns the object that nodes describe. The prefix is what was typed before its keys.
func buildObject(root *schema.Index, nodes []node, prefix string, pairs []pair) (json.RawMessage, error) {
	var fields []*field
	for _, p := range pairs {
		name, property, err := find(root, nodes, prefix, p.key)
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(fields, func(f *field) bool { return f.name == name })
		if i < 0 {
			i = len(fields)
			fields = append(fields, &field{name: name, schema: property})
		}
		if name == p.key {
			fields[i].values = append(fields[i].values, p.value)
		} else {
			fields[i].members = append(fields[i].members, pair{p.key[len(name)+1:], p.value})
		}
	}

	var object [][]byte
	for _, f := range fields {
		value, err := f.build(root, prefix+f.name)
		if err != nil {
			return nil, err
		}
		object = append(object, fmt.Appendf(nil, "%s:%s", quote(f.name), value))
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(object, []byte(","))), nil
}

func (f *field) build(root *schema.Index, path string) (json.RawMessage, error) {
	nodes := flatten(root, f.schema)
	switch {
	case len(f.members) == 0:
		value, err := convertAll(root, nodes, f.values)
		if err != nil {
			return nil, fmt.Errorf("argument %s %w", path, err)
		}
		return value, nil
	case len(f.values) > 0:
		return nil, fmt.Errorf("argument %s is given both whole and by its members", path)
	case !allows(typesOf(nodes), "object"):
		return nil, fmt.Errorf("argument %s is not an object, so it has no member %q", path, f.members[0].key)
	}
	return buildObject(root, nodes, path+".", f.members)
}

// find returns the member that key names or reaches into, and its schema. Most
// schemas allow unknown keys by saying nothing, and most servers then ignore
// them, so a likely slip is refused.
func find(root *schema.Index, nodes []node, prefix, key string) (string, json.RawMessage, error) {
	declared := params(nodes)
	if i := slices.IndexFunc(declared, func(p param) bool { return p.key == key }); i >= 0 {
		return key, declared[i].value, nil
	}
	var names []string
	for _, p := range declared {
		switch {
		case strings.HasPrefix(key, p.key+"."):
			return p.key, p.value, nil
		case strings.HasPrefix(key, p.key+"["):
			return "", nil, fmt.Errorf("there is no argument %q; give %s as JSON", prefix+key, prefix+p.key)
		}
		names = append(names, p.key)
	}

	others := additionalProperties(nodes)
	first, _, dotted := strings.Cut(key, ".")
	if near := toolname.Near(first, names); len(near) > 0 && (others == nil || string(others) == "false") {
		return "", nil, fmt.Errorf("there is no argument %q; did you mean %s?", prefix+first, prefix+near[0])
	}
	switch types := typesOf(flatten(root, others)); {
	case key == "":
		return "", nil, fmt.Errorf("argument %q names no member", prefix)
	case !dotted, !allows(types, "object"):
		return key, others, nil
	case len(types) > 0:
		return first, others, nil
	}
	return "", nil, fmt.Errorf("the schema does not say whether %q is one key or a path; give it as JSON", prefix+key)
}

func additionalProperties(nodes []node) json.RawMessage {
	for _, n := range nodes {
		if n.AdditionalProperties != nil {
			return n.AdditionalProperties
		}
	}
	return nil
}

func typesOf(nodes []node) []string {
	var types []string
	for _, n := range nodes {
		types = append(types, n.types()...)
		for _, value := range n.values() {
			types = append(types, typeOf(value))
		}
	}
	return types
}

func allows(types []string, name string) bool {
	return len(types) == 0 || slices.Contains(types, name) || name == "number" && slices.Contains(types, "integer")
}

func convertAll(root *schema.Index, nodes []node, texts []string) (json.RawMessage, error) {
	value, err := convert(nodes, texts[0])
	if len(texts) == 1 && err == nil {
		return value, nil
	}
	i := slices.IndexFunc(nodes, func(n node) bool { return slices.Contains(n.types(), "array") })
	switch {
	case i < 0 && err != nil:
		return nil, err
	case i < 0:
		return nil, fmt.Errorf("is given %d times, but is not an array", len(texts))
	case len(texts) == 1 && strings.HasPrefix(texts[0], "["):
		return nil, fmt.Errorf("is not a valid JSON array: %s", texts[0])
	}
	itemNodes := flatten(root, nodes[i].Items)
	items := make([][]byte, len(texts))
	for j, text := range texts {
		if items[j], err = convert(itemNodes, text); err != nil {
			return nil, err
		}
	}
	return fmt.Appendf(nil, "[%s]", bytes.Join(items, []byte(","))), nil
}

func convert(nodes []node, text string) (json.RawMessage, error) {
	types := typesOf(nodes)
	var value bytes.Buffer
	if json.Compact(&value, []byte(text)) == nil {
		if name := typeOf(value.Bytes()); name != "string" && allows(types, name) {
			return value.Bytes(), nil
		}
	}
	if allows(types, "string") {
		return quote(text), nil
	}
	return nil, fmt.Errorf("must be of type %s, not %q", strings.Join(slices.Compact(types), " or "), text)
}

func typeOf(value json.RawMessage) string {
	switch value[0] {
	case '"':
		return "string"
	case '{':
		return "object"
	case '[':
		return "array"
	case 't', 'f':
		return "boolean"
	case 'n':
		return "null"
	}
	return "number"
}

func quote(s string) json.RawMessage {
	var buf bytes.Buffer
	encoder := json.NewEncoder(&buf)
	encoder.SetEscapeHTML(false) // the audit list shows these bytes
	_ = encoder.Encode(s)        // a string always encodes
	return bytes.TrimSpace(buf.Bytes())
}
