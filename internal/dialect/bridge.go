package dialect

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay-go/belay/internal/vars"
)

// unbridge turns an mcp-remote bridge into a direct connection, if it knows
// what every argument and variable is for.
func (e *entry) unbridge() {
	args, ok := bridgeArgs(append([]string{e.command}, e.args...))
	if !ok {
		return
	}
	var url, kind string
	var headers map[string]string
	var blocked []string
	unused := maps.Clone(e.env)
	for len(args) > 0 {
		arg, value := args[0], ""
		if args = args[1:]; slices.Contains([]string{"--header", "--transport", "--ignore-tool"}, arg) && len(args) > 0 {
			value, args = args[0], args[1:]
		}
		name, text, isHeader := strings.Cut(value, ":")
		switch {
		case arg == "--allow-http", arg == "--debug", arg == "--silent", value == "http-first", value == "sse-first":
		case arg == "--transport" && (value == "http-only" || value == "sse-only"):
			kind = strings.TrimSuffix(value, "-only")
		case arg == "--header" && isHeader:
			put(&headers, strings.TrimSpace(name), e.bridgeVariables(strings.TrimSpace(text), unused))
		case arg == "--ignore-tool" && !strings.Contains(value, "*"):
			blocked = append(blocked, value)
		case url == "" && (strings.HasPrefix(arg, "http://") || strings.HasPrefix(arg, "https://")):
			url = arg
		default:
			ok = false
		}
	}
	if !ok || url == "" || len(unused) > 0 {
		e.notef("it keeps its mcp-remote bridge, which has settings that a direct connection would lose")
		e.keepBridgeVariables()
		return
	}
	e.notef("it connects directly, without its mcp-remote bridge")
	e.kind, e.url, e.headers, e.blocked = kind, url, headers, append(e.blocked, blocked...)
	e.command, e.args, e.env, e.cwd = "", nil, nil, ""
}

// bridgeArgs returns what follows mcp-remote on a command line that starts it.
func bridgeArgs(words []string) ([]string, bool) {
	launchers := []string{"npx", "bunx", "pnpx", "pnpm", "dlx", "cmd", "c", "-y", "--yes"}
	for i, word := range words {
		name := strings.ToLower(filepath.Base(word))
		name = strings.TrimSuffix(strings.TrimSuffix(name, ".cmd"), ".exe")
		if name, _, _ = strings.Cut(name, "@"); name == "mcp-remote" && !strings.HasPrefix(word, "@") {
			return words[i+1:], true
		}
		if !slices.Contains(launchers, name) {
			break
		}
	}
	return nil, false
}

// bridgeVariables does what the bridge does to a header: it fills in ${NAME}
// from the entry's own env, or else from the environment.
func (e *entry) bridgeVariables(header string, unused map[string]string) string {
	text, err := vars.Expand(strings.ReplaceAll(header, "$${", "${"), func(ref vars.Ref) (string, error) {
		delete(unused, ref.Name)
		if ref.HasDefault {
			return cmp.Or(e.env[ref.Name], "${"+ref.Name+":-"+ref.Default+"}"), nil
		}
		return cmp.Or(e.env[ref.Name], "${"+ref.Name+"}"), nil
	})
	if err != nil {
		return header
	}
	return text
}

// keepBridgeVariables leaves to the bridge the references that its env fills.
func (e *entry) keepBridgeVariables() {
	for i, arg := range e.args {
		_, rest, _ := strings.Cut(arg, "${")
		if _, own := e.env[rest[:vars.NameLength(rest)]]; own && !strings.Contains(arg, "$${") {
			e.args[i] = vars.Escape(arg)
		}
	}
}
