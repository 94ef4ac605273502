package agenttest_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belay-go/belay/agenttest"
	"github.com/belay-go/belay/tool"
)

// A recording is committed, and so is merged and edited by hand. Whatever it
// holds, a replay ends with a result or says to record again, and leaves it alone.
func FuzzARecordingReplaysOrSaysWhyNot(f *testing.F) {
	f.Add("", "")
	f.Add(`"version": 1`, `"version": 2`)
	f.Add(`"text": "ok"`, `"text": 7`)
	for _, list := range []string{"models", "turns", "sets", "lists", "tools", "calls", "parts", "content"} {
		f.Add(`"`+list+`": [`, `"`+list+`": [null,`)
	}
	for _, member := range []string{"response", "message", "result", "call"} {
		f.Add(`"`+member+`": {`, `"other": {`)
	}
	f.Add(`"fromStep": 0`, `"outages": {"a": null}`)

	var recorded string
	f.Fuzz(func(t *testing.T, old, edit string) {
		model := agenttest.NewModel(agenttest.Call("get", `{"n":1}`), agenttest.Say("ok"))
		s := newScene(t, returning(tool.Text("seven"), nil), model)
		if recorded == "" {
			s.run(t, true)
			recorded = contentOf(t, s.path)
		}
		edited := strings.Replace(recorded, old, edit, 1)
		s.path = filepath.Join(t.TempDir(), "edited.json")
		if err := os.WriteFile(s.path, []byte(edited), 0o600); err != nil {
			t.Fatal(err)
		}

		res, failures := s.run(t, false)
		switch {
		case edited == recorded && (failures != "" || res.Output != "ok"):
			t.Errorf("the recording itself gave %+v, and %s", res, failures)
		case res == nil && failures == "":
			t.Error("the replay gave neither a result nor a failure")
		case failures != "" && !strings.Contains(failures, "BELAY_RECORD=1"):
			t.Errorf("the failure does not say what to do: %s", failures)
		case contentOf(t, s.path) != edited:
			t.Error("the replay changed the file")
		}
	})
}

func contentOf(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}
