package toolname

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestClaimedNamesAreLegalAndDistinct(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	name := rapid.OneOf(rapid.String(), rapid.StringMatching(`[9a._]{0,2}(_2)?`), rapid.StringMatching(`x{62,66}[ab]`))
	rapid.Check(t, func(t *rapid.T) {
		taken, seen := Taken{}, map[string]bool{}
		for _, raw := range rapid.SliceOf(name).Draw(t, "names") {
			got := taken.Claim(Normalize(raw), 1)
			if !Legal(got) || seen[got] {
				t.Fatalf("%q became %q", raw, got)
			}
			seen[got] = true
		}
	})
}

func TestNumbered(t *testing.T) {
	long := strings.Repeat("x", 64)
	if got := []string{Numbered("a__b", 1), Numbered("a__b", 3), Numbered("9__b", 1), Numbered(long, 1)}; !slices.Equal(got, []string{"a__b", "a__b_3", "_9__b", long}) {
		t.Errorf("got %q", got)
	}
	if got := Numbered(long, 2); len(got) != 64 || !strings.HasSuffix(got, "_2") {
		t.Errorf("got %q", got)
	}
}

func TestResolveAndNear(t *testing.T) {
	names := []string{"files__read_file", "files__write_file", "getUser", "getuser"}
	for typed, want := range map[string]string{"Files__read-file": names[0], "getUser": "getUser", "GETUSER": "", "read_file": ""} {
		if got, ok := Resolve(typed, names); got != want || ok != (want != "") {
			t.Errorf("Resolve(%q) = %q, %t", typed, got, ok)
		}
	}
	for typed, want := range map[string]string{"files__raed_file": names[0], "write_file": names[1], "read": names[0]} {
		if got := Near(typed, names); len(got) == 0 || got[0] != want {
			t.Errorf("Near(%q) = %q", typed, got)
		}
	}
	if got := Near("launch", names); len(got) != 0 {
		t.Errorf("Near(launch) = %q", got)
	}
}
