package agent_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/belay-go/belay/agent"
	at "github.com/belay-go/belay/agenttest"
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/tool"
)

// seen returns what the model is shown of one call of box, and of the reads after it.
func seen(t fataler, cfg agent.Config, box *toolbox, reads ...string) []*llm.Result {
	t.Helper()
	steps := []at.Step{at.Call("srv__get", "")}
	for _, arguments := range reads {
		steps = append(steps, at.Call("read_truncated_result", arguments))
	}
	cfg.Model, cfg.Tools = at.NewModel(append(steps, at.Say("ok"))...), sets(box)
	return results(mustRun(t, mustNew(t, cfg), agent.Prompt("go"), agent.StatusDone).Messages)
}

func TestStructuredValueIsShownOnce(t *testing.T) {
	png := &tool.File{MediaType: "image/png", Data: []byte(strings.Repeat("pixels", 20))}
	for _, tc := range []struct {
		content          []tool.Content
		structured, want string
	}{
		{nil, `{"stock": 7}`, `{"stock":7}`},
		{[]tool.Content{{Text: `{"stock":7}`}}, `{"stock":7}`, `{"stock":7}`},
		{[]tool.Content{{Text: "{\n \"b\": 2, \"a\": 1\n}"}}, `{"a":1,"b":2}`, "{\n \"b\": 2, \"a\": 1\n}"},
		{[]tool.Content{{Text: "line\n"}}, `{"content":"line\n"}`, "line\n"},
		{[]tool.Content{{Text: "[1, 2]"}}, `{"result":[1,2]}`, "[1, 2]"},
		{[]tool.Content{{Text: "Found it."}}, `{"stock":7}`, "Found it.\n" + `{"stock":7}`},
		{[]tool.Content{{Text: `{"n":1152921504606846976}`}}, `{"n":1152921504606846977}`, `{"n":1152921504606846976}` + "\n" + `{"n":1152921504606846977}`},
		{[]tool.Content{{File: png}}, `{"data":"` + base64.StdEncoding.EncodeToString(png.Data) + `"}`, ""},
		{[]tool.Content{{File: png}}, `{"shot":"` + base64.StdEncoding.EncodeToString(png.Data) + `","verdict":"FAILED"}`, `{"shot":"(the attached file)","verdict":"FAILED"}`},
	} {
		got := seen(t, agent.Config{}, returning(&tool.Result{Content: tc.content, Structured: json.RawMessage(tc.structured)}))[0]
		if textOf(got) != tc.want {
			t.Errorf("%s: the model saw %q, want %q", tc.structured, textOf(got), tc.want)
		}
	}
}

func TestEmptyResultsGetAPlaceholder(t *testing.T) {
	for _, content := range [][]tool.Content{nil, {{Text: ""}}, {{Text: " \n"}, {}}} {
		for _, isError := range []bool{false, true} {
			got := seen(t, agent.Config{}, returning(&tool.Result{Content: content, IsError: isError}))[0]
			if got.IsError != isError || len(got.Content) != 1 || strings.TrimSpace(got.Content[0].Text) == "" {
				t.Errorf("%+v (error: %t) became %+v", content, isError, got)
			}
		}
	}
}

func TestEveryFormOfResultIsCapped(t *testing.T) {
	long := strings.Repeat("x", 5000)
	failing := newToolbox(spec("get", tool.Approve))
	failing.handle = func(context.Context, *tool.Call) (*tool.Result, error) { return nil, errors.New(long) }
	for name, box := range map[string]*toolbox{
		"text":       returning(tool.Text(long)),
		"blocks":     returning(&tool.Result{Content: []tool.Content{{Text: long[:900]}, {Text: long[:900]}}}),
		"structured": returning(&tool.Result{Structured: json.RawMessage(`"` + long + `"`)}),
		"text file":  returning(&tool.Result{Content: []tool.Content{{File: &tool.File{MediaType: "text/csv", Data: []byte(long)}}}}),
		"error":      failing,
	} {
		got := textOf(seen(t, agent.Config{MaxResultChars: 1000}, box)[0])
		if shown, note, _ := strings.Cut(got, "\n\n[Truncated"); len(shown) != 1000 || !strings.Contains(note, "offset 1000") {
			t.Errorf("%s: %d characters, then %q", name, len(shown), note)
		}
	}
	if got := textOf(seen(t, agent.Config{MaxResultChars: 5000}, returning(tool.Text(long)))[0]); got != long {
		t.Error("a result at the cap was cut")
	}
	if got := textOf(seen(t, agent.Config{}, returning(tool.Text(strings.Repeat(long, 50))))[0]); !strings.Contains(got, "50000 of 250000") {
		t.Errorf("the default cap is not a quarter of the window: %s", got[len(got)-200:])
	}
	got := seen(t, agent.Config{MaxResultChars: 10, ReadChars: -1}, returning(tool.Text(long)), `{"id":"2.1"}`)
	if strings.Contains(textOf(got[0]), "read_truncated_result") || !got[1].IsError {
		t.Errorf("with no read tool: %q, %q", textOf(got[0]), textOf(got[1]))
	}
}

func TestASmallModelIsShownTheReadToolOnlyAfterACut(t *testing.T) {
	image := &tool.Result{Content: []tool.Content{{File: &tool.File{MediaType: "image/png", Data: []byte("pixels")}}}}
	for name, tc := range map[string]struct {
		window int
		result *tool.Result
		want   []bool // in the first request, the one after the result, and the one after the next prompt
	}{
		"nothing is cut":     {8192, tool.Text("short"), []bool{false, false, false}},
		"text is cut":        {8192, tool.Text(strings.Repeat("long ", 100)), []bool{false, true, true}},
		"a file is left out": {8192, image, []bool{false, true, true}},
		"a large window":     {200_000, tool.Text("short"), []bool{true, true, true}},
	} {
		model := at.NewModel(at.Call("srv__get", ""), at.Say("ok"), at.Say("again"))
		model.About.Window = tc.window
		model.About.MaxOutput = 1024
		a := mustNew(t, agent.Config{Model: model, Tools: sets(returning(tc.result)), MaxResultChars: 100, Store: agent.NewMemoryStore()})
		first := mustRun(t, a, agent.Prompt("go"), agent.StatusDone)
		next := agent.Prompt("go on")
		next.Session = first.Session
		mustRun(t, a, next, agent.StatusDone)

		var shown []bool
		for _, req := range model.Requests() {
			shown = append(shown, slices.ContainsFunc(req.Tools, func(d llm.Tool) bool { return d.Name == "read_truncated_result" }))
		}
		if !slices.Equal(shown, tc.want) {
			t.Errorf("%s: shown %v, want %v", name, shown, tc.want)
		}
	}
}

func TestReadingOnLosesNothing(t *testing.T) {
	note := regexp.MustCompile(`(?s)^(.*)\n\n\[Truncated: \d+ of \d+ .* id (".*") and offset (\d+), .*\]$`)
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOfN(rapid.RuneFrom([]rune("aé世🙂")), 1, 300, -1).Draw(t, "text")
		cfg := agent.Config{MaxResultChars: rapid.IntRange(1, 100).Draw(t, "cap"), ReadChars: rapid.IntRange(5, 200).Draw(t, "read"), MaxTurns: 99}
		var read strings.Builder
		model := at.NewModel(at.Call("srv__get", ""))
		model.Then = at.Choose(func(req *llm.Request) at.Step {
			m := note.FindStringSubmatch(at.LastText(req))
			if m == nil {
				read.WriteString(at.LastText(req))
				return at.Say("ok")
			}
			if read.WriteString(m[1]); utf8.RuneCountInString(m[1]) > max(cfg.MaxResultChars, cfg.ReadChars) {
				t.Errorf("a piece of %q is past its limit", m[1])
			}
			return at.Call("read_truncated_result", fmt.Sprintf(`{"id":%s,"offset":%s}`, m[2], m[3]))
		})
		cfg.Model, cfg.Tools = model, sets(returning(tool.Text(text)))
		if mustRun(t, mustNew(t, cfg), agent.Prompt("go"), agent.StatusDone); read.String() != text {
			t.Fatalf("read %q, want %q", read.String(), text)
		}
	})
}

func TestFindingTextInACutResult(t *testing.T) {
	filler := strings.Repeat("é", 1000)
	got := seen(t, agent.Config{MaxResultChars: 100, ReadChars: 700}, returning(tool.Text(strings.Repeat(filler+"needle", 5))),
		`{"id":"2.1","find":"needle"}`, `{"id":"2.1","find":"needle","offset":5000}`, `{"id":"2.1","find":"thread"}`,
		`{"id":"2.1","offset":1000,"length":6}`, `{"id":"2.1","offset":9999}`, `{"id":"9.9"}`)
	wantResult(t, got[1], false, "[offset 960] "+filler[:80]+"needle")
	wantResult(t, got[1], false, "more matches from offset 2972")
	wantResult(t, got[2], false, "[offset 5000] ")
	wantResult(t, got[3], false, "No match")
	wantResult(t, got[4], false, "needle\n\n[Truncated")
	wantResult(t, got[5], true, "from 0 to 5029")
	wantResult(t, got[6], true, "nothing was cut")
}

func TestAMatchIsFoundWhereTwoStoredPagesMeet(t *testing.T) {
	const page = 256 << 10
	for _, before := range []int{page/2 - 10, page/2 - 1, page / 2, page + 5} {
		text := strings.Repeat("é", before) + "needle" + strings.Repeat("世", page)
		got := seen(t, agent.Config{MaxResultChars: 100, ReadChars: 700}, returning(tool.Text(text)),
			`{"id":"2.1","find":"needle"}`, fmt.Sprintf(`{"id":"2.1","offset":%d,"length":8}`, before-1))
		wantResult(t, got[1], false, fmt.Sprintf("[offset %d] %sneedle%s\n", before-40, strings.Repeat("é", 40), strings.Repeat("世", 53)))
		wantResult(t, got[2], false, fmt.Sprintf("éneedle世\n\n[Truncated: %d of", page-1))
	}
}

func TestALongStructuredValueIsStoredOnce(t *testing.T) {
	rows := "[" + strings.Repeat(`{"id": 1, "name": "é"}, `, 60_000) + "null]"
	compact := strings.ReplaceAll(strings.ReplaceAll(rows, " ", ""), "é", `\u00e9`)
	quoted, _ := json.Marshal(rows)
	chars := utf8.RuneCountInString(rows)
	for structured, want := range map[string]int{
		compact:                              chars,
		`{"result":` + compact + `}`:         chars,
		`{"content":` + string(quoted) + `}`: chars,
		`[0,` + compact[1:]:                  chars + len("\n0,") + len(compact),
	} {
		res := &tool.Result{Content: []tool.Content{{Text: rows}}, Structured: json.RawMessage(structured)}
		wantResult(t, seen(t, agent.Config{MaxResultChars: 10}, returning(res))[0], false, fmt.Sprintf("of %d characters", want))
	}
}

func TestFilesPastTheCapAreSetAside(t *testing.T) {
	var content []tool.Content
	for _, name := range []string{"a", "b", "c"} {
		content = append(content, tool.Content{File: &tool.File{Name: name, MediaType: "image/png", Data: []byte(name)}})
	}
	got := seen(t, agent.Config{MaxResultChars: 7000}, returning(&tool.Result{Content: content}), `{"id":"2.1","file":2}`)
	wantResult(t, got[0], false, "2 file(s)")
	if len(got[0].Content) != 2 || got[0].Content[1].File.Name != "a" || string(got[1].Content[0].File.Data) != "c" {
		t.Errorf("first %+v, then %+v", got[0].Content, got[1].Content)
	}
}

func TestOneTurnsResultsFitTheWindow(t *testing.T) {
	content := []tool.Content{{Text: strings.Repeat("世", 7000)}, {File: &tool.File{MediaType: "image/png"}}}
	for _, calls := range []int{12, 70} {
		model := at.NewModel(at.Together(slices.Repeat([]at.Step{at.Call("srv__get", "")}, calls)...), at.Say("ok"))
		model.About.Window, model.About.MaxOutput = 8000, 1000
		a := mustNew(t, agent.Config{Model: model, Tools: sets(returning(&tool.Result{Content: content}))})
		size := 0
		for _, r := range results(mustRun(t, a, agent.Prompt("go"), agent.StatusDone).Messages) {
			size += len(textOf(r))
		}
		if tokens := size / 3; tokens > 7000 || tokens < 5000 {
			t.Errorf("%d results take %d tokens of 7000", calls, tokens)
		}
	}
}

func TestFilesThatAreSentAsTextAreCapped(t *testing.T) {
	long := strings.Repeat("x", 50_000)
	for _, f := range []tool.File{
		{MediaType: "application/json", Data: []byte(long)},
		{MediaType: "Text/Plain; charset=utf-8", Data: []byte(long)},
		{MediaType: "audio/wav", Name: long}, // the model is told its name and type
		{MediaType: long},
	} {
		got := seen(t, agent.Config{MaxResultChars: 10_000}, returning(&tool.Result{Content: []tool.Content{{File: &f}}}))[0]
		if len(got.Content) != 1 || len(textOf(got)) > 10_250 || !strings.Contains(textOf(got), "read_truncated_result") {
			t.Errorf("%.30s passed the cap: %d blocks, %d characters", f.MediaType, len(got.Content), len(textOf(got)))
		}
	}
}
