package schema

import (
	"maps"
	"regexp"
	"regexp/syntax"
	"slices"
)

// The validator cannot be interrupted, and it remembers nothing: a union that
// refers to itself can take time exponential in the depth of the value, and a
// circle of references overflows the stack. So its work is estimated first.
// A step is about a microsecond.
const (
	baseSteps     = 500_000
	stepsPerValue = 200  // added to the limit for each part of the value
	smallSchema   = 1000 // steps to read

	bytesPerStep        = 64 // of a string that is read or printed
	patternBytesPerStep = 64 // for each instruction of a regular expression
	levelsPerStep       = 20 // each enclosing subschema copies an error's text
)

// A workModel has what an estimate needs to know of one schema.
type workModel struct {
	root     any
	refs     *refGraph
	patterns map[string]pattern
}

type pattern struct {
	regexp       *regexp.Regexp
	instructions int
}

// newWorkModel returns nil for a small schema that has no references and no patterns,
// since each of its subschemas meets each part of a value at most once.
func newWorkModel(schema any) *workModel {
	root, ok := schema.(object)
	if !ok {
		return nil
	}
	refs := newRefGraph(root)
	m := &workModel{root: root, refs: refs, patterns: map[string]pattern{}}
	for _, node := range refs.nodes {
		if source, ok := node["pattern"].(string); ok {
			m.addPattern(source)
		}
		byPattern, _ := node["patternProperties"].(object)
		for source := range byPattern {
			m.addPattern(source)
		}
	}
	if len(refs.targets) == 0 && len(m.patterns) == 0 && sizeOf(root) <= smallSchema {
		return nil
	}
	return m
}

// addPattern skips an invalid pattern, for which the whole schema is refused.
func (m *workModel) addPattern(source string) {
	if _, seen := m.patterns[source]; seen {
		return
	}
	parsed, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return
	}
	program, err := syntax.Compile(parsed.Simplify())
	if err != nil {
		return
	}
	m.patterns[source] = pattern{regexp.MustCompile(source), len(program.Inst)}
}

// isQuick reports whether validating value stays within the limit on work.
func (m *workModel) isQuick(value any) bool {
	e := estimate{model: m, stepsLeft: baseSteps + stepsPerValue*sizeOf(value)}
	e.visit(m.root, value)
	return e.stepsLeft >= 0
}

// sizeOf returns the steps that it takes to read or print a JSON value.
func sizeOf(value any) int {
	size := 1
	switch value := value.(type) {
	case string:
		size += len(value) / bytesPerStep
	case []any:
		for _, item := range value {
			size += sizeOf(item)
		}
	case object:
		for name, member := range value {
			size += len(name)/bytesPerStep + sizeOf(member)
		}
	}
	return size
}

// An estimate goes through a schema and a value in the validator's order, and
// counts an upper bound of its steps. It stops when none are left.
type estimate struct {
	model     *workModel
	stepsLeft int
	depth     int
}

func (e *estimate) spend(steps int) {
	e.stepsLeft -= steps * (1 + e.depth/levelsPerStep)
}

// visit returns false only if the validator is sure to refuse value, in which
// case it skips the rest of the enclosing schema.
func (e *estimate) visit(schema, value any) (mayPass bool) {
	if e.stepsLeft < 0 {
		return false
	}
	e.spend(1)
	node, ok := schema.(object)
	if !ok {
		return true
	}
	e.depth++
	defer func() { e.depth-- }()

	if targets, ok := e.model.refs.targetsOf(node, "$ref"); ok {
		if !e.visitTargets(targets, value) {
			return false
		}
		if e.model.refs.draft7 {
			return true // it ignores the keywords beside a $ref
		}
	}
	if !e.visitAssertions(node, value) || !e.visitInPlace(node, value) {
		return false
	}
	switch value := value.(type) {
	case []any:
		e.visitItems(node, value)
	case object:
		return e.visitMembers(node, value)
	}
	return true
}

func (e *estimate) visitTargets(targets []any, value any) (mayPass bool) {
	if len(targets) == 0 { // the validator found one, so its work is unknown
		e.stepsLeft = -1
	}
	return e.visitAny(targets, value)
}

// visitAny visits every alternative, as the validator does.
func (e *estimate) visitAny(alternatives []any, value any) (mayPass bool) {
	mayPass = len(alternatives) == 0
	for _, alternative := range alternatives {
		if e.visit(alternative, value) {
			mayPass = true
		}
	}
	return mayPass
}

func (e *estimate) visitAssertions(node object, value any) (mayPass bool) {
	if types := typeNames(node); len(types) > 0 && !mayHaveType(value, types) {
		e.spend(sizeOf(value)) // the error prints it
		return false
	}
	allowed := allowedValues(node)
	if allowed != nil || node["uniqueItems"] != nil || node["contains"] != nil {
		e.spend(sizeOf(value) + sizeOf(allowed)/8)
	}
	required, _ := node["required"].([]any)
	e.spend(len(required) / 8)

	text, isString := value.(string)
	if !isString {
		return true
	}
	e.spend(len(text) / bytesPerStep)
	if source, ok := node["pattern"].(string); ok {
		e.spendOnMatch(source, text)
	}
	return allowed == nil || slices.Contains(allowed, value)
}

func (e *estimate) spendOnMatch(source, text string) {
	e.spend(e.model.patterns[source].instructions * len(text) / patternBytesPerStep)
}

func mayHaveType(value any, types []string) bool {
	switch value.(type) {
	case object:
		return slices.Contains(types, "object")
	case []any:
		return slices.Contains(types, "array")
	case string:
		return slices.Contains(types, "string")
	}
	return true
}

func (e *estimate) visitInPlace(node object, value any) (mayPass bool) {
	if targets, ok := e.model.refs.targetsOf(node, "$dynamicRef"); ok {
		e.visitTargets(targets, value)
	}
	for _, sub := range subschemas(node, "allOf") {
		if !e.visit(sub, value) {
			return false
		}
	}
	if !e.visitAny(subschemas(node, "anyOf"), value) || !e.visitAny(subschemas(node, "oneOf"), value) {
		return false
	}
	e.visitAny(subschemas(node, "not", "else"), value)
	if e.visitAny(subschemas(node, "if"), value) {
		e.visitAny(subschemas(node, "then"), value)
	}
	return true
}

func (e *estimate) visitItems(node object, items []any) {
	tuple, _ := node["prefixItems"].([]any)
	rest := subschemas(node, "items", "unevaluatedItems")
	if e.model.refs.draft7 {
		var isTuple bool
		tuple, isTuple = node["items"].([]any)
		if isTuple {
			rest = subschemas(node, "additionalItems", "unevaluatedItems")
		}
	}
	contains := subschemas(node, "contains")
	for i, item := range items {
		if i < len(tuple) {
			e.visit(tuple[i], item)
		} else {
			e.visitAny(rest, item)
		}
		e.visitAny(contains, item)
	}
	e.spend(len(items) / 64)
}

// visitMembers goes on after a member fails, since the validator's order is random.
func (e *estimate) visitMembers(node, members object) (mayPass bool) {
	byName, _ := node["properties"].(object)
	byPattern, _ := node["patternProperties"].(object)
	rest := subschemas(node, "additionalProperties", "unevaluatedProperties")
	names := subschemas(node, "propertyNames")
	e.spend((len(byName) + len(members)) / 8)

	mayPass = true
	for name, member := range members {
		sub, matched := byName[name]
		if matched && !e.visit(sub, member) {
			mayPass = false
		}
		for source, sub := range byPattern {
			e.spend(1)
			e.spendOnMatch(source, name)
			if e.stepsLeft < 0 {
				return false
			}
			if e.model.patterns[source].regexp.MatchString(name) {
				matched = true
				e.visit(sub, member)
			}
		}
		if !matched {
			e.visitAny(rest, member)
		}
		e.visitAny(names, name)
	}
	e.visitAny(namedSubschemas(node, namedInPlaceKeywords...), members)
	return mayPass
}

// checkTagsFirst makes a tagged union, such as {"op": "and", "args": [...]},
// take linear time. The validator reads properties in random order, so it would
// go through all of "args" for each alternative before "op" rules that one out.
// It reads "allOf" earlier, so a copy of the tags goes there.
func checkTagsFirst(node object) {
	properties, _ := node["properties"].(object)
	tags := object{}
	for name, schema := range properties {
		property, _ := schema.(object)
		if values := allowedValues(property); values != nil && property["$ref"] == nil {
			tags[name] = object{"enum": values}
		}
	}
	if len(tags) == 0 || !slices.ContainsFunc(slices.Collect(maps.Values(properties)), hasReferences) {
		return
	}
	node["allOf"] = append(subschemas(node, "allOf"), object{"properties": tags})
}

func hasReferences(schema any) bool {
	found := false
	walk(schema, func(node object) {
		found = found || node["$ref"] != nil || node["$dynamicRef"] != nil
	})
	return found
}
