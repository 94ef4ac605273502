package mcpconfig

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/belay-go/belay/internal/httpx"
	"github.com/belay-go/belay/internal/vars"
	"github.com/belay-go/belay/mcphub"
	"github.com/belay-go/belay/secret"
	"github.com/belay-go/belay/tool"
)

var errNoAddress = errors.New(`it needs a "command" or a "url"`)

// Server expands the entry's variables from the environment. If one is not set,
// or the entry is not valid, the server is Unusable and holds no address.
func (e Entry) Server() mcphub.Server {
	var x expander
	if _, err := e.check(); err != nil {
		x.fail(err)
	}
	s := mcphub.Server{
		Name: e.Name, Transport: x.transport(e.Type),

		Command: x.home(x.text("command", e.Command)), Dir: x.home(x.text("cwd", e.Cwd)),
		Args: each(e.Args, func(arg string) string { return x.home(x.optional("args", arg)) }),
		Env:  secrets(e.Env, x.env), InheritEnv: e.InheritEnv,

		URL: x.url("url", e.URL), Headers: x.headers(e.Headers),
		BearerToken: x.secret("bearerToken", e.BearerToken),
		OAuth: mcphub.OAuth{
			Disabled: e.OAuth.Disabled, ClientCredentials: e.OAuth.ClientCredentials,
			Issuer: x.text("issuer", e.OAuth.Issuer), RedirectURL: x.redirect(e.OAuth),
			ClientID: x.text("clientId", e.OAuth.ClientID), Scopes: x.list("scopes", e.OAuth.Scopes),
			ClientSecret: x.secret("clientSecret", e.OAuth.ClientSecret),
			PrivateKey:   x.secret("privateKey", e.OAuth.PrivateKey),
		},

		Approval:     x.mode("approval", e.Approval),
		AllowedTools: x.list("allowedTools", e.AllowedTools), BlockedTools: x.list("blockedTools", e.BlockedTools),
		Roots:          each(x.list("roots", e.Roots), x.home),
		NoInstructions: e.Instructions != nil && !*e.Instructions,

		ConnectTimeout: x.duration("connectTimeout", e.ConnectTimeout),
		CallTimeout:    x.duration("callTimeout", e.CallTimeout),
		IdleTimeout:    x.duration("idleTimeout", e.IdleTimeout),

		Disabled: e.Disabled, Required: e.Required, Lazy: e.Lazy, Pin: e.Pin,
	}
	for _, name := range slices.Sorted(maps.Keys(e.ToolApproval)) {
		if s.ToolApproval == nil {
			s.ToolApproval = map[string]tool.Mode{}
		}
		m := x.mode("toolApproval", e.ToolApproval[name])
		if m == "" && e.ToolApproval[name] != "" {
			m = tool.Ask // an empty variable must not hand the tool to the server's mode
		}
		s.ToolApproval[name] = m
	}
	if s.Command == "" && s.URL == "" {
		x.fail(errNoAddress)
	}
	if x.err != nil {
		return mcphub.Server{Name: e.Name, Disabled: e.Disabled, Required: e.Required, Unusable: x.err}
	}
	s.Secrets = x.credentials
	return s
}

// An expander fills in variables and keeps the first fault. Its errors name
// keys and variables, never values.
type expander struct {
	err         error
	credentials []secret.Value // the values of variables that are named like one
}

func (x *expander) fail(err error) {
	if x.err == nil {
		x.err = err
	}
}

func (x *expander) expand(key, s string, emptyOK bool) string {
	text, err := vars.Expand(s, func(ref vars.Ref) (string, error) {
		value, set := os.LookupEnv(ref.Name)
		switch {
		case value == "" && ref.HasDefault:
			return ref.Default, nil
		case !set:
			return "", fmt.Errorf("the variable %s is not set", ref.Name)
		case strings.TrimSpace(value) == "" && !emptyOK:
			return "", fmt.Errorf("the variable %s is empty", ref.Name)
		case vars.IsCredential(ref.Name):
			x.credentials = append(x.credentials, secret.New(value))
		}
		return value, nil
	})
	if err != nil {
		x.fail(fmt.Errorf("%w (in %q)", err, key))
	}
	return text
}

// text refuses an empty variable: CI systems set a missing secret to nothing.
func (x *expander) text(key, s string) string     { return x.expand(key, s, false) }
func (x *expander) optional(key, s string) string { return x.expand(key, s, true) }

// secret drops the line break that often trails a pasted credential.
func (x *expander) secret(key, s string) secret.Value {
	return secret.New(strings.TrimSpace(x.text(key, s)))
}

func (x *expander) headers(m map[string]string) map[string]secret.Value {
	return secrets(m, func(s string) secret.Value { return x.secret("headers", s) })
}

// env looks for ~ before expanding, since a password may start with one.
func (x *expander) env(s string) secret.Value {
	if strings.HasPrefix(s, "~/") {
		return secret.New(x.home(x.optional("env", s)))
	}
	return secret.New(x.optional("env", s))
}

func (x *expander) list(key string, list []string) []string {
	return each(list, func(s string) string { return x.text(key, s) })
}

func (x *expander) url(key, s string) string {
	text := strings.TrimSpace(x.text(key, s))
	if _, err := httpx.ParseURL(text); err != nil && s != "" {
		x.fail(err)
	}
	return text
}

// redirect gives callbackPort the meaning that it has in Claude Code, whose files people bring.
func (x *expander) redirect(o OAuth) string {
	if o.CallbackPort != 0 {
		return fmt.Sprintf("http://localhost:%d/callback", o.CallbackPort)
	}
	return x.text("redirectUri", o.RedirectURI)
}

func (x *expander) mode(key string, m tool.Mode) tool.Mode {
	if m = mode(x.text(key, string(m))); !m.Valid() {
		x.fail(fmt.Errorf("%q must be %s", key, modeNames))
	}
	return m
}

func (x *expander) transport(t mcphub.Transport) mcphub.Transport {
	t = transport(x.text("type", string(t)))
	if t != "" && t != mcphub.Stdio && t != mcphub.HTTP && t != mcphub.SSE {
		x.fail(errors.New(`"type" must be stdio, http or sse`))
	}
	return t
}

func (x *expander) duration(key, s string) time.Duration {
	d, err := duration(key, x.text(key, s))
	if err != nil {
		x.fail(err)
	}
	return d
}

func (x *expander) home(path string) string {
	if path != "~" && (len(path) < 2 || path[0] != '~' || !os.IsPathSeparator(path[1])) {
		return path
	}
	home, err := os.UserHomeDir()
	if err != nil {
		x.fail(fmt.Errorf("cannot expand ~: %w", err))
	}
	return home + path[1:]
}

// json expands the strings of valid JSON, and leaves the rest byte for byte.
func (x *expander) json(key string, raw json.RawMessage) json.RawMessage {
	var out json.RawMessage
	done := 0
	for span, s := range jsonStrings(raw) {
		if vars.Has(s) {
			quoted, _ := json.Marshal(x.text(key, s)) // a string always marshals
			out = append(append(out, raw[done:span[0]]...), quoted...)
			done = span[1]
		}
	}
	return append(out, raw[done:]...)
}

// jsonStrings yields the strings of valid JSON, with where each starts and ends.
func jsonStrings(raw []byte) func(yield func([2]int, string) bool) {
	return func(yield func([2]int, string) bool) {
		for i := 0; i < len(raw); i++ {
			if raw[i] != '"' {
				continue
			}
			start := i
			for i++; i < len(raw) && raw[i] != '"'; i++ {
				if raw[i] == '\\' {
					i++
				}
			}
			var s string
			if i >= len(raw) || json.Unmarshal(raw[start:i+1], &s) != nil || !yield([2]int{start, i + 1}, s) {
				return
			}
		}
	}
}

// each maps a list, and keeps an empty one apart from a nil one.
func each(list []string, f func(string) string) []string {
	list = slices.Clone(list)
	for i, s := range list {
		list[i] = f(s)
	}
	return list
}

func secrets(m map[string]string, f func(string) secret.Value) map[string]secret.Value {
	if len(m) == 0 {
		return nil
	}
	values := make(map[string]secret.Value, len(m))
	for _, name := range slices.Sorted(maps.Keys(m)) { // the same fault is first every time
		values[name] = f(m[name])
	}
	return values
}
