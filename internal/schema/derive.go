package schema

import (
	"encoding"
	"encoding/json"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"
)

// For returns the schema of the JSON that T reads.
func For[T any]() (json.RawMessage, error) {
	special := map[reflect.Type]*jsonschema.Schema{reflect.TypeFor[json.RawMessage](): {}}
	findTextTypes(reflect.TypeFor[T](), special, map[reflect.Type]bool{})
	s, err := jsonschema.For[T](&jsonschema.ForOptions{TypeSchemas: special})
	if err != nil {
		return nil, err
	}
	return json.Marshal(s)
}

// findTextTypes adds the types within t that read themselves from a string,
// such as a UUID, which would otherwise be described by their insides.
func findTextTypes(t reflect.Type, found map[reflect.Type]*jsonschema.Schema, seen map[reflect.Type]bool) {
	if seen[t] {
		return
	}
	seen[t] = true
	if reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) {
		found[t] = &jsonschema.Schema{Type: "string"}
		return
	}
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		findTextTypes(t.Elem(), found, seen)
	case reflect.Struct:
		for field := range t.Fields() {
			findTextTypes(field.Type, found, seen)
		}
	}
}
