// Package schema derives JSON Schemas from Go types and checks values against schemas.
package schema

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// A Validator checks values against one schema.
type Validator struct {
	resolved *jsonschema.Resolved
}

// Compile prepares raw for validation. Remote references are never fetched.
func Compile(raw json.RawMessage) (*Validator, error) { return compile(raw, false) }

// CompileInput is Compile for a tool's input schema. Its server checks the
// arguments too, so what cannot be checked well here is left to the server.
func CompileInput(raw json.RawMessage) (*Validator, error) { return compile(raw, true) }

func compile(raw json.RawMessage, lenient bool) (*Validator, error) {
	var doc any
	if len(raw) > 0 {
		if err := json.Unmarshal(raw, &doc); err != nil {
			return nil, fmt.Errorf("not a JSON Schema: %w", err)
		}
	}
	var s jsonschema.Schema
	if doc != nil {
		if err := cmp.Or(checkReferences(doc), checkTypes(doc)); err != nil {
			return nil, fmt.Errorf("not a usable JSON Schema: %w", err)
		}
		walk(doc, modernize)
		if lenient {
			walk(doc, loosen)
		}
		raw, _ = json.Marshal(doc) // what was decoded always marshals
		if err := json.Unmarshal(raw, &s); err != nil {
			return nil, fmt.Errorf("not a JSON Schema: %w", err)
		}
	}
	resolved, err := s.Resolve(nil)
	if err != nil {
		return nil, fmt.Errorf("not a usable JSON Schema: %w", err)
	}
	return &Validator{resolved}, nil
}

// IsType reports whether JSON Schema has a type of this name.
func IsType(name string) bool {
	return slices.Contains([]string{"object", "array", "string", "number", "integer", "boolean", "null"}, name)
}

// checkTypes refuses a type that no value could have, such as "str".
func checkTypes(doc any) (err error) {
	walk(doc, func(node object) {
		list, _ := node["type"].([]any)
		for _, v := range append(list, node["type"]) {
			if name, ok := v.(string); ok && !IsType(name) {
				err = fmt.Errorf("there is no type %.40q; use object, array, string, number, integer, boolean or null", name)
			}
		}
	})
	return err
}

// modernize rewrites one node for the two drafts that the validator knows.
func modernize(node object) {
	if version, _ := node["$schema"].(string); strings.Contains(version, "draft-0") {
		node["$schema"] = "http://json-schema.org/draft-07/schema#"
	} else {
		delete(node, "$schema")
	}
	for flag, bound := range map[string]string{"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"} {
		if exclusive, draft4 := node[flag].(bool); draft4 {
			if delete(node, flag); exclusive {
				node[flag] = node[bound]
			}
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
	// In floating point, 19.99 is no multiple of 0.01.
	if step, ok := node["multipleOf"].(float64); ok && step != math.Trunc(step) {
		delete(node, "multipleOf")
	}
}

// Validate returns why data does not fit the schema, or nil.
func (v *Validator) Validate(data json.RawMessage) error {
	var value any
	if err := json.Unmarshal(data, &value); err != nil {
		return fmt.Errorf("not valid JSON: %w", err)
	}
	if err := v.resolved.Validate(value); err != nil {
		return errors.New(strings.NewReplacer("validating root: ", "", "validating /", "at /").Replace(err.Error()))
	}
	return nil
}
