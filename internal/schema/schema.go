// Package schema derives JSON Schemas from Go types and checks values against schemas.
package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

const (
	draft7 = "http://json-schema.org/draft-07/schema#"

	// maxErrorBytes cuts an error that lists why each alternative of each union failed.
	maxErrorBytes = 16 << 10
)

var errTooMuchWork = errors.New("checking this value against its schema would take too long; use a simpler one, with less nesting")

var errTooLarge = errors.New("too large: the limit is about 50,000 subschemas, or 50 MB divided by its depth")

// A Validator checks values against one schema. It is safe for concurrent use.
type Validator struct {
	resolved *jsonschema.Resolved
	work     *workModel // nil if validation is always quick

	fractional json.RawMessage // the schema, if it has a fractional multipleOf
}

// Compile prepares raw for validation. Remote references are never fetched.
func Compile(raw json.RawMessage) (*Validator, error) {
	v, err := compile(raw, false)
	if err != nil {
		return nil, err
	}
	if err := v.checkBounded(); err != nil {
		return nil, err
	}
	return v, nil
}

// CompileInput is Compile for a tool's input schema. Its server checks the
// arguments too, so what cannot be checked well here is left to the server.
// References that never end are no error here, so that no caller skips
// validation for them: Validate refuses each value that reaches them.
func CompileInput(raw json.RawMessage) (*Validator, error) { return compile(raw, true) }

// CheckInput returns what is wrong with a tool's input schema, or nil.
func CheckInput(raw json.RawMessage) error {
	v, err := CompileInput(raw)
	if err != nil {
		return err
	}
	return v.checkBounded()
}

func compile(raw json.RawMessage, lenient bool) (*Validator, error) {
	if !isQuickToCompile(raw) {
		return nil, errTooLarge
	}
	var root any
	if len(raw) > 0 {
		if err := json.Unmarshal(raw, &root); err != nil {
			return nil, fmt.Errorf("not a JSON Schema: %w", err)
		}
	}
	if root == nil {
		root = object{}
	}
	walk(root, dropMiscased)
	if lenient {
		walk(root, restoreEmptyObjects)
	}
	if err := checkTypes(root); err != nil {
		return nil, unusable(err)
	}
	walk(root, modernize)
	if lenient {
		walk(root, loosen)
	}
	walk(root, checkTagsFirst)
	return resolve(root)
}

func resolve(root any) (*Validator, error) {
	rewritten, _ := json.Marshal(root) // what was decoded always marshals
	var parsed jsonschema.Schema
	if err := json.Unmarshal(rewritten, &parsed); err != nil {
		return nil, fmt.Errorf("not a JSON Schema: %w", err)
	}
	resolved, err := parsed.Resolve(nil)
	if err != nil {
		return nil, unusable(err)
	}
	v := &Validator{resolved: resolved, work: newWorkModel(root)}
	if hasFractionalStep(root) {
		v.fractional = rewritten
	}
	return v, nil
}

func unusable(err error) error { return fmt.Errorf("not a usable JSON Schema: %w", err) }

func (v *Validator) checkBounded() error {
	if v.work == nil {
		return nil
	}
	if err := v.work.refs.checkBounded(); err != nil {
		return unusable(err)
	}
	return nil
}

// IsType reports whether JSON Schema has a type of this name.
func IsType(name string) bool {
	return slices.Contains([]string{"object", "array", "string", "number", "integer", "boolean", "null"}, name)
}

// checkTypes refuses a type that no value could have, such as "str".
func checkTypes(root any) error {
	var err error
	walk(root, func(node object) {
		for _, name := range typeNames(node) {
			if !IsType(name) {
				err = fmt.Errorf("there is no type %.40q; use object, array, string, number, integer, boolean or null", name)
			}
		}
	})
	return err
}

// modernize rewrites one node for the two drafts that the validator knows.
func modernize(node object) {
	version, _ := node["$schema"].(string)
	if strings.Contains(version, "draft-0") {
		node["$schema"] = draft7
	} else {
		delete(node, "$schema")
	}
	modernizeBound(node, "exclusiveMinimum", "minimum")
	modernizeBound(node, "exclusiveMaximum", "maximum")
}

// modernizeBound rewrites draft 4's flag for an exclusive bound as the bound itself.
func modernizeBound(node object, flag, bound string) {
	exclusive, isFlag := node[flag].(bool)
	switch {
	case exclusive:
		node[flag] = node[bound]
	case isFlag:
		delete(node, flag)
	}
}

// restoreEmptyObjects mends in one node the [] that PHP writes for {}.
func restoreEmptyObjects(node object) {
	restore := func(parent object, key string) {
		if list, ok := parent[key].([]any); ok && len(list) == 0 {
			parent[key] = object{}
		}
	}
	restore(node, "additionalProperties")
	for _, keyword := range namedChildKeywords {
		restore(node, keyword)
		byName, _ := node[keyword].(object)
		for name := range byName {
			restore(byName, name)
		}
	}
}

// loosen removes from one node the rules that would refuse good values.
func loosen(node object) {
	if pattern, ok := node["pattern"].(string); ok {
		if _, err := regexp.Compile(pattern); err != nil {
			delete(node, "pattern")
		}
	}
	// Servers differ on whether 0.1 + 0.2 is a multiple of 0.1.
	if _, ok := fractionalStep(node); ok {
		delete(node, "multipleOf")
	}
}

// Validate returns why data does not fit the schema, or nil. It also refuses
// data that would take more than about a second to check, beyond reading it.
func (v *Validator) Validate(data json.RawMessage) error {
	var value any
	if err := json.Unmarshal(data, &value); err != nil {
		return fmt.Errorf("not valid JSON: %w", err)
	}
	if v.fractional != nil {
		exact, err := withDecimalSteps(v.fractional, value)
		if err != nil {
			return err
		}
		return exact.validate(value)
	}
	return v.validate(value)
}

func (v *Validator) validate(value any) error {
	if v.work != nil && !v.work.isQuick(value) {
		return errTooMuchWork
	}
	err := v.resolved.Validate(value)
	if err == nil {
		return nil
	}
	text := err.Error()
	if len(text) > maxErrorBytes {
		text = strings.ToValidUTF8(text[:maxErrorBytes], "") + "…"
	}
	return errors.New(strings.NewReplacer("validating root: ", "", "validating /", "at /").Replace(text))
}
