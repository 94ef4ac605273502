package dialect

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

func xdgConfig() string {
	return cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(homeDir(), ".config"))
}

// A Found is a file in one of the usual places.
type Found struct {
	Path    string
	App     App
	Project bool // it came with the current folder, and need not be the user's work
}

// Find returns the files that exist in the applications' usual places: the
// current folder's first, since they win there too. It leaves out .mcp.json,
// which belay reads where it is.
func Find() []Found {
	dir, _ := os.Getwd()
	cfg, _ := os.UserConfigDir()
	home, xdg := homeDir(), xdgConfig()
	const cline = "/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json"

	var found []Found
	var seen []os.FileInfo
	look := func(app App, base string, patterns ...string) {
		if base == "" {
			return
		}
		for _, pattern := range patterns {
			for _, path := range glob(base, pattern) {
				info, err := os.Stat(path)
				if err != nil || !info.Mode().IsRegular() || slices.ContainsFunc(seen, func(old os.FileInfo) bool { return os.SameFile(old, info) }) {
					continue
				}
				seen, found = append(seen, info), append(found, Found{path, app, base == dir && !sameDir(dir, home)})
			}
		}
	}
	look(Cursor, dir, ".cursor/mcp.json")
	look(VSCode, dir, ".vscode/mcp.json")
	look(Windsurf, dir, ".devin/mcp_config.local.json", ".devin/mcp_config.json")
	look(Gemini, dir, ".gemini/settings.json")
	look(Codex, dir, ".codex/config.toml")
	look(Zed, dir, ".zed/settings.json")
	look(OpenCode, dir, "opencode.json", "opencode.jsonc")

	look(ClaudeUser, home, ".claude.json")
	look(ClaudeDesktop, cfg, "Claude/claude_desktop_config.json")
	look(Cursor, home, ".cursor/mcp.json")
	look(VSCode, cfg, "Code*/User/mcp.json", "Code*/User/profiles/*/mcp.json")
	look(VSCode, os.Getenv("COPILOT_HOME"), "mcp-config.json")
	look(VSCode, home, ".copilot/mcp-config.json")
	look(Windsurf, xdg, "devin/mcp_config.json")
	look(Windsurf, cfg, "devin/mcp_config.json")
	look(Windsurf, home, ".codeium/windsurf/mcp_config.json")
	look(Cline, home, ".cline/data/settings/cline_mcp_settings.json", ".cline/mcp.json")
	look(Cline, cfg, "Code*"+cline, "Cursor"+cline)
	look(Gemini, home, ".gemini/settings.json")
	look(Gemini, "/etc/gemini-cli", "settings.json")
	look(Codex, os.Getenv("CODEX_HOME"), "config.toml")
	look(Codex, home, ".codex/config.toml")
	look(Zed, xdg, "zed/settings.json")
	look(Zed, cfg, "Zed/settings.json")
	if path := os.Getenv("OPENCODE_CONFIG"); path != "" {
		look(OpenCode, filepath.Dir(path), filepath.Base(path))
	}
	look(OpenCode, xdg, "opencode/opencode.json", "opencode/opencode.jsonc")
	return found
}

// glob takes base as it is, whatever characters its name has.
func glob(base, pattern string) []string {
	paths, _ := fs.Glob(os.DirFS(base), pattern) // a pattern that is not valid finds nothing
	for i, path := range paths {
		paths[i] = filepath.Join(base, path)
	}
	return paths
}
