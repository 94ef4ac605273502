package adapt

import (
	"encoding/json"
	"slices"
)

// Answer is an output schema as a provider takes it.
type Answer struct {
	Schema json.RawMessage // nil if the provider cannot express it
	Strict bool            // it meets the provider's rules for constrained decoding
}

// Output adapts the schema of an answer. It fails only if raw is no schema.
func Output(raw json.RawMessage, d Dialect) (Answer, error) {
	root, err := parse(raw)
	if err != nil {
		return Answer{}, err
	}
	refs := resolver{root: root}
	inlined := refs.inline(root).without("$schema", "$id")
	isObject := text(inlined.get("type")) == "object" && !inlined.has("anyOf") && !inlined.has("oneOf") && !inlined.has("allOf")
	if d == Gemini && !refs.cut {
		return Answer{Schema: encode(nil, inlined.rewrite(func(o object) object { return forGemini(o, &Parameters{}) }))}, nil
	}
	if d == Gemini || !isObject {
		return Answer{}, nil
	}
	if d != Plain && !refs.cut {
		s := strictness{dialect: d}
		if closed := s.close(inlined, 1); s.met() {
			return Answer{Schema: encode(nil, closed), Strict: true}, nil
		}
	}
	if d == Anthropic || text(root.get("type")) != "object" {
		return Answer{}, nil
	}
	return Answer{Schema: encode(nil, refs.dropBroken(root).without("$schema"))}, nil
}

// strictness measures a schema against the limits of constrained decoding.
type strictness struct {
	dialect                             Dialect
	open                                bool // it allows values that a strict schema cannot
	properties, optional, unions, depth int
}

func (s *strictness) met() bool {
	if s.dialect == Anthropic {
		return !s.open && s.optional <= 24 && s.unions <= 16
	}
	return !s.open && s.optional == 0 && s.properties <= 5000 && s.depth <= 10
}

// close forbids unlisted properties and moves into descriptions every keyword
// that strict decoding may reject.
func (s *strictness) close(o object, depth int) object {
	if branches := o.get("oneOf"); branches != nil && !o.has("anyOf") {
		o = o.without("oneOf").with("anyOf", branches)
	}
	if o.has("anyOf") || o.list("type") != nil {
		s.unions++
	}
	s.open = s.open || o.has("type") == o.has("anyOf") ||
		o.has("allOf") || o.has("oneOf") || o.has("patternProperties") || o.has("prefixItems") ||
		o.allows("array") && o.object("items") == nil
	if o.allows("object") {
		properties, required := o.object("properties"), o.required()
		for _, m := range properties {
			_, isSchema := m.value.(object)
			s.open = s.open || !isSchema
			if !required[m.key] {
				s.optional++
			}
			delete(required, m.key)
		}
		extra := o.get("additionalProperties")
		s.open = s.open || len(required) > 0 || extra != literal("false") && (extra != nil || len(properties) == 0)
		s.properties += len(properties)
		s.depth = max(s.depth, depth)
		depth++
		o = o.with("properties", properties).with("required", o.list("required")).with("additionalProperties", literal("false"))
	}
	return o.describe(func(m member) bool {
		return !slices.Contains([]string{"type", "title", "description", "properties", "required",
			"additionalProperties", "items", "anyOf", "enum", "const"}, m.key)
	}).mapChildren(func(child object) object { return s.close(child, depth) })
}
