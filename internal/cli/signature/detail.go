package signature

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/belay-go/belay/internal/schema"
)

// A Detail is all that a schema says to a person about one parameter.
type Detail struct {
	Name        string
	Type        string
	Required    bool
	Description string
	Default     string   // as JSON; empty if it has none
	Limits      []string // keywords such as "maximum 100"
	Members     []Detail // of an object, or of the objects in an array

	// Example is a VALUE for [Arguments] that has the parameter's type.
	Example string
}

// Details describes a schema's parameters.
func Details(raw json.RawMessage) []Detail {
	root := schema.NewIndex(raw)
	return details(root, flatten(root, raw), 0)
}

func details(root *schema.Index, object []node, depth int) []Detail {
	var list []Detail
	for _, p := range params(object) {
		nodes := flatten(root, p.value)
		d := Detail{Name: p.key, Required: p.required, Type: strings.Join(choices(p.value, 1), " | "), Limits: limits(p.value)}
		for _, n := range slices.Backward(nodes) { // the outermost has the last word
			d.Description = cmp.Or(n.Description, d.Description)
			if n.Default != nil {
				d.Default = string(compact(n.Default))
			}
			if len(n.Enum) > maxChoices {
				d.Type = joinValues(n.Enum)
			}
		}
		if depth == 0 {
			d.Example = asWord(example(root, nodes, p.key, 0))
		}
		if depth < maxMemberDepth {
			d.Members = details(root, slices.Concat(nodes, flatten(root, nodes[0].Items)), depth+1)
		}
		list = append(list, d)
	}
	return list
}

func joinValues(values []json.RawMessage) string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = string(compact(value))
	}
	return strings.Join(texts, " | ")
}

func limits(raw json.RawMessage) []string {
	keywords := []string{
		"format", "pattern", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum",
		"multipleOf", "minLength", "maxLength", "minItems", "maxItems",
	}
	var list []string
	for _, m := range members(raw) {
		if slices.Contains(keywords, m.key) {
			list = append(list, m.key+" "+asWord(compact(m.value)))
		}
	}
	return list
}

// asWord returns a string's text, and any other value as JSON.
func asWord(value json.RawMessage) string {
	var text string
	if value[0] == '"' && json.Unmarshal(value, &text) == nil {
		return text
	}
	return string(value)
}

// example returns a value that the schema suggests, or else one of the right type.
func example(root *schema.Index, nodes []node, name string, depth int) json.RawMessage {
	for _, n := range nodes {
		for _, value := range slices.Concat(n.Examples, []json.RawMessage{n.Default}, n.values()) {
			if value != nil && string(value) != "null" {
				return compact(value)
			}
		}
	}
	for _, n := range nodes {
		for _, kind := range n.types() {
			switch {
			case kind == "boolean":
				return json.RawMessage("false")
			case (kind == "integer" || kind == "number") && n.Minimum != "":
				return json.RawMessage(n.Minimum)
			case kind == "integer" || kind == "number":
				return json.RawMessage("1")
			case kind == "string" || depth >= maxExampleDepth:
				return quote(strings.ToUpper(name))
			case kind == "array":
				return slices.Concat([]byte("["), example(root, flatten(root, n.Items), name, depth+1), []byte("]"))
			case kind == "object":
				return exampleObject(root, nodes, depth)
			}
		}
	}
	return quote(strings.ToUpper(name))
}

// These bound the work, since a schema may refer to itself.
const (
	maxMemberDepth    = 1
	maxExampleDepth   = 3
	maxExampleMembers = 8
)

func exampleObject(root *schema.Index, nodes []node, depth int) json.RawMessage {
	var object [][]byte
	for _, p := range params(nodes) {
		if p.required && len(object) < maxExampleMembers {
			value := example(root, flatten(root, p.value), p.key, depth+1)
			object = append(object, slices.Concat(quote(p.key), []byte(":"), value))
		}
	}
	return slices.Concat([]byte("{"), bytes.Join(object, []byte(",")), []byte("}"))
}

func compact(value json.RawMessage) json.RawMessage {
	var text bytes.Buffer
	_ = json.Compact(&text, value) // it was parsed
	return text.Bytes()
}
