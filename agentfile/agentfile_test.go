package agentfile_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/agentfile"
	"github.com/belay-go/belay/agenttest"
	"github.com/belay-go/belay/mcphub"
	"github.com/belay-go/belay/tool"
)

const reviewer = `---
description: "Use when: a change needs review"
model: claude-haiku-4-5
servers: [git, files]
permissions:
  deny:
    - "*__write(path:docs/**)"
  ask:
    - git__commit
maxTurns: 12
maxCost: 0.50
codeMode: true
schema:
  type: object
  properties: {why: {type: string}, ok: {type: boolean}}
---

You review.
Be brief.
`

func write(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFilesAsPeopleWriteThemReadTheSame(t *testing.T) {
	const schema = `{"type":"object","properties":{"why":{"type":"string"},"ok":{"type":"boolean"}}}`
	const want = `Use when: a change needs review|claude-haiku-4-5|[git files]|[*__write(path:docs/**) git__commit]|12|0.5|true|` + schema + "|You review.\nBe brief."
	inline := reviewer[strings.Index(reviewer, "schema:"):strings.LastIndex(reviewer, "---")]
	for name, edit := range map[string][]string{
		"as it is":          {},
		"CRLF":              {"\n", "\r\n"},
		"byte order mark":   {"---\ndesc", "\ufeff---\ndesc"},
		"no quotes":         {`"`, ""},
		"space in a rule":   {`"*__write(path:docs/**)"`, "*__write(path: docs/**)"},
		"names with commas": {"[git, files]", "git, files"},
		"one rule":          {"ask:\n    - ", "ask: "},
		"other spellings":   {"maxTurns", "max_turns", "maxCost: ", "max-cost: $", "codeMode: true", "name: x\nCodeMode: Yes"},
		"schema in a file":  {inline, "schema: answer.json\n"},
		"schema as JSON":    {inline, "schema: |\n  " + schema + "\n"},
	} {
		dir := t.TempDir()
		write(t, dir, "answer.json", schema)
		f, err := agentfile.Load(write(t, dir, "a.md", strings.NewReplacer(edit...).Replace(reviewer)))
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		got := fmt.Sprintf("%s|%s|%v|%v|%d|%v|%v|%s|%s", f.Description, f.Model, f.Servers, f.Rules, f.MaxTurns, f.MaxCost, *f.CodeMode, f.Schema, f.Instructions)
		if got != want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestAFaultNamesItsLineAndCause(t *testing.T) {
	for content, want := range map[string]string{
		"\n":                                           ":1: the file has neither",
		"---\npermisions: {}\n---":                     `:2: unknown setting "permisions"`, //nolint:misspell // the slip is the input
		"---\npermissions:\ndeny: [a]\n---":            `:3: "deny" must be indented`,
		"---\npermissions:\n  denied: [a]\n---":        `:3: "permissions" takes`,
		"---\npermissions:\n  deny:\n  - a(b\n---":     `:4: deny rule "a(b"`,
		"---\npermissions: {deny: [a(b:1, c:2)]}\n---": "put each rule in quotes",
		"---\napiKey: canary\n---":                     `:2: "apiKey": an agent file never names`,
		"---\nmodel: https://canary.test\n---":         `:2: "model" must be a name`,
		"---\nservers:\n  a: {url: canary}\n---":       `:3: "servers" must be a list of names`,
		"---\nservers:\n---":                           `:2: "servers" has no value`,
		"---\nsubagents: [../a]\n---":                  `:2: "subagents" must be a list of names`,
		"---\nmaxCost: 0,50\n---":                      `:2: "maxCost" must be US dollars`,
		"---\nmaxTurns: 0\n---":                        `:2: "maxTurns" must be a whole number`,
		"---\nmaxTurns: 1\nmax_turns: 2\n---":          `:3: "maxTurns" is given twice`,
		"---\nschema: {answer: 42}\n---":               `:2: "schema": it has no "type"`,
		"---\nschema: &a {not: *a}\n---":               `:2: the front matter is nested deeper`,
		"---\ntools: Read, Grep\n---":                  `:2: "tools" is another application's`,
		"max_cost: 1\n---\nReview.":                    `:1: "max_cost" looks like a setting`,
		"maxTurns = 2\nReview.":                        `:1: "maxTurns" looks like a setting`,
		"{\"servers\": []}\nReview.":                   `:1: "servers" looks like a setting`,
		"+++\n[permissions]\n+++":                      `:1: write the settings in YAML`,
		"# Reviewer\n---\nservers: []\n---":            `:3: "servers" looks like a setting`,
	} {
		_, err := agentfile.Load(write(t, t.TempDir(), "a.md", content))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "canary") {
			t.Errorf("%q gave %v, want %s", content, err, want)
		}
	}
}

func TestASchemaCannotLeadOutOfTheRoot(t *testing.T) {
	dir := t.TempDir()
	root := filepath.Join(dir, "root")
	if err := os.Mkdir(root, 0o700); err != nil {
		t.Fatal(err)
	}
	write(t, dir, "outside.json", `{"type": "object"}`)
	path := write(t, root, "a.md", "---\nschema: ../outside.json\n---")
	if _, err := agentfile.Load(path); err != nil {
		t.Fatal(err)
	}
	if _, err := agentfile.LoadInside(root, path); err == nil {
		t.Error("it was read")
	}
}

func TestAnAgentAndItsSubagentKeepToTheirFiles(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "reader.md", "---\nservers: [docs, shop]\npermissions:\n  deny: ['docs__get(id:secret)']\n---\nYou read.")
	f, err := agentfile.Load(write(t, dir, "lead.md", "---\nservers: [docs, git]\nsubagents: reader\nmaxTurns: 9\nschema: {type: object}\n---\nYou lead."))
	if err != nil {
		t.Fatal(err)
	}
	type input struct {
		ID string `json:"id"`
	}
	var got []string
	var servers []mcphub.Server
	for _, name := range []string{"docs", "git", "shop"} {
		server := agenttest.Server(name, tool.Func("get", "Gets.", func(_ context.Context, in input) (string, error) {
			got = append(got, name+" "+in.ID)
			return "ok", nil
		}))
		server.Approval = tool.Approve
		servers = append(servers, server)
	}
	hub, err := mcphub.New(mcphub.Config{Servers: servers})
	if err != nil {
		t.Fatal(err)
	}
	defer hub.Close()
	model := agenttest.NewModel(
		agenttest.Together(agenttest.Call("shop__get", `{"id":"a"}`), agenttest.Call("task", `{"agent":"reader","prompt":"Read"}`)),
		agenttest.Together(
			agenttest.Call("git__get", `{"id":"b"}`), agenttest.Call("shop__get", `{"id":"c"}`),
			agenttest.Call("docs__get", `{"id":"secret"}`), agenttest.Call("docs__get", `{"id":"open"}`),
		),
		agenttest.Say("Read."),
		agenttest.Call("docs__get", `{"id":"secret"}`),
		agenttest.Say("{}"),
		agenttest.Say("{}"),
	)
	cfg, err := f.Apply(agent.Config{Model: model, Tools: []tool.Set{hub}, MaxTurns: 7}, agentfile.Options{})
	if err != nil || cfg.MaxTurns != 7 {
		t.Fatalf("%d turns: %v", cfg.MaxTurns, err)
	}
	a, err := agent.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	res, err := a.Run(t.Context(), agent.Prompt("Go"))
	if err != nil || string(res.Data) != "{}" {
		t.Fatalf("%s: %v", res.Data, err)
	}
	if want := []string{"docs open", "docs secret"}; !slices.Equal(got, want) {
		t.Errorf("the calls were %q, want %q", got, want)
	}
	if requests := model.Requests(); requests[0].Instructions != "You lead." || requests[1].Instructions != "You read." {
		t.Errorf("the instructions were %q and %q", requests[0].Instructions, requests[1].Instructions)
	}
}

func TestASubagentHasTheLimitsOfItsFile(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "reader.md", "---\nmaxTurns: 4\nmaxCost: 0.25\n---\nYou read.")
	f, err := agentfile.Load(write(t, dir, "lead.md", "---\nsubagents: reader\n---\nYou lead."))
	if err != nil {
		t.Fatal(err)
	}
	cfg, err := f.Apply(agent.Config{Model: agenttest.NewModel()}, agentfile.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if sub := cfg.Middleware[0].Subagents[0]; sub.MaxTurns != 4 || sub.MaxCost != 0.25 {
		t.Errorf("its limits are %d turns and $%g", sub.MaxTurns, sub.MaxCost)
	}
}

func TestBracesCountTowardTheLimitOnRules(t *testing.T) {
	const rule = "  - tool(path:{a,b,c,d}/{e,f,g,h}/*)\n" // 16 alternatives of 32 bytes
	for count, refused := range map[int]bool{128: false, 129: true} {
		path := filepath.Join(t.TempDir(), "a.md")
		if err := os.WriteFile(path, []byte("---\npermissions:\n  deny:\n"+strings.Repeat(rule, count)+"---\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := agentfile.Load(path)
		if refused != (err != nil) || refused && !strings.Contains(err.Error(), "limit of 64 KiB of rules") {
			t.Errorf("%d rules: got %v", count, err)
		}
	}
}
