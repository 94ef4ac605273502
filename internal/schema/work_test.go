package schema

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

// filterSchema is a union of and, or and not, each of which holds more filters.
// branch spells one alternative, given its operator.
func filterSchema(keyword, branch string) string {
	var branches []string
	for _, op := range []string{"and", "or", "not"} {
		branches = append(branches, strings.ReplaceAll(branch, "OP", op))
	}
	return fmt.Sprintf(`{"$ref":"#/$defs/filter","$defs":{"filter":{"type":"object",%q:[%s]}}}`, keyword, strings.Join(branches, ","))
}

func nestedFilter(depth int, innermost string) []byte {
	return []byte(strings.Repeat(`{"op":"or","args":[`, depth) + innermost + strings.Repeat(`]}`, depth))
}

const filterArgs = `"args":{"type":"array","items":{"$ref":"#/$defs/filter"}}`

func mustCompileInput(t *testing.T, schema string) *Validator {
	t.Helper()
	v, err := CompileInput([]byte(schema))
	if err != nil {
		t.Fatalf("%.200s: %v", schema, err)
	}
	return v
}

// A fault in these tests shows as a run that never ends.
func TestRecursiveTaggedUnionsAreCheckedAtAnyDepth(t *testing.T) {
	for _, schema := range []string{
		filterSchema("oneOf", `{"properties":{"op":{"const":"OP"},`+filterArgs+`}}`),
		filterSchema("anyOf", `{"properties":{"op":{"enum":["OP"]},`+filterArgs+`},"additionalProperties":false}`),
		filterSchema("allOf", `{"if":{"properties":{"op":{"const":"OP"}}},"then":{"properties":{`+filterArgs+`}}}`),
	} {
		v := mustCompileInput(t, schema)
		if err := v.Validate(nestedFilter(60, `{"op":"not"}`)); err != nil {
			t.Errorf("%s refuses a valid filter: %.200v", schema, err)
		}
		if err := v.Validate(nestedFilter(60, `7`)); err == nil || errors.Is(err, errTooMuchWork) {
			t.Errorf("%s gives %v for an invalid filter", schema, err)
		}
	}
}

func TestValuesThatWouldTakeTooLongAreRefused(t *testing.T) {
	self := `{"$ref":"#"}`
	twice := func(branch string) string { return `{"anyOf":[` + branch + `,` + branch + `]}` }
	objects := strings.Repeat(`{"a":`, 60) + `1` + strings.Repeat(`}`, 60)
	arrays := strings.Repeat(`[`, 60) + strings.Repeat(`]`, 60)
	long := `"` + strings.Repeat("a", 100_000) + `"`
	for name, tc := range map[string]struct{ schema, value string }{
		"untagged union":       {filterSchema("anyOf", `{"properties":{`+filterArgs+`}}`), string(nestedFilter(16, `{}`))},
		"properties":           {twice(`{"properties":{"a":` + self + `}}`), objects},
		"additionalProperties": {twice(`{"additionalProperties":` + self + `}`), objects},
		"patternProperties":    {`{"patternProperties":{"a":` + self + `,"^a":` + self + `}}`, objects},
		"dependentSchemas":     {`{"properties":{"a":` + self + `},"dependentSchemas":{"a":{"properties":{"a":` + self + `}}}}`, objects},
		"if and else":          {`{"if":{"properties":{"a":` + self + `},"required":["b"]},"else":{"properties":{"a":` + self + `}}}`, objects},
		"items and contains":   {`{"items":` + self + `,"contains":` + self + `,"minContains":0}`, arrays},
		"prefixItems":          {twice(`{"prefixItems":[` + self + `]}`), arrays},
		"draft 7 tuple":        {`{"$schema":"` + draft7 + `","allOf":[{"items":[` + self + `]},{"items":[],"additionalItems":` + self + `}]}`, arrays},
		"dynamic reference":    {`{"$dynamicAnchor":"n","allOf":[{"items":{"$dynamicRef":"#n"}},{"items":{"$dynamicRef":"#n"}}]}`, arrays},
		"circle":               {self, `{}`},
		"doubling":             {doublingSchema(40, `{}`), `{}`},
		"doubling, many items": {`{"items":{"$ref":"#/$defs/0"},` + doublingDefs(14, `{}`) + `}`, `[` + strings.Repeat(`1,`, 500) + `1]`},
		"doubling, long error": {doublingSchema(14, `{"type":"number"}`), long},
		"large enum":           {`{"items":{"enum":[` + strings.Repeat(`0,`, 5000) + `1]}}`, `[` + strings.Repeat(`1,`, 5000) + `1]`},
		"large pattern":        {`{"pattern":"` + strings.Repeat(`.{0,1000}`, 50) + `b"}`, long},
	} {
		if err := mustCompileInput(t, tc.schema).Validate([]byte(tc.value)); !errors.Is(err, errTooMuchWork) {
			t.Errorf("%s: got %.200v", name, err)
		}
	}
}

func TestCircleRefusesOnlyTheValuesThatReachIt(t *testing.T) {
	const schema = `{"properties":{"a":{"$ref":"#/properties/a"},"b":{"type":"string"}}}`
	v := mustCompileInput(t, schema)
	if err := v.Validate([]byte(`{"b":"x"}`)); err != nil {
		t.Error(err)
	}
	for _, value := range []string{`{"a":1}`, `{"b":1}`} {
		if v.Validate([]byte(value)) == nil {
			t.Errorf("%s was accepted", value)
		}
	}
	if CheckInput([]byte(schema)) == nil {
		t.Error("CheckInput does not report the circle")
	}
}

func TestLargeOrdinaryValuesAreChecked(t *testing.T) {
	v := mustCompileInput(t, `{"items":{"anyOf":[{"type":"null"},{"$ref":"#/$defs/row"}]},
		"$defs":{"row":{"properties":{"id":{"pattern":"^[0-9a-f]{1,64}$"},"data":{"pattern":"^[A-Za-z0-9+/]*={0,2}$"}}}}}`)
	rows := strings.Repeat(`{"id":"c0ffee","data":"AAAA"},`, 20_000)
	if err := v.Validate([]byte(`[` + rows + `{"data":"` + strings.Repeat("A", 1<<20) + `"}]`)); err != nil {
		t.Errorf("%.200v", err)
	}
}

func TestSchemasThatWouldTakeTooLongToReadAreRefused(t *testing.T) {
	long := `{"description":"` + strings.Repeat("a", 1<<20) + `"}`
	mustCompileInput(t, long)
	for name, schema := range map[string]string{
		"deep and long": strings.Repeat(`{"not":`, 100) + long + strings.Repeat(`}`, 100),
		"wide":          `{"anyOf":[` + strings.Repeat(`{},`, 50_000) + `{}]}`,
	} {
		if _, err := CompileInput([]byte(schema)); !errors.Is(err, errTooLarge) {
			t.Errorf("%s: got %.200v", name, err)
		}
	}
}

func TestErrorsOfUnionsAreCut(t *testing.T) {
	err := mustCompileInput(t, doublingSchema(10, `{"type":"string"}`)).Validate([]byte(`1`))
	if err == nil || errors.Is(err, errTooMuchWork) || len(err.Error()) > maxErrorBytes+len("…") {
		t.Errorf("got %.200v", err)
	}
}

// doublingSchema applies last 2^levels times.
func doublingSchema(levels int, last string) string {
	return `{"$ref":"#/$defs/0",` + doublingDefs(levels, last) + `}`
}

func doublingDefs(levels int, last string) string {
	defs := fmt.Sprintf(`"$defs":{"%d":%s`, levels, last)
	for i := range levels {
		defs += fmt.Sprintf(`,"%d":{"anyOf":[{"$ref":"#/$defs/%[2]d"},{"$ref":"#/$defs/%[2]d"}]}`, i, i+1)
	}
	return defs + "}"
}

func TestReferencesAreRelativeToTheNearestID(t *testing.T) {
	v := mustCompileInput(t, `{"$id":"https://example.com/root","$ref":"name","$defs":{
		"name":{"$id":"name","$ref":"#/$defs/name","$defs":{"name":{"type":"string"}}}}}`)
	if err := v.Validate([]byte(`"x"`)); err != nil {
		t.Error(err)
	}
	if v.Validate([]byte(`1`)) == nil {
		t.Error("a number was taken for a string")
	}
}
