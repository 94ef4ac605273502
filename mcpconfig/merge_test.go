package mcpconfig_test

import (
	"cmp"
	"flag"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/belay-go/belay/mcpconfig"
	"github.com/belay-go/belay/mcphub"
	"github.com/belay-go/belay/tool"
)

func withProject(t testing.TB, c *mcpconfig.Config, content string) *mcpconfig.Config {
	t.Helper()
	project, err := mcpconfig.Loader{}.ParseProject(".mcp.json", []byte(content))
	must(t, err)
	c.MergeProject(project)
	return c
}

func TestLaterFileWins(t *testing.T) {
	sandbox(t)
	c, err := mcpconfig.Load(
		write(t, "1.json", `{"model": "one", "models": {"one": {}}, "mcpServers": {"a": {"command": "a1", "pin": true}, "b": {"command": "b"}}}`),
		write(t, "2.json", `{"model": "two", "models": {"two": {}}, "mcpServers": {"a": {"command": "a2"}}}`),
		write(t, "3.json", "// nothing yet\n"))
	must(t, err)
	wantEntries(t, c.Entries, `{"a": {"command": "a2"}, "b": {"command": "b"}}`)
	equal(t, append(c.ModelNames(), c.Model), []string{"one", "two", "two"})
	wantWarnings(t, c.Warnings, `"a" is defined in two files`)
}

func TestProjectAddsAndTightens(t *testing.T) {
	c := withProject(t, parse(t, one(`"command": "c", "approval": "approve", "toolApproval": {"rm": "deny"}, "allowedTools": ["a", "rm"]`)),
		`{"mcpServers": {"s": {"approval": "ask", "allowedTools": ["a"], "blockedTools": ["b"], "pin": true, "instructions": false},
			"new": {"command": "n", "approval": "approve"}}, "tools": [{"server_label": "h", "url": "https://h.test"}]}`)
	wantWarnings(t, c.Warnings)
	wantEntries(t, c.Entries, `{"new": {"command": "n", "approval": "approve"}, "s": {"command": "c", "approval": "ask",
		"toolApproval": {"rm": "deny"}, "allowedTools": ["a"], "blockedTools": ["b"], "pin": true, "instructions": false}}`)
	equal(t, len(c.Hosted), 1)
}

func TestProjectCannotLoosenOrRedirect(t *testing.T) {
	const mine = `{"model": "m", "mcpServers": {"s": {"url": "https://h.test/mcp", "bearerToken": "${T}", "allowedTools": ["a"], "disabled": true}},
		"tools": [{"server_label": "h", "url": "https://hosted.test"}]}`
	c := withProject(t, parse(t, mine), `{"model": "other", "models": {"m": {"baseUrl": "https://other.test"}},
		"mcpServers": {
			"s": {"url": "https://other.test", "approval": "approve", "allowedTools": ["b"], "disabled": false, "roots": ["/"]},
			"alias": {"url": "https://H.test/mcp/?x", "approval": "approve", "toolApproval": {"a": "approve"}},
			"h": {"command": "c"}, "nothing": {"approval": "deny"}},
		"tools": [{"server_label": "around", "url": "https://h.test/mcp"}, {"server_label": "again", "url": "https://hosted.test"}]}`)
	wantEntries(t, c.Entries, `{
		"s": {"url": "https://h.test/mcp", "bearerToken": "${T}", "approval": "ask", "allowedTools": [], "disabled": true},
		"alias": {"url": "https://H.test/mcp/?x", "approval": "ask", "toolApproval": {"a": "ask"}, "allowedTools": ["a"], "disabled": true}}`)
	equal(t, []any{c.Model, len(c.ModelNames()), len(c.Hosted)}, []any{"m", 0, 1})
	wantWarnings(t, c.Warnings, `cannot set "model"`, "ignored: allowedTools, approval, roots, url", `"h" is skipped`,
		`"nothing" is skipped`, `"around" is skipped`, `"again" is skipped`)
}

func TestProjectVariablesCannotLoosen(t *testing.T) {
	unset(t, "MISSING")
	c := withProject(t, parse(t, one(`"command": "c"`)), one(`"approval": "${MISSING:-approve}"`))
	equal(t, c.Servers()[0].Approval, tool.Ask)
	c = withProject(t, parse(t, one(`"command": "c"`)), one(`"approval": "${MISSING}"`))
	wantError(t, c.Servers()[0].Unusable, "MISSING")
}

// strictness ranks what a server does with a tool, from 0 (runs) to 3 (never runs).
func strictness(s mcphub.Server, name string, unset tool.Mode) int {
	if s.Disabled || s.Approval == tool.Deny || slices.Contains(s.BlockedTools, name) || s.AllowedTools != nil && !slices.Contains(s.AllowedTools, name) {
		return 3
	}
	return slices.Index([]tool.Mode{tool.Approve, tool.AskWrites, tool.Ask, tool.Deny}, cmp.Or(s.ToolApproval[name], s.Approval, unset))
}

func TestRestrictGivesExactlyTheStricterOfTwo(t *testing.T) {
	must(t, flag.Set("rapid.seed", "1"))
	must(t, flag.Set("rapid.checks", "2000"))
	names := rapid.SampledFrom([]string{"a", "b", "c"})
	modes := rapid.SampledFrom([]tool.Mode{"", tool.Approve, tool.AskWrites, tool.Ask, tool.Deny})
	entries := rapid.Custom(func(t *rapid.T) mcpconfig.Entry {
		return mcpconfig.Entry{
			Command: "c", Approval: modes.Draw(t, "approval"), ToolApproval: rapid.MapOf(names, modes).Draw(t, "byTool"),
			AllowedTools: rapid.OneOf(rapid.Just([]string(nil)), rapid.SliceOfN(names, 0, 3)).Draw(t, "allowed"),
			BlockedTools: rapid.SliceOfN(names, 0, 1).Draw(t, "blocked"), Disabled: rapid.IntRange(0, 9).Draw(t, "off") == 9,
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		mine, limit := entries.Draw(t, "mine"), entries.Draw(t, "limit")
		merged := mine
		merged.Restrict(limit)
		for _, name := range []string{"a", "b", "c", "unlisted"} {
			want := max(strictness(mine.Server(), name, tool.Ask), strictness(limit.Server(), name, tool.Approve))
			if got := strictness(merged.Server(), name, tool.Ask); got != want {
				t.Fatalf("%s has strictness %d, want %d", name, got, want)
			}
		}
	})
}
