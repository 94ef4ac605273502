package skills_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/agenttest"
	"github.com/belay-go/belay/internal/testkit/testenv"
	"github.com/belay-go/belay/skills"
	"github.com/belay-go/belay/tool"
)

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestFindForgivesWhatTheSpecificationSaysTo(t *testing.T) {
	first, second := t.TempDir(), t.TempDir()
	write(t, first+"/pdf/SKILL.md", "\ufeff---\r\nname: pdf\r\ndescription: Use when: a PDF is named\r\nmetadata:\r\n  version: 1.0\r\n---\r\nBody")
	write(t, first+"/odd/SKILL.md", "---\nname: Odd_Name\ndescription: >\n  Two\n  lines\n---\n")
	write(t, first+"/plain/SKILL.md", "# No front matter")
	write(t, first+"/notes/README.md", "Not a skill")
	write(t, second+"/pdf/SKILL.md", "---\nname: pdf\ndescription: Another\n---\n")

	found, warnings := skills.Find(first, second, first+"/absent")
	if len(found) != 2 || found[0].Description != "Two lines" || found[1].Description != "Use when: a PDF is named" {
		t.Fatalf("found %+v", found)
	}
	if len(found[0].Notes) != 2 || len(found[1].Notes) != 1 {
		t.Errorf("the notes are %q and %q", found[0].Notes, found[1].Notes)
	}
	if len(warnings) != 1 || !strings.Contains(warnings[0], "SKILL.md:1: a skill must start with front matter") {
		t.Errorf("the warnings are %q", warnings)
	}
}

func TestAMisnamedFileIsNotPassedOverInSilence(t *testing.T) {
	for _, name := range []string{"skill.md", "Skill.MD", "SKILLS.md", "SKILL.md.txt"} {
		dir := t.TempDir()
		write(t, filepath.Join(dir, "pdf", name), "---\nname: pdf\ndescription: Reads PDFs\n---\n")
		found, warnings := skills.Find(dir)
		loaded := len(found) == 1 // where names ignore case
		if !loaded && !strings.Contains(strings.Join(warnings, ""), name+" must be named SKILL.md") {
			t.Errorf("%s gave %q", name, warnings)
		}
	}
}

// The AI SDK ships a skill in its npm package. It is read where npm put it.
func TestAPublishedSkillLoadsAndIsSentOnlyOnRequest(t *testing.T) {
	dir := filepath.Join(testenv.Var(t, "BELAY_TEST_NODE_MODULES"), "ai7", "skills")
	data, err := os.ReadFile(filepath.Join(dir, "ai-sdk", "SKILL.md"))
	if err != nil {
		t.Fatal(err)
	}
	matter, body, _ := strings.Cut(string(data), "\n---\n")
	body = strings.TrimSpace(body)
	var want struct{ Name, Description string }
	if err := yaml.Unmarshal([]byte(matter), &want); err != nil || body == "" {
		t.Fatalf("the sample has no front matter or no body: %v", err)
	}

	found, warnings := skills.Find(dir)
	if len(found) != 1 || found[0].Name != want.Name || found[0].Description != want.Description || warnings != nil || found[0].Notes != nil {
		t.Fatalf("found %+v, with %q", found, warnings)
	}
	instructions, result := read(t, dir, map[string]string{"name": want.Name})
	heading, _, _ := strings.Cut(body, "\n")
	if !strings.Contains(instructions, want.Description) || strings.Contains(instructions, heading) {
		t.Errorf("the instructions are %q", instructions)
	}
	if !strings.HasPrefix(result, body) {
		t.Errorf("the model read %q", result)
	}
}

// read has a model call the tool, and returns the first request's instructions and the call's result.
func read(t *testing.T, dir string, arguments map[string]string) (instructions, result string) {
	t.Helper()
	found, _ := skills.Find(dir)
	encoded, _ := json.Marshal(arguments)
	model := agenttest.NewModel(agenttest.Call("read_skill", string(encoded)), agenttest.Say("Done."))
	a, err := agent.New(agent.Config{Model: model, DefaultApproval: tool.Ask, Middleware: []agent.Middleware{skills.New(found...)}})
	if err != nil {
		t.Fatal(err)
	}
	res, err := a.Run(t.Context(), agent.Prompt("Go"))
	if err != nil || res.Status != agent.StatusDone {
		t.Fatalf("%s: %v", res.Status, err)
	}
	return model.Requests()[0].Instructions, res.Messages[2].Parts[0].Result.Content[0].Text
}

func TestOnlyNameAndDescriptionAreSentUntilAsked(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/pdf/SKILL.md", "---\nname: pdf\ndescription: Fills forms\n---\nThe steps")
	write(t, dir+"/pdf/references/forms.md", "The fields")
	write(t, dir+"/deploy/SKILL.md", "---\nname: deploy\ndescription: Ships\ndisable-model-invocation: true\n---\n")

	instructions, result := read(t, dir, map[string]string{"name": "pdf"})
	if !strings.HasSuffix(instructions, "\n- pdf: Fills forms") || strings.Contains(instructions, "Ships") {
		t.Errorf("the instructions are %q", instructions)
	}
	if !strings.HasPrefix(result, "The steps") || !strings.HasSuffix(result, "\nreferences/forms.md") {
		t.Errorf("the result is %q", result)
	}
	if _, result := read(t, dir, map[string]string{"name": "pdf", "file": "references/forms.md"}); result != "The fields" {
		t.Errorf("the file is %q", result)
	}
}

func TestReadingStaysInsideTheSkill(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/pdf/SKILL.md", "---\nname: pdf\ndescription: Fills forms\n---\n")
	write(t, dir+"/pdf/.env", "canary")
	write(t, dir+"/outside", "canary")
	for link, target := range map[string]string{"up": "..", "out": dir + "/outside", "env": ".env"} {
		if err := os.Symlink(target, dir+"/pdf/"+link); err != nil {
			t.Skip(err)
		}
	}
	for _, file := range []string{"../outside", dir + "/outside", dir + "/pdf/../outside", "up/outside", "out", ".env", "env"} {
		if _, result := read(t, dir, map[string]string{"name": "pdf", "file": file}); !strings.Contains(result, "no such file") {
			t.Errorf("%s gave %q", file, result)
		}
	}
}

func TestATextFileMayHaveFiveMiB(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/pdf/SKILL.md", "---\nname: pdf\ndescription: Fills forms\n---\n")
	for size, want := range map[int]string{1<<20 + 1: "xxxx", 5<<20 + 1: "limit of 5 MiB"} {
		write(t, dir+"/pdf/fields.csv", strings.Repeat("x", size))
		if _, result := read(t, dir, map[string]string{"name": "pdf", "file": "fields.csv"}); !strings.Contains(result, want) {
			t.Errorf("%d bytes gave %.200q", size, result)
		}
	}
}
