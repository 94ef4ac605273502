package mcpconfig_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/belay-go/belay/mcpconfig"
)

const commented = `// my servers
{
	"mcpServers": {
		// work
		"notes": {"url": "https://h.test", "headers": {"Authorization": "Bearer ${NOTES_TOKEN}"}} // keep
	},
	"tools": [{"type": "mcp_remote_client", "name": "client", "url": "https://c.test"}]
}
`

func TestP50EditsKeepReferencesAndComments(t *testing.T) {
	sandbox(t)
	t.Setenv("NOTES_TOKEN", "canary")
	path := write(t, "config.json", commented)
	must(t, mcpconfig.AddServers(t.Context(), path, mcpconfig.Entry{Name: "new", URL: "https://n.test?a&k=${NOTES_TOKEN}", AllowedTools: []string{}}))
	equal(t, read(t, path), strings.Replace(commented, "}} // keep\n", `}}, // keep
		"new": {
			"url": "https://n.test?a&k=${NOTES_TOKEN}",
			"allowedTools": []
		}
`, 1))
	must(t, mcpconfig.RemoveServer(t.Context(), path, "new"))
	equal(t, read(t, path), commented)
}

func TestRefusedEditsChangeNothing(t *testing.T) {
	sandbox(t)
	path := write(t, "config.json", commented)
	good := mcpconfig.Entry{Name: "good", Command: "c"}
	for want, bad := range map[string]mcpconfig.Entry{
		`named "notes"`: {Name: "notes", Command: "c"}, `named "client"`: {Name: "client", Command: "c"}, `named "good"`: good,
		"needs a name": {Command: "c"}, `needs a "command"`: {Name: "n"}, "http://": {Name: "n", URL: "ftp://h.test"},
	} {
		wantError(t, mcpconfig.AddServers(t.Context(), path, good, bad), want)
	}
	wantError(t, mcpconfig.RemoveServer(t.Context(), path, "note"), "it has client, notes")
	equal(t, read(t, path), commented)

	for _, broken := range []string{`{"mcpServers": {`, `{"mcpServers": []}`, `[]`, `{"mcpServers": {}, "mcpServers": {}}`} {
		wantError(t, mcpconfig.AddServers(t.Context(), write(t, path, broken), good), "config.json:1:")
		equal(t, read(t, path), broken)
	}
}

func TestRemoveTakesABrokenOrToolEntry(t *testing.T) {
	sandbox(t)
	path := write(t, "config.json", `{"mcpServers": {"bad": {"approvl": 1}}, "tools": [{"server_label": "h"}, {"type": "tool_search"}]}`)
	must(t, mcpconfig.RemoveServer(t.Context(), path, "bad"))
	must(t, mcpconfig.RemoveServer(t.Context(), path, "h"))
	equal(t, read(t, path), `{"mcpServers": {}, "tools": [{"type": "tool_search"}]}`)
}

func TestConcurrentEditsLoseNothing(t *testing.T) {
	sandbox(t)
	var wg sync.WaitGroup
	for i := range 20 {
		wg.Go(func() {
			if err := mcpconfig.AddServers(t.Context(), "new/config.json", mcpconfig.Entry{Name: fmt.Sprint("s", i), Command: "c"}); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	equal(t, len(parse(t, read(t, "new/config.json")).Entries), 20)
}

func TestApproveTool(t *testing.T) {
	sandbox(t)
	load := func(content string) *mcpconfig.Config {
		c, err := mcpconfig.Load(write(t, "config.json", content))
		must(t, err)
		return c
	}
	c := load(one(`"command": "c", /* why */ "toolApproval": {"a": "ask"}`))
	must(t, c.ApproveTool(t.Context(), "config.json", "s", "a"))
	must(t, c.ApproveTool(t.Context(), "config.json", "s", `b/"c`))
	equal(t, read(t, "config.json"), one(`"command": "c", /* why */ "toolApproval": {"a": "approve", "b/\"c": "approve"}`))

	plain := one(`"command": "c"`)
	for _, refused := range []struct{ loaded, now, project, server, want string }{
		{loaded: one(`"command": "c", "toolApproval": {"a": "deny"}`), server: "s", want: "denies"},
		{loaded: one(`"command": "c", "approval": "deny"`), server: "s", want: "denies"},
		{loaded: plain, now: one(`"command": "c", "toolApproval": {"a": "deny"}`), server: "s", want: "denies"},
		{loaded: plain, now: one(`"command": "other"`), server: "s", want: "does not hold"},
		{loaded: plain, now: "{}", server: "s", want: "does not hold"},
		{loaded: plain, project: one(`"approval": "ask"`), server: "s", want: ".mcp.json limits"},
		{loaded: "{}", project: plain, server: "s", want: "comes from .mcp.json"},
		{loaded: plain, server: "files", want: "not in a config file"},
	} {
		c := withProject(t, load(refused.loaded), refused.project)
		if refused.now != "" {
			write(t, "config.json", refused.now)
		}
		before := read(t, "config.json")
		wantError(t, c.ApproveTool(t.Context(), "config.json", refused.server, "a"), refused.want)
		equal(t, read(t, "config.json"), before)
	}
}
