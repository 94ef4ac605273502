package cli

import (
	"encoding/json"
	"slices"

	"github.com/belay-go/belay/internal/schema"
	"github.com/belay-go/belay/internal/textfile"
)

// readSchema reads the JSON Schema at path, if there is one.
func readSchema(path string) (json.RawMessage, error) {
	if path == "" {
		return nil, nil
	}
	raw, err := textfile.ReadJSON(path)
	if err != nil {
		return nil, usagef("--schema: %w", err)
	}
	if _, err := schema.Compile(raw); err != nil {
		return nil, usagef("--schema: %s is %w", path, err)
	}
	if !constrains(raw) {
		return nil, usagef(`--schema: %s has no "type"; give the JSON Schema itself, `+
			"not an example or a provider's wrapper", path)
	}
	return raw, nil
}

// constrains reports whether a schema is empty on purpose, or has a keyword that
// a real one starts with. Validators ignore keys that they do not know.
func constrains(raw json.RawMessage) bool {
	var root map[string]json.RawMessage
	_ = json.Unmarshal(raw, &root) // true and false are schemas too
	return len(root) == 0 || slices.ContainsFunc([]string{
		"$schema", "$ref", "type", "enum", "const", "anyOf", "oneOf", "allOf", "not", "if",
		"properties", "required", "additionalProperties", "patternProperties", "items", "prefixItems",
	}, func(key string) bool { return root[key] != nil })
}
