package dialect

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/belay-go/belay/internal/textfile"
	"github.com/belay-go/belay/internal/vars"
)

// An entry is a server on its way into belay's keys. The applications' keys
// hardly collide, so all are known in every file, and a restriction that was
// pasted from another application's manual still holds.
type entry struct {
	Server
	src *source

	kind, command, cwd, url, bearer string
	args                            []string
	env, headers                    map[string]string

	policy
}

func (s *source) rewrite(v textfile.Value) Server {
	e := &entry{Server: Server{Object: v.Object()}, src: s}
	if s.App == Belay && !s.Import {
		return e.Server
	}
	e.readAddress()
	e.readOAuth()
	e.readTimeouts()
	e.readPolicy()
	e.rewriteVariables()
	e.readCodexVariables()
	if s.Import || s.App == ClaudeDesktop {
		e.unbridge()
	}
	s.rules.apply(e)
	s.switches.apply(e)
	e.writePolicy()
	e.anchor()

	for key, text := range map[string]string{"type": e.kind, "command": e.command, "cwd": e.cwd, "url": e.url, "bearerToken": e.bearer} {
		e.set(key, text)
	}
	e.set("args", e.args)
	e.set("env", e.env)
	e.set("headers", e.headers)
	e.Known = nil // or the other applications' keys would be suggested
	return e.Server
}

// set gives the entry one of belay's keys.
func (e *entry) set(key string, content any) {
	e.Rest = slices.DeleteFunc(e.Rest, func(v textfile.Value) bool { return v.Key == key })
	e.Rest = append(e.Rest, e.With(key, content))
}

func (e *entry) notef(format string, args ...any) {
	if len(e.Notes) < 20 {
		e.Notes = append(e.Notes, e.Errorf(format, args...))
	}
}

func (e *entry) skipf(format string, args ...any) { e.Skip = cmp.Or(e.Skip, e.Errorf(format, args...)) }

func (e *entry) readAddress() {
	app := e.src.App
	if e.Get("transport").IsObject() { // Cline may nest the keys
		e.Rest = append(e.Rest, e.Child(e.Take("transport")).Rest...)
	}
	e.kind = e.String("type", "transportType")
	e.args, e.env, e.cwd = e.Strings("args"), e.StringMap("env", "environment"), e.String("cwd")
	e.headers, e.bearer = e.StringMap("headers", "http_headers"), e.String("bearerToken")

	switch command := e.Get("command"); {
	case command.IsList(): // opencode
		if words := e.Strings("command"); len(words) > 0 {
			e.command, e.args = words[0], append(words[1:], e.args...)
		}
	case command.IsObject(): // older Zed
		nested := e.Child(e.Take("command"))
		e.command, e.args, e.env = nested.String("path"), nested.Strings("args"), nested.StringMap("env")
	default:
		e.command = e.String("command")
	}
	e.url = cmp.Or(e.String("serverUrl"), e.String("url"))
	if url := e.String("httpUrl"); url != "" {
		e.url, e.kind = url, "http"
	}

	switch {
	case e.kind == "local":
		e.kind = "stdio"
	case e.kind == "remote", e.kind == "http" && app == VSCode:
		e.kind = "" // they fall back to SSE, as an untyped URL does here
	case e.kind == "" && e.url != "" && app == Cline:
		e.kind = "sse"
	case e.kind == "" && e.url != "" && app == Codex:
		e.kind = "http"
	case e.kind == "ws":
		e.skipf("belay does not speak WebSocket")
	}
	if scheme, _, _ := strings.Cut(e.url, "://"); scheme == "unix" || scheme == "pipe" {
		e.skipf("belay does not connect to %s:// addresses", scheme)
	}
	if app == Zed {
		e.Take("source")
		if e.Take("settings").Exists() && e.command == "" && e.url == "" {
			e.skipf("a Zed extension supplies it, so the file does not say how to start it")
		}
	}
	if e.Take("envFile").Exists() {
		e.notef(`belay does not read "envFile"; list its variables under "env"`)
	}
	if e.Take("headersHelper").Exists() {
		e.notef(`belay does not run "headersHelper"; put those headers under "headers"`)
	}
}

func (e *entry) readOAuth() {
	v := e.Take("oauth", "auth")
	if v.Exists() && !v.IsObject() {
		e.set("oauth", v.JSON())
		return
	}
	o, oauth := e.Child(v), map[string]any{}
	for _, keys := range [][]string{{"clientId", "client_id", "CLIENT_ID"}, {"clientSecret", "client_secret", "CLIENT_SECRET"}} {
		if text := o.String(keys...); text != "" {
			oauth[keys[0]] = e.variables(text)
		}
	}
	for _, scopes := range []textfile.Value{e.Take("scopes"), o.Take("scopes", "scope")} {
		if scopes.Exists() {
			oauth["scopes"] = scopes.JSON()
		}
	}
	enabled := o.Bool("enabled", true)
	for _, rest := range o.Rest {
		oauth[rest.Key] = rest.JSON()
	}
	if !enabled {
		e.set("oauth", false)
	} else if len(oauth) > 0 {
		e.set("oauth", oauth)
	}
}

func (e *entry) readTimeouts() {
	set := func(key string, n float64, unit time.Duration) {
		if n > 0 && !e.Get(key).Exists() {
			e.set(key, time.Duration(n*float64(unit)).String())
		}
	}
	const limit = 1 << 32
	set("connectTimeout", e.Number("startup_timeout_ms", limit), time.Millisecond)
	set("connectTimeout", e.Number("startup_timeout_sec", limit), time.Second)
	set("callTimeout", e.Number("tool_timeout_sec", limit), time.Second)

	switch n := e.Number("timeout", limit); e.src.App {
	case Cline, Zed:
		set("callTimeout", cmp.Or(n, e.src.rules.timeout), time.Second)
	case ClaudeUser, ClaudeProject, Gemini:
		set("callTimeout", n, time.Millisecond)
	case OpenCode: // it bounds the listing of tools
		set("connectTimeout", n, time.Millisecond)
	default:
		// Milliseconds are the stricter reading, but nobody allows a call under a second.
		unit := time.Millisecond
		if n < 1000 {
			unit = time.Second
		}
		if set("callTimeout", n, unit); n > 0 {
			e.notef(`"timeout" has no known unit here and is read as %v; "callTimeout" takes one`, time.Duration(n*float64(unit)))
		}
	}
}

// readCodexVariables reads the keys whose values name a variable.
func (e *entry) readCodexVariables() {
	ref := func(name, suffix string) string {
		if !vars.IsName(name) { // not quoted, since people paste the token itself here
			e.Fail(e.Errorf("a key that takes the name of a variable holds something else"))
		}
		return "${" + name + suffix + "}"
	}
	if name := e.String("bearer_token_env_var"); name != "" {
		e.bearer = ref(name, "")
	}
	if e.Take("bearer_token").Exists() {
		e.Fail(e.Errorf(`Codex refuses "bearer_token" too; name a variable in "bearer_token_env_var"`))
	}
	for header, name := range e.StringMap("env_http_headers") {
		put(&e.headers, header, ref(name, ""))
	}
	for item := range e.Take("env_vars").Items {
		name, _ := item.Text()
		if item.IsObject() {
			name, _ = item.Get("name").Text()
		}
		if _, given := e.env[name]; !given {
			put(&e.env, name, ref(name, ":-")) // Codex starts the server without it too
		}
	}
}

// anchor makes relative paths start from the project that the entry belongs to.
func (e *entry) anchor() {
	project := cmp.Or(e.src.rules.projectOf[e.Key], e.src.project)
	rooted := filepath.IsAbs(e.cwd) || strings.HasPrefix(e.cwd, "~") || strings.HasPrefix(e.cwd, "${")
	if project != "" && e.command != "" && !rooted {
		e.cwd = filepath.Join(vars.Escape(project), e.cwd)
	}
}
