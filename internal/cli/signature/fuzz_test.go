package signature

import (
	"encoding/json"
	"testing"
)

func FuzzAnySchemaTypesWordsAsAnObject(f *testing.F) {
	f.Add(`{"properties":{"a":{"$ref":"#/$defs/a"}},"$defs":{"a":{"type":"array","items":{"type":"integer"}}}}`, "a=1", "a=2")
	f.Add(`{"anyOf":[{"properties":{"a":{"$ref":"#"}}},{"additionalProperties":{"type":["boolean","null"]}}]}`, "a.b=true", `c={"d":1}`)
	f.Fuzz(func(t *testing.T, raw, first, second string) {
		schema := json.RawMessage(raw)
		if !json.Valid(schema) {
			return
		}
		if names := Names(schema); len(Params(schema)) != len(names) || len(Details(schema)) != len(names) {
			t.Errorf("%s has the parameters %q, but shows %q and %+v", raw, names, Params(schema), Details(schema))
		}
		arguments, err := Arguments(schema, []string{first, second})
		var object map[string]json.RawMessage
		if err == nil && (json.Unmarshal(arguments, &object) != nil || len(object) == 0) {
			t.Errorf("%q and %q gave %s", first, second, arguments)
		}
	})
}
