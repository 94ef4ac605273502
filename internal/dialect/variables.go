package dialect

import (
	"cmp"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/belay-go/belay/internal/toolname"
	"github.com/belay-go/belay/internal/vars"
)

func (e *entry) rewriteVariables() {
	for _, text := range []*string{&e.command, &e.url, &e.bearer} {
		*text = e.variables(*text)
	}
	for i, arg := range e.args {
		e.args[i] = e.variables(arg)
	}
	for _, m := range []map[string]string{e.headers, e.env} {
		for _, key := range slices.Sorted(maps.Keys(m)) {
			m[key] = e.variables(m[key])
		}
	}
	e.cwd = e.variables(e.cwd)
}

// variables rewrites the application's references as belay's, and escapes what
// only looks like one.
func (e *entry) variables(s string) string {
	var out strings.Builder
	literal := 0 // where the text starts that is not yet written
	for i := 0; i < len(s); i++ {
		if !strings.ContainsRune("${%", rune(s[i])) {
			continue
		}
		text, length := e.reference(s[i:], i == 0)
		if length > 0 {
			out.WriteString(vars.Escape(s[literal:i]) + text)
			literal = i + length
			i = literal - 1
		}
	}
	return out.String() + vars.Escape(s[literal:])
}

// reference rewrites the reference that s starts with, and returns how long it
// was. That is zero if there is none.
func (e *entry) reference(s string, first bool) (string, int) {
	app := e.src.App
	mayBeOurs := e.src.Strict() || !e.src.named
	if n := vars.NameLength(s[1:]); app == Gemini && n > 0 {
		if s[0] == '$' {
			return "${" + s[1:1+n] + "}", n + 1
		}
		if runtime.GOOS == "windows" && s[0] == '%' && strings.HasPrefix(s[1+n:], "%") && n > 2 {
			return "${" + s[1:1+n] + "}", n + 2
		}
	}
	if mayBeOurs && strings.HasPrefix(s, "$${") {
		return "$${", 3
	}
	opening := "${"
	if app == OpenCode {
		opening = "{"
	}
	if !strings.HasPrefix(s, opening) {
		return "", 0
	}
	// The search stops at the next brace, or many that never close would each cost a pass.
	end := len(opening) + strings.IndexAny(s[len(opening):], "{}")
	if end < len(opening) || s[end] != '}' {
		if e.src.Strict() {
			return opening, len(opening) // for mcpconfig to refuse
		}
		return "", 0
	}
	if text, ok := e.braced(s[len(opening):end], first); ok {
		return text, end + 1
	}
	return "", 0
}

func (e *entry) braced(inner string, first bool) (string, bool) {
	app := e.src.App
	if app == ClaudeDesktop || app == Codex || app == Zed {
		return "", false
	}
	kind, name, _ := strings.Cut(inner, ":")
	editor := app == Cursor || app == VSCode || app == Unsettled
	switch {
	case kind == "env" && vars.IsName(name):
		return "${" + name + "}", true
	case kind == "file" && name != "" && name[0] != '-':
		variable := variableName(filepath.Base(name))
		e.notef("belay reads no values from files; set the variable %s to the content of %s", variable, name)
		return "${" + variable + "}", true
	case app == OpenCode:
		return "", false
	case kind == "input" && app == VSCode:
		return e.input(name), true
	case editor && (inner == "workspaceFolder" || inner == "workspaceRoot"):
		// Outside a project it means whichever folder is open.
		if e.src.project == "" && e.src.Import && first && e.cwd == "" {
			return ".", true
		}
		return vars.Escape(cmp.Or(e.src.project, e.src.workDir)), true
	case editor && inner == "workspaceFolderBasename":
		return vars.Escape(filepath.Base(cmp.Or(e.src.project, e.src.workDir))), true
	case editor && inner == "userHome":
		return vars.Escape(homeDir()), true
	case editor && (inner == "pathSeparator" || inner == "/"):
		return string(filepath.Separator), true
	case app == VSCode && (kind == "config" || kind == "command" || kind == "workspaceFolder"):
		e.skipf("only VS Code knows the value of ${%s}", inner)
	}
	// Where the application leaves ${NAME} alone, it is meant for the program that it starts.
	return "${" + inner + "}", e.src.Strict() || !e.src.named || app == ClaudeUser || app == Gemini
}

// input returns the user's answer, else the default, else a variable. A password
// is never asked for, which keeps it out of the config.
func (e *entry) input(id string) string {
	if text, done := e.src.answers[id]; done {
		return text
	}
	declared := e.src.inputs[id]
	get := func(key string) string { text, _ := declared.Get(key).Text(); return text }
	answer := ""
	if e.src.Input != nil && get("password") != "true" {
		question := cmp.Or(get("description"), id)
		var options []string
		for option := range declared.Get("options").Items {
			text, ok := option.Text()
			if !ok {
				text, _ = option.Get("value").Text()
			}
			options = append(options, text)
		}
		if options != nil {
			question += " (" + strings.Join(options, ", ") + ")"
		}
		if get("default") != "" {
			question += " [" + get("default") + "]"
		}
		answer = e.src.Input(e.Key, question)
	}
	text := vars.Escape(cmp.Or(answer, get("default")))
	if text == "" && !declared.Get("default").Exists() {
		text = "${" + variableName(id) + "}"
		e.notef("the input %q has no default; set the variable %s", id, variableName(id))
	}
	put(&e.src.answers, id, text)
	return text
}

func variableName(s string) string {
	name := strings.ToUpper(strings.Trim(toolname.Normalize(s), "_"))
	if !vars.IsName(name) {
		name = "INPUT_" + name
	}
	return name
}
