// Package configtest checks what loading a config gave.
package configtest

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/belay-go/belay/mcpconfig"
)

// WantError checks that err is an error that has all the parts.
func WantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error %q lacks %q", err, part)
		}
	}
}

// WantWarnings checks that there is one warning for each part, in order.
func WantWarnings(t testing.TB, warnings []string, parts ...string) {
	t.Helper()
	if len(warnings) != len(parts) {
		t.Fatalf("warnings are %q; want %q", warnings, parts)
	}
	for i, part := range parts {
		if !strings.Contains(warnings[i], part) {
			t.Errorf("warning %q lacks %q", warnings[i], part)
		}
	}
}

// WantEntries compares entries, as JSON, with an object of them by name.
func WantEntries(t testing.TB, entries []mcpconfig.Entry, want string) {
	t.Helper()
	byName := map[string]mcpconfig.Entry{}
	for _, e := range entries {
		byName[e.Name] = e
	}
	data, err := json.Marshal(byName)
	if err != nil {
		t.Fatal(err)
	}
	var got, wanted any
	if err := errors.Join(json.Unmarshal(data, &got), json.Unmarshal([]byte(want), &wanted)); err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(got, wanted) {
		t.Errorf("got  %s\nwant %s", data, want)
	}
}
