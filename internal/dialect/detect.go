package dialect

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/belay-go/belay/internal/textfile"
)

// An App is the application whose dialect a file is in.
type App string

// The dialects. Claude Code has two files, of different shapes.
const (
	Belay         App = "belay"
	Unsettled     App = "an unknown application"
	ClaudeProject App = "Claude Code (project)"
	ClaudeUser    App = "Claude Code"
	ClaudeDesktop App = "Claude Desktop"
	Cursor        App = "Cursor"
	VSCode        App = "VS Code"
	Windsurf      App = "Windsurf"
	Cline         App = "Cline"
	Gemini        App = "Gemini CLI"
	Codex         App = "Codex"
	Zed           App = "Zed"
	OpenCode      App = "opencode"
)

// sharesFile reports whether the application keeps its other settings in the same file.
func (a App) sharesFile() bool {
	return slices.Contains([]App{ClaudeUser, ClaudeDesktop, Gemini, Codex, Zed, OpenCode}, a)
}

func (s *source) detect() {
	abs, _ := filepath.Abs(s.path)
	byPath := appOfPath(abs)
	byRoot := appOfRoot(s.root)
	switch {
	case s.Native:
		s.App = Belay
	case s.Project:
		s.App, s.named = ClaudeProject, true
	case byRoot != "":
		s.App, s.named = byRoot, true
	case byPath == "", s.root.Get("mcpServers").Exists() && slices.Contains([]App{VSCode, Codex, Zed, OpenCode}, byPath):
		s.App = appOfKeys(s.root)
	default:
		s.App, s.named = byPath, true
	}
	if s.App != Belay && !s.Project {
		s.project = projectOf(abs)
	}
}

func appOfPath(path string) App {
	base, dir := strings.ToLower(filepath.Base(path)), strings.ToLower(filepath.Base(filepath.Dir(path)))
	words := strings.FieldsFunc(base, func(r rune) bool { return !unicode.IsLetter(r) })
	has := func(all ...string) bool {
		return !slices.ContainsFunc(all, func(w string) bool { return !slices.Contains(words, w) })
	}
	// "claude" or "gemini" alone may well name one of our files after its model.
	switch {
	case base == ".claude.json", has("claude", "code", "user"):
		return ClaudeUser
	case base == ".mcp.json", has("claude", "code"):
		return ClaudeProject
	case has("claude", "desktop"):
		return ClaudeDesktop
	case has("cursor"), dir == ".cursor":
		return Cursor
	case has("vscode"), dir == ".vscode":
		return VSCode
	case has("windsurf"), has("devin"), dir == ".devin", base == "mcp_config.json" && (dir == "windsurf" || dir == "devin"):
		return Windsurf
	case has("cline"), dir == ".cline":
		return Cline
	case has("gemini", "settings"), dir == ".gemini", dir == "gemini-cli" && has("settings"):
		return Gemini
	case strings.HasSuffix(base, ".toml"):
		return Codex
	case has("zed"), dir == ".zed", dir == "zed" && has("settings"):
		return Zed
	case has("opencode"):
		return OpenCode
	}
	return ""
}

// appOfRoot knows the applications that have a root key of their own.
func appOfRoot(root textfile.Value) App {
	mcp := root.Get("mcp")
	switch {
	case root.Get("mcpServers").Exists():
		return ""
	case root.Get("servers").IsObject(), mcp.Get("servers").IsObject():
		return VSCode
	case root.Get("mcp_servers").Exists():
		return Codex
	case root.Get("context_servers").Exists():
		return Zed
	case mcp.IsObject() && !mcp.Get("allowed").IsList() && !mcp.Get("excluded").IsList():
		return OpenCode
	}
	return ""
}

// appOfKeys tells apart the applications that use "mcpServers".
func appOfKeys(root textfile.Value) App {
	if root.Get("projects").IsObject() {
		return ClaudeUser
	}
	seen := map[App]bool{
		Belay:  root.Get("models").Exists() || root.Get("tools").IsList() || root.Get("model").Exists() && !root.Get("model").IsObject(),
		Gemini: root.Get("mcp").IsObject(),
	}
	for entry := range root.Get("mcpServers").Items {
		for member := range entry.Items {
			seen[appOfKey(member)] = true
		}
		raw := strings.ReplaceAll(string(entry.JSON()), "$${", "")
		seen[Cursor] = seen[Cursor] || strings.Contains(raw, "${workspaceFolder") || strings.Contains(raw, "${userHome}")
		seen[Unsettled] = seen[Unsettled] || strings.Contains(raw, "${env:") && !strings.Contains(raw, "${env:-")
	}
	others := slices.DeleteFunc([]App{ClaudeProject, Cursor, Windsurf, Cline, Gemini}, func(a App) bool { return !seen[a] })
	switch {
	case len(others) == 0 && !seen[Unsettled]:
		return Belay
	case len(others) == 1 && !seen[Belay]:
		return others[0]
	}
	return Unsettled
}

func appOfKey(member textfile.Value) App {
	text, _ := member.Text()
	switch key := member.Key; {
	case key == "transport" && member.IsObject():
		return Cline
	case key == "type" && text == "ws":
		return ClaudeProject
	}
	switch member.Key {
	case "approval", "toolApproval", "allowedTools", "blockedTools", "bearerToken", "required", "lazy", "pin",
		"connectTimeout", "callTimeout", "idleTimeout", "inheritEnv", "roots":
		return Belay
	case "headersHelper":
		return ClaudeProject
	case "envFile", "auth":
		return Cursor
	case "serverUrl", "disabledTools":
		return Windsurf
	case "autoApprove", "alwaysAllow", "transportType":
		return Cline
	case "httpUrl", "includeTools", "excludeTools", "trust":
		return Gemini
	case "timeout", "enabled":
		return Unsettled
	}
	return ""
}

// projectOf returns the folder that a project's file belongs to, which is not
// the dot-folder that holds it. A file of the user's own has none.
func projectOf(path string) string {
	dir, base := filepath.Dir(path), strings.ToLower(filepath.Base(path))
	switch {
	case slices.Contains([]string{".cursor", ".vscode", ".devin", ".gemini", ".codex", ".zed"}, filepath.Base(dir)):
		if dir = filepath.Dir(dir); !sameDir(dir, homeDir()) && !sameDir(filepath.Dir(path), os.Getenv("CODEX_HOME")) {
			return dir
		}
	case base == ".mcp.json":
		return dir
	case base == "opencode.json" || base == "opencode.jsonc":
		if !sameDir(dir, filepath.Join(xdgConfig(), "opencode")) {
			return dir
		}
	}
	return ""
}
