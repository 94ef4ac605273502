package tool_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/belay-go/belay/tool"
)

func TestFunc(t *testing.T) {
	type order struct {
		ID   int64  `json:"id" jsonschema:"the order's number"`
		Note string `json:"note,omitempty"`
	}
	f := tool.Func("echo", "Echoes.", func(_ context.Context, in order) (order, error) { return in, nil })
	list, err := f.List(t.Context())
	if again, _ := f.List(t.Context()); err != nil || again != list {
		t.Fatalf("the list is not stable: %v", err)
	}
	for _, want := range []string{`"required":["id"]`, "the order's number"} {
		if got := string(list.Tools[0].InputSchema); !strings.Contains(got, want) {
			t.Errorf("schema %s lacks %s", got, want)
		}
	}
	const arguments = `{"id":1152921504606846977,"note":"a < b & c"}`
	if res, err := f.Call(t.Context(), &tool.Call{Arguments: []byte(arguments)}); err != nil || string(res.Structured) != arguments {
		t.Errorf("got %+v, %v", res, err)
	}
	if _, err := f.Call(t.Context(), &tool.Call{Arguments: []byte(`{"id":"x"}`)}); err == nil {
		t.Error("a string was taken for a number")
	}

	text := tool.Func("text", "", func(context.Context, struct{}) (string, error) { return `"plain"`, nil })
	if res, _ := text.Call(t.Context(), &tool.Call{}); res.Text() != `"plain"` {
		t.Errorf("got %q", res.Text())
	}
}

func TestFuncRefusesInputThatIsNoObject(t *testing.T) {
	for _, f := range []*tool.Function{
		tool.Func("bad", "", func(context.Context, struct{ C chan int }) (int, error) { return 0, nil }),
		tool.Func("bad", "", func(context.Context, string) (int, error) { return 0, nil }),
	} {
		if _, err := f.List(t.Context()); err == nil || !strings.Contains(err.Error(), `"bad"`) {
			t.Errorf("got %v", err)
		}
	}
}

func TestFromServer(t *testing.T) {
	list := tool.List{Tools: []tool.Spec{{Name: "a__x", Server: "a"}, {Name: "b__local"}, {Name: "b__x", Server: "b"}}}
	if all, b := list.FromServer(""), list.FromServer("b"); len(all) != 2 || len(b) != 1 || b[0].Name != "b__x" {
		t.Errorf("any server: %v; b: %v", all, b)
	}
}

func TestFingerprint(t *testing.T) {
	base := tool.Spec{Description: "d", InputSchema: json.RawMessage(`{"a":1152921504606846977,"b":2}`)}
	// Stored approvals and pins depend on this value.
	if got, want := base.Fingerprint(), "2717aa59b3daf2b8401e00c92f05b1ed"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for name, tc := range map[string]struct {
		change func(*tool.Spec)
		same   bool
	}{
		"key order":   {func(s *tool.Spec) { s.InputSchema = []byte(`{"b": 2, "a": 1152921504606846977}`) }, true},
		"our own":     {func(s *tool.Spec) { s.Name, s.Approval = "n", tool.Deny }, true},
		"last digit":  {func(s *tool.Spec) { s.InputSchema = []byte(`{"a":1152921504606846976,"b":2}`) }, false},
		"description": {func(s *tool.Spec) { s.Description += " " }, false},
		"output":      {func(s *tool.Spec) { s.InputSchema, s.OutputSchema = nil, s.InputSchema }, false},
		"hint":        {func(s *tool.Spec) { s.ReadOnly = true }, false},
	} {
		changed := base
		if tc.change(&changed); (changed.Fingerprint() == base.Fingerprint()) != tc.same {
			t.Errorf("%s: same fingerprint is not %t", name, tc.same)
		}
	}
}
