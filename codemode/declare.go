package codemode

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/belay-go/belay/internal/schema"
	"github.com/belay-go/belay/internal/toolset"
)

// declare returns the tools as a TypeScript declaration.
func declare(tools []*toolset.Tool) string {
	if len(tools) == 0 {
		return "" // they wait behind a search, and an empty object would say that there are none
	}
	var b strings.Builder
	b.WriteString("declare const tools: {\n")
	for _, t := range tools {
		result := "any" // its text, unless it has a structured value
		if len(t.Spec.OutputSchema) > 0 {
			result = typeOf(t.Spec.OutputSchema)
		}
		if t.Spec.Description != "" {
			b.WriteString(comment(t.Spec.Description) + "\n")
		}
		fmt.Fprintf(&b, "%s(args: %s): Promise<%s>;\n", memberName(t.Binding.Name), typeOf(t.Spec.InputSchema), result)
	}
	b.WriteString("};")
	return b.String()
}

// typeOf returns a JSON Schema as a TypeScript type.
func typeOf(raw []byte) string {
	if len(raw) == 0 {
		return "{}"
	}
	// References that multiply could make a type far longer than its schema.
	w := typeWriter{index: schema.NewIndex(raw), budget: 4*len(raw) + 1000}
	return w.typeOf(gjson.ParseBytes(raw))
}

type typeWriter struct {
	index  *schema.Index
	depth  int
	inside []string // the references that are being written
	budget int      // bytes of schema that references may yet bring in
}

func (w *typeWriter) typeOf(node gjson.Result) string {
	const maxDepth = 32 // each level reads all that is below it
	if w.depth == maxDepth {
		return "any"
	}
	w.depth++
	defer func() { w.depth-- }()

	if ref := node.Get(`\$ref`); ref.Exists() {
		return w.reference(ref.Str)
	}
	if constant := node.Get("const"); constant.Exists() {
		return constant.Raw
	}
	if values := node.Get("enum").Array(); len(values) > 0 {
		return join(values, " | ", func(value gjson.Result) string { return value.Raw })
	}
	alternatives := slices.Concat(node.Get("anyOf").Array(), node.Get("oneOf").Array())
	switch parts := node.Get("allOf").Array(); {
	case node.Get("properties").IsObject():
		return w.object(node)
	case len(alternatives) > 0:
		return join(alternatives, " | ", w.typeOf)
	case len(parts) > 0:
		return join(parts, " & ", func(part gjson.Result) string { return "(" + w.typeOf(part) + ")" })
	}
	if types := node.Get("type").Array(); len(types) > 0 {
		return join(types, " | ", func(name gjson.Result) string { return w.named(name.Str, node) })
	}
	return "any"
}

func (w *typeWriter) named(name string, node gjson.Result) string {
	switch name {
	case "string", "number", "boolean", "null":
		return name
	case "integer":
		return "number"
	case "array":
		return "Array<" + w.typeOf(node.Get("items")) + ">"
	case "object":
		return "Record<string, " + w.typeOf(node.Get("additionalProperties")) + ">"
	}
	return "any"
}

func (w *typeWriter) reference(ref string) string {
	if ref == "#" || slices.Contains(w.inside, ref) {
		return "any"
	}
	target := w.index.Lookup(ref)
	w.budget -= len(target.Raw)
	if w.budget < 0 {
		return "any"
	}
	w.inside = append(w.inside, ref)
	written := w.typeOf(target)
	w.inside = w.inside[:len(w.inside)-1]
	return written
}

func (w *typeWriter) object(node gjson.Result) string {
	required := map[string]bool{}
	for _, name := range node.Get("required").Array() {
		required[name.Str] = true
	}
	var members []string
	for name, property := range node.Get("properties").ForEach {
		member := memberName(name.Str)
		if !required[name.Str] {
			member += "?"
		}
		member += ": " + w.typeOf(property)
		if notes := notesOn(property); notes != "" {
			member = comment(notes) + " " + member
		}
		members = append(members, member)
	}
	return "{" + strings.Join(members, "; ") + "}"
}

// notesOn returns what a schema says of a value that a type cannot.
func notesOn(property gjson.Result) string {
	notes := []string{property.Get("description").Str}
	for _, keyword := range []string{"default", "format", "pattern", "minimum", "maximum"} {
		if value := property.Get(keyword); value.Exists() {
			notes = append(notes, "@"+keyword, value.Raw)
		}
	}
	return strings.TrimSpace(strings.Join(notes, " "))
}

// join writes each distinct node once.
func join(nodes []gjson.Result, separator string, write func(gjson.Result) string) string {
	var texts []string
	seen := map[string]bool{}
	for _, node := range nodes {
		key := node.Raw
		if node.Type == gjson.String {
			key = `"` + node.Str // or two spellings of "array" would double the work at each level
		}
		if !seen[key] {
			seen[key] = true
			texts = append(texts, write(node))
		}
	}
	return strings.Join(texts, separator)
}

// comment keeps a server's text inside its comment.
func comment(text string) string {
	return "/** " + strings.ReplaceAll(strings.TrimSpace(text), "*/", `*\/`) + " */"
}

func memberName(name string) string {
	isOdd := func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	if name == "" || unicode.IsDigit(rune(name[0])) || strings.ContainsFunc(name, isOdd) {
		return strconv.Quote(name)
	}
	return name
}
