package cli

import (
	"slices"
	"testing"
)

func TestP51LiteralCredentialsAreFound(t *testing.T) {
	t.Setenv("SOME_API_KEY", "expanded-by-the-shell")
	for typed, want := range map[string]string{
		"https://example.com/mcp?key=canary":                      "canary",
		"https://example.com/mcp?a=${A}&b=can%20ary":              "can ary",
		"https://example.com/mcp?canary":                          "canary",
		"https://example.com/mcp?key=${KEY:-canary}":              "canary",
		"https://example.com/s/Zm9vYmFy7aB3cD9eF1gH2iJk/mcp":      "Zm9vYmFy7aB3cD9eF1gH2iJk",
		"srv --token canary":                                      "canary",
		"srv --api-key=canary":                                    "canary",
		"srv --pat canary":                                        "canary",
		"env GITHUB_TOKEN=canary srv":                             "canary",
		"docker run --env=DB_PASSWORD=canary image":               "canary",
		`bridge --header "Authorization: Bearer canary"`:          "canary",
		`bridge --header Authorization:Bearer canary`:             "canary",
		`bridge -H 'X-Api-Key: canary'`:                           "canary",
		`srv --config {"apiKey":"canary"}`:                        "canary",
		"srv postgres://me:canary@db/app":                         "canary",
		"srv ghp_16C7e42F292c6912E7710c838347Ae178B4a":            "ghp_16C7e42F292c6912E7710c838347Ae178B4a",
		"srv expanded-by-the-shell":                               "expanded-by-the-shell",
		"npx -y @modelcontextprotocol/server-filesystem@2026.8 .": "",
		"https://example.com/keys/mcp":                            "",
		"https://example.com/mcp?key=${KEY}":                      "",
		"srv --token ${TOKEN} --port 8080":                        "",
		`bridge --header "Authorization: Bearer ${TOKEN}"`:        "",
		"srv postgres://me:${PASSWORD}@db/app":                    "",
		"uvx keyboard-server --no-auth --verbose":                 "",
	} {
		got := credentialsIn(typed)
		if want == "" && len(got) > 0 || want != "" && !slices.Contains(got, want) {
			t.Errorf("credentialsIn(%q) = %q, want %q", typed, got, want)
		}
	}
}
