package mcpconfig_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/mcpconfig"
	"github.com/belay-go/belay/mcphub"
	"github.com/belay-go/belay/secret"
	"github.com/belay-go/belay/tool"
)

const everyKey = `{
	"local": {"type": "stdio", "command": "${BIN:-srv}", "args": ["-v", "${ROOT}", "$${kept}"], "env": {"Mode": "${MODE}"},
		"inheritEnv": true, "cwd": "/srv", "roots": ["/a"], "approval": "ask-writes", "toolApproval": {"rm": "deny"},
		"allowedTools": [], "toolLabels": {"ls": {"trusted": true, "destinations": []}}, "instructions": false, "disabled": true, "lazy": true},
	"remote": {"type": "sse", "url": "https://h.test/mcp?a=1&b=2", "headers": {"X-Key": "k-${KEY}"}, "plainHeaders": {"X-Tenant": "7f3a9c2e"}, "bearerToken": "${KEY}",
		"oauth": {"clientId": "id", "clientSecret": "${KEY}", "scopes": ["a", "b"], "callbackPort": 8123, "issuer": "https://id.test",
			"clientCredentials": true, "privateKey": "${PEM}"},
		"allowedTools": ["a"], "blockedTools": ["b"], "connectTimeout": "5s", "callTimeout": "${WAIT}", "idleTimeout": "1m",
		"required": true, "pin": true},
	"plain": {"url": "http://127.0.0.1:1/", "oauth": false}}`

func TestEveryKeyReachesTheServer(t *testing.T) {
	for name, value := range map[string]string{"BIN": "", "ROOT": "${MODE}", "MODE": "x", "KEY": "k1x9Qz7Lw2\n", "PEM": "-pem-", "WAIT": "2h"} {
		t.Setenv(name, value)
	}
	c := parse(t, `{"mcpServers": `+everyKey+`}`)
	wantWarnings(t, c.Warnings)
	servers := c.Servers()
	key := secret.New("k1x9Qz7Lw2\n")
	equal(t, servers, []mcphub.Server{{
		Name: "local", Transport: mcphub.Stdio, Command: "srv", Args: []string{"-v", "${MODE}", "${kept}"},
		Env: map[string]secret.Value{"Mode": secret.New("x")}, InheritEnv: true, Dir: "/srv", Roots: []string{"/a"},
		Approval: tool.AskWrites, ToolApproval: map[string]tool.Mode{"rm": tool.Deny}, AllowedTools: []string{},
		ToolLabels: map[string]tool.Labels{"ls": {Trusted: new(true), Destinations: []string{}}}, NoInstructions: true, Disabled: true, Lazy: true,
	}, {
		Name: "remote", Transport: mcphub.SSE, URL: "https://h.test/mcp?a=1&b=2",
		Headers: map[string]secret.Value{"X-Key": secret.New("k-k1x9Qz7Lw2"), "X-Tenant": secret.Plain("7f3a9c2e")}, BearerToken: secret.New("k1x9Qz7Lw2"),
		OAuth: mcphub.OAuth{
			ClientID: "id", ClientSecret: secret.New("k1x9Qz7Lw2"), Scopes: []string{"a", "b"}, RedirectURL: "http://localhost:8123/callback", Issuer: "https://id.test",
			ClientCredentials: true, PrivateKey: secret.New("-pem-"),
		},
		Secrets: []secret.Value{key}, AllowedTools: []string{"a"}, BlockedTools: []string{"b"},
		ConnectTimeout: 5 * time.Second, CallTimeout: 2 * time.Hour, IdleTimeout: time.Minute, Required: true, Pin: true,
	}, {
		Name: "plain", URL: "http://127.0.0.1:1/", OAuth: mcphub.OAuth{Disabled: true},
	}})
	_, err := mcphub.New(mcphub.Config{Servers: servers})
	must(t, err)
}

func TestEntriesRoundTrip(t *testing.T) {
	t.Setenv("KEY", "must-not-be-written")
	c := parse(t, `{"mcpServers": `+everyKey+`}`)
	wantEntries(t, c.Entries, everyKey)
	for _, e := range c.Entries {
		data, err := json.Marshal(e)
		must(t, err)
		back := mcpconfig.Entry{Name: e.Name, Source: e.Source}
		must(t, json.Unmarshal(data, &back))
		equal(t, back, e)
	}
	wantError(t, json.Unmarshal([]byte(`{"url": "http://h.test", "approvl": "deny"}`), new(mcpconfig.Entry)), `"approval"`)
}

func TestCommentsAndTrailingCommas(t *testing.T) {
	c := parse(t, `{"mcpServers": {
		// off for now
		/* "old": {"url": "https://old.test"}, */
		"s": {"url": "https://h.test//a/*b*/", "allowedTools": ["a,]",],},
	},} // no line break after this`)
	wantEntries(t, c.Entries, `{"s": {"url": "https://h.test//a/*b*/", "allowedTools": ["a,]"]}}`)

	for content, want := range map[string]string{
		"{\n  \"mcpServers\": {\n    \"a\": {} \"b\": {}}}": "c.json:3:13: ",
		"{\"mcpServers\": {\n":                              "c.json:1:17: ",
		"{}\n{}":                                            "c.json:2:1: ",
		"[]":                                                "c.json:1:1: ",
		`{"mcpServers": []}`:                                "c.json:1:2: ",
	} {
		_, err := tryParse(content)
		wantError(t, err, want)
	}
}

func TestEnvKeepsCaseAndSpelling(t *testing.T) {
	s := parse(t, one(`"command": "c", "args": [80, 1.50],
		"env": {"Api_Region": "eu", "api_region": "us", "PORT": 8080, "DEBUG": true, "BIG": 12345678901234567890, "V": 1.10, "NONE": null}`)).Servers()[0]
	got := map[string]string{}
	for name, value := range s.Env {
		got[name] = value.Reveal()
	}
	equal(t, got, map[string]string{"Api_Region": "eu", "api_region": "us", "PORT": "8080", "DEBUG": "true", "BIG": "12345678901234567890", "V": "1.10"})
	equal(t, s.Args, []string{"80", "1.50"})
}

func TestLeadingTildeIsTheHomeFolder(t *testing.T) {
	home, _ := sandbox(t)
	t.Setenv("PASS", "~/word")
	s := parse(t, one(`"command": "~/bin/srv", "cwd": "~/data", "roots": ["~/r"], "env": {"A": "~/a", "B": "${PASS}"},
		"args": ["~/data", "a~b", "~", "~bob/x", "a/~/b", "${NO_SUCH_DIR:-~/d}"]`)).Servers()[0]
	equal(t, []string{s.Command, s.Dir, s.Roots[0], s.Env["A"].Reveal(), s.Env["B"].Reveal()},
		[]string{home + "/bin/srv", home + "/data", home + "/r", home + "/a", "~/word"})
	equal(t, s.Args, []string{home + "/data", "a~b", home, "~bob/x", "a/~/b", home + "/d"})
}

func TestUnsetVariableFailsOneServer(t *testing.T) {
	unset(t, "NOTES_TOKEN")
	const url = `"url": "http://h.test", `
	for _, members := range []string{
		url + `"headers": {"Authorization": "Bearer ${NOTES_TOKEN}"}`, url + `"bearerToken": "${NOTES_TOKEN}"`,
		url + `"oauth": {"clientSecret": "${NOTES_TOKEN}"}`, url + `"blockedTools": ["${NOTES_TOKEN}"]`,
		url + `"approval": "${NOTES_TOKEN}"`, url + `"toolApproval": {"a": "${NOTES_TOKEN}"}`,
		`"url": "http://h.test/?k=${NOTES_TOKEN}"`, `"command": "c", "env": {"T": "${NOTES_TOKEN}"}`,
		`"command": "c", "args": ["${NOTES_TOKEN}"]`,
	} {
		servers := parse(t, `{"mcpServers": {"s": {"required": true, `+members+`}, "other": {"command": "c"}}}`).Servers()
		wantError(t, servers[0].Unusable, "NOTES_TOKEN is not set")
		equal(t, servers[0], mcphub.Server{Name: "s", Required: true, Unusable: servers[0].Unusable})
		must(t, servers[1].Unusable)
	}

	t.Setenv("NOTES_TOKEN", "")
	wantError(t, parse(t, one(url+`"headers": {"A": "Bearer ${NOTES_TOKEN}"}`)).Servers()[0].Unusable, "NOTES_TOKEN is empty")
	must(t, parse(t, one(`"command": "c", "env": {"T": "${NOTES_TOKEN}"}`)).Servers()[0].Unusable)
}

func TestNothingPrintsACredential(t *testing.T) {
	t.Setenv("API_KEY", "canary-value")
	for _, content := range []string{
		one(`"url": "${API_KEY}"`), one(`"url": "http://me:${API_KEY}@h.test"`), one(`"url": "http://me:canary@h.test"`),
		one(`"url": "http://h.test?k=canary", "bearerToken": "canary", "headers": {"A": "canary"}, "oauth": {"clientSecret": "canary"}`),
		one(`"command": "c", "approval": "${API_KEY}"`), one(`"command": "c", "callTimeout": "${API_KEY}"`),
		one(`"command": "c", "type": "${API_KEY}"`), one(`"command": "c", "args": ["${canary!}"], "env": {"A": "$CANARY"}`),
		one(`"command": "c", "secret": "canary"`), one(`"bearerToken": ["canary"]`), one(`"bearerToken": "canary\q"`),
		`{"model": "m", "models": {"m": {"apiKey": "canary", "headers": {"A": "canary"}}}}`,
		`{"tools": [{"server_label": "l", "url": "http://h.test?canary", "authorization": "canary", "headers": {"A": "canary"}}]}`,
		`{"tools": [{"server_label": "l", "url": "${API_KEY}"}]}`,
	} {
		c, err := tryParse(content)
		printed := fmt.Sprintf("%v %+v %#v", err, c, c)
		if err == nil {
			hosted, warnings := c.HostedServers()
			_, model, err := c.ResolveModel("")
			printed += fmt.Sprintf("%+v %+v %v %+v %v", c.Servers(), hosted, warnings, model, err)
			for _, s := range c.Servers() {
				printed += fmt.Sprint(s.Unusable)
			}
		}
		if strings.Contains(strings.ToLower(printed), "canary") {
			t.Errorf("%s\nprints %s", content, printed)
		}
	}
}

func TestUnknownKeys(t *testing.T) {
	for members, want := range map[string]string{
		`"colour": 1`:             `c.json:1:39: unknown key "colour" is ignored`,
		`"arsg": []`:              `did you mean "args"?`,
		`"call_timeout": "1s"`:    `did you mean "callTimeout"?`,
		`"oauth": {"scope": "a"}`: `did you mean "scopes"?`,
		`"bearerToken": "$TOKEN"`: `write ${NAME}`,
	} {
		wantWarnings(t, parse(t, one(`"command": "c", `+members)).Warnings, want)
	}
	wantWarnings(t, parse(t, `{"$schema": "s", "//": "note", "ui": 1, "mcpServer": {}}`).Warnings, `"ui"`, `did you mean "mcpServers"?`)

	for typo, want := range map[string]string{
		"approvl": `"approval"`, "toolApprovals": `"toolApproval"`, "allowed_tools": `"allowedTools"`, "BLOCKED-TOOLS": `"blockedTools"`,
		"disable": `"disabled"`, "pinn": `"pin"`, "excludeTools": "blockedTools", "disabled_tools": "blockedTools", "enabled": "disabled",
	} {
		_, err := tryParse(one(`"command": "c", "` + typo + `": true`))
		wantError(t, err, `c.json:1:39: server "s": unknown key "`+typo, want)
	}
	many := strings.Builder{}
	for i := range 500 {
		fmt.Fprintf(&many, `"extra%d": 0,`, i)
	}
	equal(t, len(parse(t, "{"+many.String()+"}").Warnings), 101)
}

func TestCopiedText(t *testing.T) {
	c := parse(t, one(`"url": "http://h.test", "approval": " Ask-Writes", "disabled": "True", "headers": {"A": "Bearer\u00a0t"},
		"blockedTools": [" rm\u200b"], "toolApproval": {"mv\u00a0": "DENY"}`))
	wantEntries(t, c.Entries, `{"s": {"url": "http://h.test", "approval": "ask-writes", "disabled": true, "headers": {"A": "Bearer\u00a0t"},
		"blockedTools": ["rm"], "toolApproval": {"mv": "deny"}}}`)
	wantWarnings(t, c.Warnings, "no-break")

	c, err := mcpconfig.Loader{}.Parse("export.json", []byte("\n"))
	must(t, err)
	wantWarnings(t, c.Warnings, "export.json is empty")
}

func TestBadEntries(t *testing.T) {
	const hosted = `{"tools": [{"server_label": "l", "url": "http://h.test", `
	const client = `{"tools": [{"type": "mcp_remote_client", "name": "n", "url": "http://h.test", `
	for content, want := range map[string]string{
		one(``):                  `needs a "command" or a "url"`,
		one(`"comand": "c"`):     `meant to be "command"`,
		one(`"url": "h.test/a"`): `http://`,
		one(`"command": "c", "url": "http://h.test"`):           `not both`,
		one(`"command": "c", "type": "http"`):                   `needs a "url"`,
		one(`"command": "c", "type": "grpc"`):                   `stdio, http or sse`,
		one(`"command": "c", "approval": "always"`):             `approve, guard, ask, ask-writes or deny`,
		one(`"command": "c", "toolApproval": {"a": false}`):     `approval of "a"`,
		one(`"command": "c", "allowedTools": "a"`):              `"allowedTools" must be a list`,
		one(`"command": "c", "allowedTools": [null]`):           `"allowedTools" must be a list`,
		one(`"command": "c", "disabled": "yes"`):                `true or false`,
		one(`"command": "c", "callTimeout": 30`):                `needs a unit`,
		one(`"command": "c", "callTimeout": "-1s"`):             `must be a duration`,
		one(`"command": "c", "pin": true, "pin": false`):        `"pin" is given twice`,
		one(`"oauth": {"callbackPort": 1, "redirectUri": "x"}`): `not both`,
		one(`"oauth": {"callbackPort": 65536}`):                 `from 0 to 65535`,
		`{"mcpServers": {"": {"command": "c"}}}`:                `needs a name`,
		`{"approval": "deny"}`:                                  `restricts nothing here`,
		`{"tools": {}}`:                                         `must be a list`,
		`{"tools": [{"type": "web_search"}]}`:                   `mcp_remote_client`,
		`{"tools": [{"server_label": "l"}]}`:                    `"server_url" or a "connector_id"`,
		`{"models": {"m": {"provider": "acme"}}}`:               `model "m": "provider" must be`,
		`{"models": {"m": {"window": 1.5}}}`:                    `whole number`,
		`{"models": {"m": {"price": {"input": 1}}}}`:            `"input" and "output"`,
		`{"models": {"m": {"extraBody": []}}}`:                  `must be an object`,
		hosted + `"allowed_tools": "a"}]}`:                      `"allowed_tools" must be`,
		hosted + `"allowed_tools": false}]}`:                    `"allowed_tools" must be`,
		hosted + `"allowed_tools": [1]}]}`:                      `"allowed_tools" must be`,
		hosted + `"allowed_tools": {}}]}`:                       `needs "tool_names"`,
		hosted + `"allowed_tools": {"names": ["a"]}}]}`:         `unknown key "names"`,
		hosted + `"allowedTools": ["a"]}]}`:                     `did you mean "allowed_tools"`,
		hosted + `"blocked_tools": ["a"]}]}`:                    `looks like a restriction`,
		hosted + `"require_approval": true}]}`:                  `"always" or "never"`,
		hosted + `"server_url": "http://b.test"}]}`:             `keep one`,
		client + `"allowed_tools": {"read_only": true}}]}`:      `"allowed_tools" must be`,
		client + `"require_approval": {"never": {}}}]}`:         `"always" or "never"`,
		client + `"transport": "stdio"}]}`:                      `streamable_http or sse`,
		client + `}], "mcpServers": {"n": {"command": "c"}}}`:   `two servers are named "n"`,
	} {
		_, err := tryParse(content)
		if err == nil {
			t.Errorf("%s is accepted", content)
			continue
		}
		wantError(t, err, "c.json:1:", want)
	}
}

func TestToolEntries(t *testing.T) {
	t.Setenv("TOKEN", `t"1`)
	unset(t, "MISSING")
	c := parse(t, `{"tools": [
		{"server_label": "a", "url": "https://a.test", "authorization": "${TOKEN}", "allowed_tools": [], "require_approval": "never"},
		{"type": "sse", "server_label": "b", "server_url": "https://b.test", "headers": {"K": "${TOKEN}"}, "defer_loading": true,
		 "default_config": {"enabled": false}, "configs": {"z": {"n": 9007199254740993, "s": "${TOKEN}"}, "a": {}}, "cache_control": {"type": "ephemeral"}},
		{"type": "mcp", "server_label": "c", "connector_id": "connector_gmail", "server_description": "Mail", "authorization_token": "t",
		 "allowed_tools": {"tool_names": [], "read_only": false}, "require_approval": {"never": {"tool_names": ["x"]}, "always": {"read_only": false}}},
		{"server_label": "d", "url": "https://d.test", "authorization": "${MISSING}"},
		{"type": "tool_search"},
		{"type": "mcp_remote_client", "name": "e", "url": "https://e.test", "authorization_token": "${TOKEN}", "allowed_tools": []},
		{"type": "mcp_remote_client", "name": "f", "url": "https://f.test", "transport": "sse", "require_approval": "always",
		 "timeout": 1.5, "sse_read_timeout": 300, "headers": {"A": "b"}}]}`)
	wantWarnings(t, c.Warnings)
	equal(t, c.HostedSearch, true)
	wantEntries(t, c.Entries, `{
		"e": {"type": "http", "url": "https://e.test", "bearerToken": "${TOKEN}", "allowedTools": [], "approval": "approve", "required": true},
		"f": {"type": "sse", "url": "https://f.test", "headers": {"A": "b"}, "approval": "ask", "required": true, "connectTimeout": "1.5s", "idleTimeout": "5m0s"}}`)

	hosted, warnings := c.HostedServers()
	wantWarnings(t, warnings, `server "d": the variable MISSING is not set`)
	token := secret.New(`t"1`)
	equal(t, hosted, []llm.Hosted{
		{Label: "a", URL: "https://a.test", Token: token, AllowedTools: []string{}, RequireApproval: "never"},
		{
			Label: "b", URL: "https://b.test", SSE: true, Headers: map[string]secret.Value{"K": token}, DeferLoading: true,
			DefaultConfig: []byte(`{"enabled":false}`), Configs: []byte(`{"z":{"n":9007199254740993,"s":"t\"1"},"a":{}}`),
			CacheControl: []byte(`{"type":"ephemeral"}`),
		},
		{
			Label: "c", ConnectorID: "connector_gmail", Description: "Mail", Token: secret.New("t"),
			AllowedFilter: &llm.ToolFilter{Names: []string{}, ReadOnly: new(false)},
			AskFor:        &llm.ToolFilter{ReadOnly: new(false)}, SkipApprovalFor: &llm.ToolFilter{Names: []string{"x"}},
		},
	})

	data, err := json.Marshal(c.Hosted)
	must(t, err)
	var back []mcpconfig.HostedEntry
	must(t, json.Unmarshal(data, &back))
	equal(t, back, c.Hosted)
}

func TestModels(t *testing.T) {
	t.Setenv("WORK_KEY", "k")
	unset(t, "MISSING")
	c := parse(t, `{"model": "${MISSING:-work}", "models": {
		"work": {"provider": "compatible", "id": "qwen3:8b", "baseUrl": "https://llm.test/v1", "apiKey": "${WORK_KEY}",
			"headers": {"A": "b"}, "extraBody": {"user": "${WORK_KEY}", "top_k": null}, "window": 32768, "maxOutput": 2048,
			"vision": false, "price": {"input": 1, "output": 5, "cacheRead": 0.1, "cacheWrite": 1.25}},
		"claude-x": {"window": 9}, "llama": {"provider": "compatible", "window": 7},
		"fast": {"id": "gpt-x"}, "broken": {"apiKey": "${MISSING}"}}}`)

	id, cfg, err := c.ResolveModel("")
	must(t, err)
	equal(t, []any{id, cfg.BaseURL, cfg.APIKey, cfg.Headers["A"], string(cfg.ExtraBody), cfg.Window, cfg.MaxOutput, cfg.NoVision, *cfg.Price},
		[]any{
			"compatible:qwen3:8b", "https://llm.test/v1", secret.New("k"), secret.New("b"), `{"user":"k","top_k":null}`,
			32768, 2048, true, llm.Price{Input: 1, Output: 5, CacheRead: 0.1, CacheWrite: 1.25},
		})
	for name, want := range map[string]string{
		"claude-x": "claude-x 9", "anthropic:claude-x": "anthropic:claude-x 9",
		"llama": "compatible:llama 7", "compatible:llama": "compatible:llama 7", "fireworks:llama": "fireworks:llama 0",
		"fast": "gpt-x 0", "Fast": "gpt-x 0", "openai:fast": "openai:fast 0", "other": "other 0",
	} {
		id, cfg, err := c.ResolveModel(name)
		must(t, err)
		equal(t, fmt.Sprint(id, " ", cfg.Window), want)
	}
	_, _, err = c.ResolveModel("broken")
	wantError(t, err, `model "broken"`, "MISSING")
}

func TestLimits(t *testing.T) {
	sandbox(t)
	const limit = 16 << 20
	entry := one(`"command": "c"`)
	c, err := mcpconfig.Load(write(t, "big.json", entry+strings.Repeat(" ", limit-len(entry))))
	must(t, err)
	equal(t, len(c.Entries), 1)
	for _, name := range []string{"big.json", "big.toml"} {
		_, err = mcpconfig.Load(write(t, name, strings.Repeat(" ", limit+1)))
		wantError(t, err, name, "16 MiB")
	}
	_, err = mcpconfig.Loader{MaxBytes: 10}.Load(write(t, "small.json", entry))
	wantError(t, err, "limit of 10 bytes")

	tables := strings.Repeat("[[a]]\n", 19998) + "b = {c = 1}\n"
	_, err = mcpconfig.Load(write(t, "keys.toml", tables))
	must(t, err)
	_, err = mcpconfig.Load(write(t, "keys.toml", tables+"d = 1"))
	wantError(t, err, "limit of 20000 TOML keys")
	for _, text := range []string{"a = [" + strings.Repeat("1,", 500_000) + "]", strings.Repeat("a.", 500_001) + "a = 1"} {
		_, err = mcpconfig.Load(write(t, "marks.toml", text))
		wantError(t, err, "limit of 500000 commas")
	}

	// Each of these rules has 1 KiB, and so does each of its 16 alternatives.
	rule := `"t(p:{a,b}{c,d,e,f,g,h,i,j}` + strings.Repeat("x", 997) + `)",`
	_, err = mcpconfig.Load(write(t, "rules.json", `{"permissions": {"deny": [`+strings.Repeat(rule, 64)+`]}}`))
	must(t, err)
	_, err = mcpconfig.Load(write(t, "rules.json", `{"permissions": {"deny": [`+strings.Repeat(rule, 64)+`], "ask": ["t"]}}`))
	wantError(t, err, "limit of 1 MiB of rules")

	lists := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
	for _, nested := range []struct {
		name string
		of   func(depth int) string
	}{
		{"a.json", func(n int) string { return `/* " [[ */ {"x": ` + lists(n-1) + `}` }},
		{"a.toml", func(n int) string { return "x = " + lists(n-1) }},
		{"b.toml", func(n int) string { return "[" + strings.Repeat("a.", n-2) + "a]" }},
		{"c.toml", func(n int) string { return "x = {" + strings.Repeat("a.", n-2) + "a = 1}" }},
	} {
		_, err = mcpconfig.Load(write(t, nested.name, nested.of(200)))
		must(t, err)
		_, err = mcpconfig.Load(write(t, nested.name, nested.of(201)))
		wantError(t, err, nested.name, "limit of 200 levels")
		_, err = mcpconfig.Loader{MaxDepth: 201}.Load(nested.name)
		must(t, err)
	}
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
