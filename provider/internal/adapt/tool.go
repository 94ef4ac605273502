package adapt

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/belay-go/belay/internal/schema"
)

// A Dialect is one provider's reading of JSON Schema.
type Dialect int

// The dialects.
const (
	Plain Dialect = iota // Fireworks and compatible endpoints
	Anthropic
	OpenAI
	Gemini
)

// Parameters is a tool's input schema as a provider takes it.
type Parameters struct {
	Schema  json.RawMessage
	Rule    string   // what the schema no longer says, for the tool's description
	Changes []string // what was rewritten, for the tool's author

	Originals map[string]string // the names of renamed parameters, by their new ones
}

// Tool adapts a tool's input schema, or returns why it cannot be sent.
func Tool(raw json.RawMessage, d Dialect) (Parameters, error) {
	root, err := parse(raw)
	if err != nil {
		return Parameters{}, err
	}
	var p Parameters
	isRule := func(m member) bool {
		return slices.Contains([]string{"anyOf", "oneOf", "allOf", "not", "enum", "const"}, m.key)
	}
	reshape := root.has("$ref") || slices.ContainsFunc(root, isRule)

	renames := func() bool { return d == Anthropic && slices.ContainsFunc(root.object("properties"), needsRenaming) }

	refs := resolver{root: root}
	switch {
	case !bytes.Contains(raw, []byte("$ref")):
	case reshape || renames() || d == Gemini: // the first two move what pointers name
		root = refs.inline(root)
		p.note(refs.copied > 0, "references are replaced by copies")
		p.note(refs.cut, "a recursive, remote or broken reference is cut short")
	default:
		root = refs.dropBroken(root)
		p.note(refs.cut, "a remote or broken reference is removed")
	}
	if !mayBeObject(root) {
		return Parameters{}, errors.New("its schema does not describe an object")
	}
	if reshape {
		root, p.Rule = flatten(root)
		root = root.describe(isRule)
		p.note(true, "the root is merged into one object, and its rule goes into the description")
	}

	p.note(text(root.get("type")) != "object", `the root's type is set to "object"`)
	root = root.without("$schema").with("type", quote("object"))
	if root.object("properties") == nil {
		root = root.with("properties", object{})
	}
	if root.has("required") && root.list("required") == nil {
		root = root.without("required")
	}
	if renames() {
		root = p.rename(root)
	}
	root = root.rewrite(func(o object) object {
		if slices.ContainsFunc(o, invalid) {
			p.note(true, `a "type" or "required" that is not valid JSON Schema goes into the description`)
			o = o.describe(invalid)
		}
		if o.allows("array") && !o.has("items") && (d == OpenAI || d == Gemini) {
			p.note(true, `an array with no "items" is given an empty one`)
			o = o.with("items", object{})
		}
		if d == Gemini {
			o = forGemini(o, &p)
		}
		return o
	})
	p.Schema = encode(nil, root)
	return p, nil
}

// invalid knows the common slips, for which a provider may refuse the whole request.
func invalid(m member) bool {
	if m.key != "type" && m.key != "required" {
		return false
	}
	list, isList := m.value.([]any)
	unknown := func(v any) bool { return !schema.IsType(text(v)) }
	if !isList {
		return m.key == "required" || unknown(m.value)
	}
	return m.key == "type" && slices.ContainsFunc(list, unknown)
}

func (p *Parameters) note(happened bool, change string) {
	if happened && !slices.Contains(p.Changes, change) {
		p.Changes = append(p.Changes, change)
	}
}

func forGemini(o object, p *Parameters) object {
	if value := o.get("const"); value != nil {
		p.note(true, `"const" becomes "enum"`)
		o = o.without("const").with("enum", []any{value})
	}
	return o.without("$schema", "$comment", "discriminator").describe(func(m member) bool {
		moved := m.key == "examples" || m.key == "exclusiveMinimum" || m.key == "exclusiveMaximum"
		p.note(moved, "examples and exclusive bounds go into descriptions")
		return moved
	})
}

// mayBeObject reports whether some JSON object could fit the schema's types.
func mayBeObject(v any) bool {
	o, ok := v.(object)
	if !ok {
		return v == literal("true")
	}
	for _, key := range []string{"anyOf", "oneOf"} {
		if branches := o.list(key); len(branches) > 0 && !slices.ContainsFunc(branches, mayBeObject) {
			return false
		}
	}
	return (!o.has("type") || o.allows("object")) &&
		!slices.ContainsFunc(o.list("allOf"), func(branch any) bool { return !mayBeObject(branch) })
}

// flatten merges the branches of o into one object that offers all of their
// properties, and returns the choice between them in words.
func flatten(o object) (_ object, rule string) {
	var (
		all      merger
		rules    []string
		required = o.required()
	)
	all.add(o)
	for _, key := range []string{"allOf", "anyOf", "oneOf"} {
		var forms []string
		needed := map[string]int{}
		for _, v := range o.list(key) {
			branch, ok := v.(object)
			if !ok || !mayBeObject(branch) {
				continue
			}
			branch, inner := flatten(branch)
			all.add(branch)
			for name := range branch.required() {
				needed[name]++
			}
			forms = append(forms, strings.TrimSpace(form(branch)+" "+inner))
			if key == "allOf" {
				rules = append(rules, inner)
			}
		}
		for name, n := range needed {
			required[name] = required[name] || key == "allOf" || n == len(forms)
		}
		if key != "allOf" && len(forms) > 1 {
			count := map[string]string{"anyOf": "at least", "oneOf": "exactly"}[key]
			rules = append(rules, "The arguments must fit "+count+" one of these forms: "+strings.Join(forms, "; ")+".")
		}
	}

	properties, names := all.result(required)
	o = o.without("allOf", "anyOf", "oneOf", "additionalProperties", "unevaluatedProperties", "discriminator", "required").
		with("properties", properties)
	if len(names) > 0 {
		o = o.with("required", names)
	}
	return o, strings.TrimSpace(strings.Join(rules, " "))
}

// form lists the properties of one branch, as in {kind="file", path (required)}.
func form(branch object) string {
	var all merger
	all.add(branch)
	required := branch.required()
	fields := make([]string, len(all.names))
	for i, name := range all.names {
		fields[i] = name
		property, _ := all.schema(name).(object)
		if value := property.get("const"); value != nil {
			fields[i] += "=" + string(encode(nil, value))
		} else if values := property.list("enum"); len(values) == 1 {
			fields[i] += "=" + string(encode(nil, values[0]))
		}
		if required[name] {
			fields[i] += " (required)"
		}
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

// A merger gathers the properties that several schemas define or require.
type merger struct {
	names    []string
	variants map[string][]any
	seen     map[[2]string]bool
}

func (g *merger) add(o object) {
	if g.variants == nil {
		g.variants, g.seen = map[string][]any{}, map[[2]string]bool{}
	}
	mention := func(name string) {
		if _, known := g.variants[name]; !known {
			g.names, g.variants[name] = append(g.names, name), nil
		}
	}
	for _, m := range o.object("properties") {
		mention(m.key)
		if key := [2]string{m.key, string(encode(nil, m.value))}; !g.seen[key] && key[1] != "{}" {
			g.seen[key], g.variants[m.key] = true, append(g.variants[m.key], m.value)
		}
	}
	for _, name := range o.list("required") {
		mention(text(name))
	}
}

func (g *merger) schema(name string) any {
	switch variants := g.variants[name]; len(variants) {
	case 0:
		return object{}
	case 1:
		return variants[0]
	default:
		return object{{"anyOf", variants}}
	}
}

func (g *merger) result(required map[string]bool) (properties object, names []any) {
	properties = object{}
	for _, name := range g.names {
		properties = append(properties, member{name, g.schema(name)})
		if required[name] {
			names = append(names, quote(name))
		}
	}
	return properties, names
}
