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

const (
	maxExpansion = 100_000 // subschemas that can apply to one value
	maxResources = 100     // subschemas with an $id
)

// The keywords that lead to subschemas.
var (
	references = []string{"$ref", "$dynamicRef"}
	names      = []string{"$id", "$anchor", "$dynamicAnchor"}

	sameValue       = []string{"allOf", "anyOf", "oneOf", "not", "if", "then", "else"}
	sameValueByName = []string{"dependentSchemas", "dependencies"}
	others          = []string{
		"items", "prefixItems", "additionalItems", "contains", "unevaluatedItems",
		"additionalProperties", "propertyNames", "unevaluatedProperties", "contentSchema",
	}
	othersByName = []string{"properties", "patternProperties", "$defs", "definitions"}
)

// checkReferences refuses a schema whose references lead round in a circle, or
// multiply, without moving on to a part of the value. The validator would
// overflow the stack, which no caller can recover from.
func checkReferences(doc any) error {
	g := graph{size: map[uintptr]int{}, anchors: map[string][]any{}, resources: []any{doc}}
	keywords := slices.Concat(references, names, sameValue, sameValueByName, others, othersByName)
	var nodes []object
	walk(doc, func(node object) {
		// The validator would read "$REF" as "$ref", behind this check's back.
		maps.DeleteFunc(node, func(key string, _ any) bool {
			return slices.ContainsFunc(keywords, func(k string) bool { return k != key && strings.EqualFold(k, key) })
		})
		if _, ok := node["$id"]; ok && len(nodes) > 0 {
			g.resources = append(g.resources, node)
		}
		for _, key := range names {
			if name, ok := node[key].(string); ok {
				name = name[strings.IndexByte(name, '#')+1:]
				g.anchors[name] = append(g.anchors[name], node)
			}
		}
		nodes = append(nodes, node)
	})
	if len(g.resources) > maxResources || slices.ContainsFunc(nodes, func(n object) bool { return g.expand(n) > maxExpansion }) {
		return errors.New("its references go round in a circle, or expand without bound")
	}
	return nil
}

type graph struct {
	size      map[uintptr]int
	anchors   map[string][]any
	resources []any // where a pointer can start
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
	for _, key := range references {
		if ref, ok := node[key].(string); ok {
			next = append(next, g.targets(ref)...)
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
func (g *graph) targets(ref string) []any {
	u, err := url.Parse(ref)
	if err != nil {
		return nil
	}
	if u.Fragment != "" && u.Fragment[0] != '/' {
		return g.anchors[u.Fragment]
	}
	var found []any
	for _, resource := range g.resources {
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

// walk visits each subschema, the outer ones first.
func walk(v any, visit func(object)) {
	node, ok := v.(object)
	if !ok {
		return
	}
	visit(node)
	for _, sub := range slices.Concat(inPlace(node), direct(node, others), named(node, othersByName)) {
		walk(sub, visit)
	}
}

func inPlace(node object) []any {
	return append(direct(node, sameValue), named(node, sameValueByName)...)
}

// direct returns the subschemas of keywords that hold one, or a list.
func direct(node object, keys []string) []any {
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
func named(node object, keys []string) []any {
	var subs []any
	for _, key := range keys {
		byName, _ := node[key].(object)
		subs = slices.AppendSeq(subs, maps.Values(byName))
	}
	return subs
}
