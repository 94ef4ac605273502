package schema

import (
	"errors"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

type object = map[string]any

// maxExpansion bounds the subschemas that can apply to one value.
const maxExpansion = 100_000

// checkReferences refuses a schema whose references lead round in a circle, or
// multiply, without moving on to a part of the value. The validator would
// overflow the stack, which no caller can recover from.
func checkReferences(doc any) error {
	g := graph{base: map[uintptr]object{}, size: map[uintptr]int{}, anchors: map[string][]any{}}
	var nodes []object
	walk(doc, nil, func(node, base object) {
		nodes = append(nodes, node)
		if g.base[identity(node)] = base; identity(node) == identity(base) {
			g.resources = append(g.resources, node)
		}
		for _, key := range []string{"$anchor", "$dynamicAnchor", "$id"} {
			if name, ok := node[key].(string); ok {
				name = strings.TrimPrefix(name, "#")
				g.anchors[name] = append(g.anchors[name], node)
			}
		}
	})
	for _, node := range nodes {
		if g.expand(node) > maxExpansion {
			return errors.New("its references go round in a circle, or expand without bound")
		}
	}
	return nil
}

type graph struct {
	base      map[uintptr]object // the resource that a node's pointers start from
	size      map[uintptr]int
	anchors   map[string][]any
	resources []object
}

func identity(node object) uintptr { return reflect.ValueOf(node).Pointer() }

// expand counts the subschemas that apply to the same value as v does.
func (g *graph) expand(v any) int {
	node, ok := v.(object)
	if !ok {
		return 0
	}
	id := identity(node)
	if size, seen := g.size[id]; seen {
		return size
	}
	g.size[id] = maxExpansion + 1 // what a circle finds
	next := inPlace(node)
	for _, key := range []string{"$ref", "$dynamicRef"} {
		if ref, ok := node[key].(string); ok {
			next = append(next, g.targets(ref, g.base[id])...)
		}
	}
	size := 1
	for _, sub := range next {
		size = min(size+g.expand(sub), maxExpansion+1)
	}
	g.size[id] = size
	return size
}

// targets returns every node that ref might mean.
func (g *graph) targets(ref string, base object) []any {
	u, err := url.Parse(ref)
	if err != nil {
		return nil
	}
	if u.Fragment != "" && u.Fragment[0] != '/' {
		return g.anchors[u.Fragment]
	}
	resources := g.resources
	if ref == "" || ref[0] == '#' {
		resources = []object{base}
	}
	var found []any
	for _, resource := range resources {
		found = append(found, follow(resource, u.Fragment))
	}
	return found
}

func follow(v any, pointer string) any {
	for _, step := range strings.Split(pointer, "/")[1:] {
		switch parent := v.(type) {
		case object:
			v = parent[strings.NewReplacer("~1", "/", "~0", "~").Replace(step)]
		case []any:
			i, err := strconv.Atoi(step)
			if err != nil || i < 0 || i >= len(parent) {
				return nil
			}
			v = parent[i]
		}
	}
	return v
}

// walk visits each subschema with the resource that it belongs to.
func walk(v any, base object, visit func(node, base object)) {
	node, ok := v.(object)
	if !ok {
		return
	}
	if id, _ := node["$id"].(string); base == nil || id != "" && id[0] != '#' {
		base = node
	}
	visit(node, base)
	for _, sub := range slices.Concat(inPlace(node),
		direct(node, "items", "prefixItems", "additionalItems", "contains", "unevaluatedItems",
			"additionalProperties", "propertyNames", "unevaluatedProperties", "contentSchema"),
		named(node, "properties", "patternProperties", "$defs", "definitions")) {
		walk(sub, base, visit)
	}
}

func inPlace(node object) []any {
	return append(direct(node, "allOf", "anyOf", "oneOf", "not", "if", "then", "else"),
		named(node, "dependentSchemas", "dependencies")...)
}

// direct returns the subschemas of keywords that hold one, or a list.
func direct(node object, keys ...string) []any {
	var subs []any
	for _, key := range keys {
		switch v := node[key].(type) {
		case object:
			subs = append(subs, v)
		case []any:
			subs = append(subs, v...)
		}
	}
	return subs
}

// named returns the subschemas of keywords that hold them by name.
func named(node object, keys ...string) []any {
	var subs []any
	for _, key := range keys {
		byName, _ := node[key].(object)
		subs = slices.AppendSeq(subs, maps.Values(byName))
	}
	return subs
}
