package signature

import (
	"bytes"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/belay-go/belay/internal/schema"
)

// How much of a schema a signature spells out.
const (
	maxDepth   = 5
	maxChoices = 8
)

// Params returns a schema's parameters, each as `name: type` or, if it is
// optional, `name?: type`.
func Params(raw json.RawMessage) []string {
	return formatParams(flatten(schema.NewIndex(raw), raw), 0)
}

func formatParams(nodes []node, depth int) (list []string) {
	for _, p := range params(nodes) {
		mark := "?: "
		if p.required {
			mark = ": "
		}
		list = append(list, p.key+mark+strings.Join(choices(p.value, depth+1), " | "))
	}
	return list
}

// choices returns what a value may be. A reference is shown by its name.
func choices(raw json.RawMessage, depth int) (list []string) {
	n := parse(raw)
	switch {
	case depth > maxDepth:
		return []string{"…"}
	case n.Ref != "":
		return []string{path.Base(n.Ref)}
	case len(n.values()) > 0:
		for _, value := range n.values() {
			var text bytes.Buffer
			_ = json.Compact(&text, value) // it was parsed
			list = append(list, text.String())
		}
	case len(n.types()) > 0:
		for _, name := range slices.Compact(n.types()[:min(len(n.types()), maxChoices)]) {
			list = append(list, formatType(name, n, depth))
		}
	default:
		for _, branch := range n.branches() {
			list = append(list, choices(branch, depth+1)...)
		}
	}
	switch list = slices.Compact(list); {
	case len(list) == 0:
		return []string{"any"}
	case len(list) > maxChoices:
		return append(list[:maxChoices], "…")
	}
	return list
}

func formatType(name string, n node, depth int) string {
	switch name {
	case "array":
		items := choices(n.Items, depth+1)
		if len(items) > 1 {
			return "(" + strings.Join(items, " | ") + ")[]"
		}
		return items[0] + "[]"
	case "object":
		if fields := formatParams([]node{n}, depth); len(fields) > 0 {
			return "{" + strings.Join(fields, ", ") + "}"
		}
	}
	return name
}
