package mcpconfig

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/belay-go/belay/internal/httpx"
	"github.com/belay-go/belay/internal/textfile"
	"github.com/belay-go/belay/internal/vars"
	"github.com/belay-go/belay/mcphub"
	"github.com/belay-go/belay/secret"
	"github.com/belay-go/belay/tool"
)

// An Entry is a server as a config file spells it, with its variable references
// unexpanded. It marshals to a member of "mcpServers" and back, so its JSON
// holds any credential that was typed literally. Printing shows none.
type Entry struct {
	Name   string `json:"-"`
	Source string `json:"-"` // the file that defines it

	Type mcphub.Transport `json:"type,omitempty"`

	Command    string            `json:"command,omitempty"`
	Args       []string          `json:"args,omitempty"`
	Env        map[string]string `json:"env,omitempty"`
	InheritEnv bool              `json:"inheritEnv,omitempty"`
	Cwd        string            `json:"cwd,omitempty"`

	URL         string            `json:"url,omitempty"`
	Headers     map[string]string `json:"headers,omitempty"`
	BearerToken string            `json:"bearerToken,omitempty"`
	OAuth       OAuth             `json:"oauth,omitzero"`

	Approval     tool.Mode            `json:"approval,omitempty"`
	ToolApproval map[string]tool.Mode `json:"toolApproval,omitempty"`
	AllowedTools []string             `json:"allowedTools,omitzero"` // nil allows every tool, and an empty list none
	BlockedTools []string             `json:"blockedTools,omitempty"`

	Roots        []string `json:"roots,omitempty"`
	Instructions *bool    `json:"instructions,omitempty"` // nil means true

	// The timeouts are durations such as "30s".
	ConnectTimeout string `json:"connectTimeout,omitempty"`
	CallTimeout    string `json:"callTimeout,omitempty"`
	IdleTimeout    string `json:"idleTimeout,omitempty"`

	Disabled bool `json:"disabled,omitempty"`
	Required bool `json:"required,omitempty"`
	Lazy     bool `json:"lazy,omitempty"`
	Pin      bool `json:"pin,omitempty"`
}

// OAuth is an entry's spelling of [mcphub.OAuth].
type OAuth struct {
	Disabled bool `json:"-"` // written as "oauth": false

	ClientID          string   `json:"clientId,omitempty"`
	ClientSecret      string   `json:"clientSecret,omitempty"`
	Scopes            []string `json:"scopes,omitempty"`
	CallbackPort      int      `json:"callbackPort,omitempty"`
	RedirectURI       string   `json:"redirectUri,omitempty"`
	Issuer            string   `json:"issuer,omitempty"`
	ClientCredentials bool     `json:"clientCredentials,omitempty"`
	PrivateKey        string   `json:"privateKey,omitempty"` // in PEM form
}

// Format writes the client's id, and no credential, for every verb.
func (o OAuth) Format(f fmt.State, _ rune) { fmt.Fprintf(f, "{%s}", o.ClientID) }

// MarshalJSON writes false or an object.
func (o OAuth) MarshalJSON() ([]byte, error) {
	if o.Disabled {
		return []byte("false"), nil
	}
	type plain OAuth
	return json.Marshal(plain(o))
}

// Format writes the name, and the command or the URL less its query, for every verb.
func (e Entry) Format(f fmt.State, _ rune) {
	fmt.Fprintf(f, "%s (%s)", e.Name, cmp.Or(e.Command, secret.URL(e.URL)))
}

// UnmarshalJSON reads an entry by the rules of a config file, and leaves Name
// and Source as they are. Keys that would be warned of are left out.
func (e *Entry) UnmarshalJSON(data []byte) error {
	v, err := textfile.FromJSON("", data, textfile.Limits{})
	if err != nil {
		return err
	}
	v.Key = e.Name
	read, err := new(reader).entry(v.Object())
	if err == nil {
		read.Source = e.Source
		*e = read
	}
	return err
}

func (r *reader) entry(o *textfile.Object) (Entry, error) {
	e := Entry{
		Name: o.Key, Source: r.path, Type: transport(o.String("type")),

		Command: o.String("command"), Args: o.Strings("args"), Cwd: o.String("cwd"),
		Env: o.StringMap("env"), InheritEnv: o.Bool("inheritEnv", false),

		URL: strings.TrimSpace(o.String("url")), Headers: o.StringMap("headers"),
		BearerToken: o.String("bearerToken"), OAuth: r.oauth(o),

		Approval:     mode(o.String("approval")),
		AllowedTools: each(o.Strings("allowedTools"), trim), BlockedTools: each(o.Strings("blockedTools"), trim),
		Roots: o.Strings("roots"),

		ConnectTimeout: o.String("connectTimeout"),
		CallTimeout:    o.String("callTimeout"),
		IdleTimeout:    o.String("idleTimeout"),

		Disabled: o.Bool("disabled", false), Required: o.Bool("required", false),
		Lazy: o.Bool("lazy", false), Pin: o.Bool("pin", false),
	}
	for name, m := range o.StringMap("toolApproval") {
		if _, twice := e.ToolApproval[trim(name)]; twice {
			o.Fail(o.Get("toolApproval").Errorf("%q is given twice; keep one", trim(name)))
		}
		e.setToolMode(trim(name), mode(m))
	}
	if !o.Bool("instructions", true) {
		e.Instructions = new(false)
	}
	r.unknownKeys(o, serverRestrictions())
	if key, err := e.check(); err != nil {
		o.Fail(o.Get(key).Errorf("%w", err))
	}
	return e, about("server", e.Name, o.Err())
}

func (r *reader) oauth(entry *textfile.Object) OAuth {
	v := entry.Take("oauth")
	if s, _ := v.Text(); s == "true" || s == "false" {
		return OAuth{Disabled: s == "false"}
	}
	o := entry.Child(v)
	defer r.unknownKeys(o, nil)
	return OAuth{
		ClientID: o.String("clientId"), ClientSecret: o.String("clientSecret"), Scopes: scopes(o),
		CallbackPort: o.Int("callbackPort", 65535), RedirectURI: o.String("redirectUri"), Issuer: o.String("issuer"),
		ClientCredentials: o.Bool("clientCredentials", false), PrivateKey: o.String("privateKey"),
	}
}

// scopes takes a list, or one string with spaces as OAuth itself has it. None is
// nil, so that the entry is written as it would be read back.
func scopes(o *textfile.Object) []string {
	v := o.Take("scopes")
	if s, ok := v.Text(); ok {
		return append([]string(nil), strings.Fields(s)...)
	}
	return append([]string(nil), o.StringsOf(v)...)
}

// trim drops what cannot be seen around a tool's name, which would make its rule miss.
func trim(name string) string {
	return strings.TrimFunc(name, func(r rune) bool { return unicode.IsSpace(r) || isInvisible(r) })
}

// isInvisible knows the characters that come along when text is copied from a page.
func isInvisible(r rune) bool {
	return r == '\u00a0' || r == '\u200b' || r == '\u202f' || r == '\ufeff'
}

// word forgives case and spacing in a value that is one of a few.
func word(s string) string {
	if vars.Has(s) {
		return s
	}
	return strings.ToLower(strings.TrimSpace(s))
}

func mode(s string) tool.Mode { return tool.Mode(word(s)) }

func transport(s string) mcphub.Transport {
	switch s = word(s); s {
	case "streamable-http", "streamable_http", "streamablehttp":
		return mcphub.HTTP
	}
	return mcphub.Transport(s)
}

// check returns the first fault that shows without expanding variables, and its key.
func (e *Entry) check() (key string, err error) {
	remote := e.Type == mcphub.HTTP || e.Type == mcphub.SSE
	switch {
	case !remote && e.Type != mcphub.Stdio && e.Type != "" && !vars.Has(string(e.Type)):
		return "type", fmt.Errorf(`"type" must be stdio, http or sse, not %q`, e.Type)
	case e.Command != "" && e.URL != "":
		return "url", errors.New(`give "command" or "url", not both`)
	case remote && e.Command != "":
		return "type", fmt.Errorf(`the type %s needs a "url", not a "command"`, e.Type)
	case e.Type == mcphub.Stdio && e.URL != "":
		return "type", errors.New(`the type stdio needs a "command", not a "url"`)
	case e.OAuth.CallbackPort != 0 && e.OAuth.RedirectURI != "":
		return "oauth", errors.New(`give "callbackPort" or "redirectUri", not both`)
	case !validMode(e.Approval):
		return "approval", fmt.Errorf(`"approval" must be %s, not %q`, modeNames, e.Approval)
	}
	for _, name := range slices.Sorted(maps.Keys(e.ToolApproval)) {
		if m := e.ToolApproval[name]; !validMode(m) {
			return "toolApproval", fmt.Errorf("the approval of %q must be %s, not %q", name, modeNames, m)
		}
	}
	if e.URL != "" && !vars.Has(e.URL) {
		if _, err := httpx.ParseURL(e.URL); err != nil {
			return "url", err
		}
	}
	for _, t := range [][2]string{{"connectTimeout", e.ConnectTimeout}, {"callTimeout", e.CallTimeout}, {"idleTimeout", e.IdleTimeout}} {
		if _, err := duration(t[0], t[1]); err != nil && !vars.Has(t[1]) {
			return t[0], err
		}
	}
	return "", nil
}

const modeNames = "approve, ask, ask-writes or deny"

func validMode(m tool.Mode) bool { return m.Valid() || vars.Has(string(m)) }

func duration(key, s string) (time.Duration, error) {
	if s == "" {
		return 0, nil
	}
	d, err := time.ParseDuration(strings.ReplaceAll(s, " ", ""))
	if _, notBare := strconv.ParseFloat(s, 64); err != nil && notBare == nil {
		return 0, fmt.Errorf(`%q needs a unit, as in "30s", "500ms" or "10m"`, key)
	}
	if err != nil || d < 0 {
		return 0, fmt.Errorf(`%q must be a duration such as "30s" or "10m"`, key)
	}
	return d, nil
}
