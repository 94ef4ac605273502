package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"
)

func TestValidate(t *testing.T) {
	for _, tc := range []struct{ schema, good, bad string }{
		{`{"$REF":"#","AllOf":[{"$ref":"#"}],"type":"object"}`, `{}`, `1`},
		{`null`, `{}`, `{`},
		{`{"properties":{"usd":{"multipleOf":0.01},"n":{"multipleOf":5}}}`, `{"usd":19.99,"n":10}`, `{"n":7}`},
		{`{"$schema":"http://json-schema.org/draft-04/schema#","minimum":1,"exclusiveMinimum":true}`, `2`, `1`},
		{`{"$schema":"http://json-schema.org/draft-07/schema","items":[{"type":"string"}]}`, `["a"]`, `[1]`},
		{`{"$schema":"https://json-schema.org/draft/2019-09/schema","type":"integer"}`, `1152921504606846977`, `1.5`},
		{`{"properties":{"dir":{"type":"object","properties":{"parent":{"$ref":"#/properties/dir"}}}}}`, `{"dir":{"parent":{}}}`, `{"dir":{"parent":1}}`},
		{`{"properties":{"pattern":{"type":"string","pattern":"^(?!x)"},"b":{"pattern":"^b"}}}`, `{"pattern":"x"}`, `{"b":"a"}`},
	} {
		v, err := CompileInput([]byte(tc.schema))
		if err != nil {
			t.Errorf("%s: %v", tc.schema, err)
		} else if good, bad := v.Validate([]byte(tc.good)), v.Validate([]byte(tc.bad)); good != nil || bad == nil {
			t.Errorf("%s: %s gave %v, and %s gave %v", tc.schema, tc.good, good, tc.bad, bad)
		}
	}
}

func unusable() []string {
	doubling := `{"$ref":"#/$defs/0","$defs":{"40":{}`
	for i := range 40 {
		doubling += fmt.Sprintf(`,"%d":{"anyOf":[{"$ref":"#/$defs/%[2]d"},{"$ref":"#/$defs/%[2]d"}]}`, i, i+1)
	}
	return []string{
		`[]`, `{"type":7}`, `{"pattern":"(?!x)"}`, `{"$ref":"https://example.invalid/schema"}`,
		`{"type":"str"}`, `{"properties":{"type":{"type":["int","null"]}}}`,
		`{"$ref":"#"}`,
		`{"properties":{"a":{"allOf":[{"not":{"$ref":"#/properties/a"}}]}}}`,
		`{"$defs":{"a/b":{"$ref":"#/$defs/c"},"c":{"if":{"$ref":"#/%24defs/a~1b"}}}}`,
		`{"$anchor":"top","$ref":"#top"}`,
		`{"$dynamicAnchor":"top","$dynamicRef":"#top"}`,
		`{"$id":"https://example.com/s","$ref":"https://example.com/s"}`,
		`{"properties":{"a":{"$id":"https://example.com/a","$ref":"#"}}}`,
		doubling + "}}",
	}
}

func TestUnusableSchemas(t *testing.T) {
	for _, raw := range unusable() {
		if _, err := Compile([]byte(raw)); err == nil {
			t.Errorf("%.80s was accepted", raw)
		}
	}
}

// A fault here shows as a panic or a stack overflow.
func FuzzCompile(f *testing.F) {
	for _, raw := range unusable() {
		f.Add([]byte(raw))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		if v, err := CompileInput(raw); err == nil {
			for _, data := range []string{`{"a":{"a":[1,"x"]}}`, `[[null]]`, `"s"`, `1.5`} {
				_ = v.Validate([]byte(data))
			}
		}
	})
}

func TestCheckDepth(t *testing.T) {
	nested := func(n int) []byte { return []byte(strings.Repeat("[", n) + `"\"[[[{{{"` + strings.Repeat("]", n)) }
	if at, past := CheckDepth(nested(200), 200), CheckDepth(nested(201), 200); at != nil || past == nil {
		t.Errorf("at the limit: %v; past it: %v", at, past)
	}
}

func TestForDescribesTheJSONThatATypeReads(t *testing.T) {
	type host struct {
		Address *netip.Addr                `json:"address"`
		Extra   map[string]json.RawMessage `json:"extra"`
		Seen    []time.Time                `json:"seen"`
	}
	raw, err := For[[]host]()
	if err != nil {
		t.Fatal(err)
	}
	v, err := Compile(raw)
	if err != nil {
		t.Fatal(err)
	}
	const good = `[{"address":"192.0.2.1","extra":{"a":{"b":1}},"seen":["2026-01-02T03:04:05Z"]}]`
	if err := errors.Join(v.Validate([]byte(good)), json.Unmarshal([]byte(good), new([]host))); err != nil {
		t.Error(err)
	}
	if v.Validate([]byte(`[{"address":{},"extra":{},"seen":[]}]`)) == nil {
		t.Error("an object was taken for an address")
	}

	type tree struct{ Children []tree }
	if _, err := For[tree](); err == nil {
		t.Error("a recursive type was accepted")
	}
}
