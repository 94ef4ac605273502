package jsonfile

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/belay-go/belay/internal/textfile"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func saved(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "f.json")
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func put(root Value) ([]byte, error) { return root.Put([]string{"s"}, Member{"n", []byte(`[1]`)}) }

func TestPutFollowsTheFilesStyle(t *testing.T) {
	const fresh = "{\n  \"s\": {\n    \"n\": [\n      1\n    ]\n  }\n}"
	for before, want := range map[string]string{
		"": fresh + "\n", "// c": "// c\n" + fresh + "\n", "{}": fresh, "null": fresh, "{\n  \"s\": null\n}": fresh,
		`{"s": {"a": 1 /* , */ }}`:               `{"s": {"a": 1, /* , */ "n": [1] }}`,
		"{\r\n\t\"s\": { // c\r\n\t}\r\n}":       "{\r\n\t\"s\": { // c\r\n\t\t\"n\": [\r\n\t\t\t1\r\n\t\t]\r\n\t}\r\n}",
		"{\n \"s\": {\n  \"a\": 1, // c\n },\n}": "{\n \"s\": {\n  \"a\": 1, // c\n  \"n\": [\n   1\n  ],\n },\n}",
	} {
		root, err := Parse("f", []byte(before), textfile.Limits{})
		must(t, err)
		if got, err := put(root); string(got) != want || err != nil {
			t.Errorf("%q becomes %q, %v; want %q", before, got, err, want)
		}
	}
}

func TestRemoveKeepsTheCommentsAround(t *testing.T) {
	for before, want := range map[string]string{
		"{\n  // c\n  \"x\": {/* in */},\n  \"b\": 2\n}": "{\n  // c\n  \"b\": 2\n}",
		"{\n  \"a\": 1, // c\n  \"x\": 2 // d\n}":        "{\n  \"a\": 1 // c\n  // d\n}",
		`{"a": 1, "x": 2 /* , */ ,}`:                     `{"a": 1, /* , */ }`,
	} {
		root, err := Parse("f", []byte(before), textfile.Limits{})
		must(t, err)
		if got := root.Remove(root.Get("x")); string(got) != want {
			t.Errorf("%q becomes %q; want %q", before, got, want)
		}
	}
}

// An edit changes its one member, and a Put deletes no comment.
func FuzzEdits(f *testing.F) {
	for _, seed := range []string{"", `{"s":{"k":1}}`, "{ // a\r\"s\": {\"a\": [], /* b */ \"z\": {},}, }", "{\"s\" : { // c\n}}", `{"s":{,}}`} {
		f.Add(seed, "k")
	}
	f.Fuzz(func(t *testing.T, text, key string) {
		key = strings.ToValidUTF8(key, "")
		read := func(text []byte) (Value, map[string]any) {
			root, err := Parse("f", text, textfile.Limits{})
			if err != nil {
				t.Fatalf("an edit made %q: %v", text, err)
			}
			all := map[string]any{}
			_ = json.Unmarshal(root.JSON(), &all)
			if all["s"] == nil {
				all["s"] = map[string]any{}
			}
			return root, all
		}
		if root, err := Parse("f", []byte(text), textfile.Limits{}); err != nil || hasRepeatedKey(root) {
			return
		}
		root, want := read([]byte(text))
		added, err := root.Put([]string{"s"}, Member{key, []byte("true")})
		if err != nil {
			return
		}
		if root.Get("s", key).node.Raw == "" && strings.Count(string(added), "/") < strings.Count(string(root.file.text), "/") {
			t.Fatalf("%q lost a comment", added)
		}
		want["s"].(map[string]any)[key] = true
		root, got := read(added)
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("Put made %q", added)
		}
		removed := root.Get("s").Remove(root.Get("s", key))
		delete(want["s"].(map[string]any), key)
		if _, got = read(removed); !reflect.DeepEqual(got, want) {
			t.Fatalf("Remove made %q", removed)
		}
	})
}

func hasRepeatedKey(root Value) bool {
	return root.Exists() && !jsontext.Value(root.JSON()).IsValid(jsontext.AllowInvalidUTF8(true))
}

func TestAnEditThatCouldNotBeReadBackIsRefused(t *testing.T) {
	path := saved(t, "{} // mine")
	for want, result := range map[string][]byte{"ends too early": []byte("{"), "16 MiB": make([]byte, 16<<20+1)} {
		err := Update(t.Context(), path, func(Value) ([]byte, error) { return result, nil })
		after, _ := os.ReadFile(path)
		if err == nil || !strings.Contains(err.Error(), want) || string(after) != "{} // mine" {
			t.Errorf("got %v and %.40q; want %s", err, after, want)
		}
	}
}

func TestAnObjectOrListOfTooManyItemsIsRefused(t *testing.T) {
	for _, count := range []int{maxItems, maxItems + 1} {
		var members []string
		for i := range count {
			members = append(members, `"`+strconv.Itoa(i)+`":1`)
		}
		root, err := Parse("f", []byte(`{"env":{`+strings.Join(members, ",")+`},"args":[`+strings.Repeat(`1,`, count)+`]}`), textfile.Limits{})
		must(t, err)
		_, objectErr := root.Get("env").Members()
		o := root.Object()
		o.Strings("args")
		for _, err := range []error{objectErr, o.Err()} {
			if refused := err != nil && strings.Contains(err.Error(), "limit of 100000 items"); refused != (count > maxItems) {
				t.Errorf("%d items gave %v", count, err)
			}
		}
	}
}
