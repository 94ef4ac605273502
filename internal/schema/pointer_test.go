package schema

import "testing"

func TestAnIndexFollowsLocalPointers(t *testing.T) {
	const raw = `{"$defs":{"a/b":1,"~1":2,"x y":3,"a.*":4},"anyOf":[5,{"not":6}]}`
	index := NewIndex([]byte(raw))
	for ref, want := range map[string]string{
		"#": raw, "#/$defs/a~1b": "1", "#/$defs/~01": "2", "#/$defs/x%20y": "3", "#/$defs/a.*": "4", "#/anyOf/0": "5", "#/anyOf/1/not": "6",
		"#/anyOf/2": "", "#/anyOf/0/0": "", "#/$defs/a*": "", "other.json#/anyOf": "", "#/%": "", "": "",
	} {
		if got := index.Lookup(ref).Raw; got != want {
			t.Errorf("%q gave %q, want %q", ref, got, want)
		}
	}
}
