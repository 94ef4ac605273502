// Package schema derives JSON Schemas from Go types and checks values against schemas.
package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"
)

// For returns the schema of T.
func For[T any]() (json.RawMessage, error) {
	s, err := jsonschema.For[T](nil)
	if err != nil {
		return nil, err
	}
	return json.Marshal(s)
}

// A Validator checks values against one schema.
type Validator struct {
	resolved *jsonschema.Resolved
}

// Compile prepares raw for validation. Remote references are never fetched.
func Compile(raw json.RawMessage) (*Validator, error) {
	var s jsonschema.Schema
	if len(raw) > 0 && !bytes.Equal(raw, []byte("null")) {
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

// Validate returns why data does not fit the schema, or nil.
func (v *Validator) Validate(data json.RawMessage) error {
	var value any
	if err := json.Unmarshal(data, &value); err != nil {
		return errors.New("not valid JSON: " + err.Error())
	}
	return v.resolved.Validate(value)
}
