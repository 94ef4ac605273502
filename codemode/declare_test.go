package codemode

import (
	"encoding/json"
	"strings"
	"testing"
)

func FuzzATypeIsNotFarLongerThanItsSchema(f *testing.F) {
	f.Add(`{"properties":{"a":{"$ref":"#/$defs/a","description":"*/"}},"required":["a"],"$defs":{"a":{"anyOf":[{"$ref":"#"},{"enum":[1,"x"]}]}}}`)
	f.Add(strings.Repeat(`{"type":["array","\u0061rray"],"items":`, 16) + `{}` + strings.Repeat(`}`, 16))
	f.Add(`{"allOf":[{"$ref":"#/allOf/1"},{"type":"object","additionalProperties":{"const":7}}]}`)
	f.Fuzz(func(t *testing.T, raw string) {
		if !json.Valid([]byte(raw)) {
			return
		}
		if written := typeOf([]byte(raw)); written == "" || len(written) > 20*len(raw)+4000 {
			t.Errorf("%s gave %d bytes: %.200s", raw, len(written), written)
		}
	})
}
