// Package mcpconfig turns config files, belay's own and other applications',
// into servers and models. Variables stay references until a server or a model
// is resolved, so one that is not set fails nothing else.
package mcpconfig

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/belay-go/belay/internal/dialect"
	"github.com/belay-go/belay/internal/textfile"
	"github.com/belay-go/belay/internal/vars"
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/mcphub"
)

// A Config is the content of one or more config files. The zero Config is empty.
type Config struct {
	Model        string        // as written; see [Config.ResolveModel]
	Entries      []Entry       // the servers that belay connects to, in the files' order
	Hosted       []HostedEntry // the servers that the provider connects to
	HostedSearch bool          // whether the provider's own tool search is on

	// Warnings say what was ignored or assumed, one line each.
	Warnings []string

	models map[string]*model
	limits map[string]Entry // what a project asks of the user's servers
}

// Servers resolves the entries. See [Entry.Server].
func (c *Config) Servers() []mcphub.Server {
	servers := make([]mcphub.Server, len(c.Entries))
	for i, e := range c.Entries {
		servers[i] = e.Server()
	}
	return servers
}

// HostedServers resolves the hosted entries. One that needs a variable which is
// not set is left out, with a warning.
func (c *Config) HostedServers() (servers []llm.Hosted, warnings []string) {
	for _, entry := range c.Hosted {
		if h, err := entry.Hosted(); err != nil {
			warnings = append(warnings, "skipped "+err.Error())
		} else {
			servers = append(servers, h)
		}
	}
	return servers, warnings
}

// A Loader reads config files. The zero Loader is ready to use.
type Loader struct {
	MaxBytes int64 // of one file; zero means 16 MiB
	MaxDepth int   // of nesting; zero means 200

	// Native reads every file in belay's own format, whatever its path or content suggests.
	Native bool
}

// Load reads the files with the zero [Loader].
func Load(paths ...string) (*Config, error) { return Loader{}.Load(paths...) }

// Load reads the files, which the caller trusts, and merges them in order.
// See [Config.Merge].
func (l Loader) Load(paths ...string) (*Config, error) {
	merged := new(Config)
	for _, path := range paths {
		data, err := textfile.Read(path, l.limits())
		if err != nil {
			return nil, err
		}
		c, err := l.Parse(path, data)
		if err != nil {
			return nil, err
		}
		merged.Merge(c)
	}
	return merged, nil
}

// Parse reads one file's content. The path appears in messages, and helps to
// tell which application's file it is. Of another application's file, the
// restrictions hold and the grants do not, and a bad entry is only a warning.
func (l Loader) Parse(path string, data []byte) (*Config, error) {
	return l.parse(path, data, dialect.Options{})
}

// ParseProject reads a project's .mcp.json for [Config.MergeProject]. There an
// entry needs no command or URL, since it may only restrict one of the user's.
func (l Loader) ParseProject(path string, data []byte) (*Config, error) {
	return l.parse(path, data, dialect.Options{Project: true})
}

// Import reads a file's entries for [AddServers]. They keep their grants, which
// need the user's consent; see [Entry.Restrict]. An mcp-remote bridge becomes a
// direct connection, and any bad entry is only a warning. If ask is nil or
// returns "", an input of VS Code takes its default or becomes a variable.
func (l Loader) Import(path string, ask func(server, question string) string) (entries []Entry, warnings []string, err error) {
	data, err := textfile.Read(path, l.limits())
	if err != nil {
		return nil, nil, err
	}
	c, err := l.parse(path, data, dialect.Options{Import: true, Input: ask})
	if err != nil {
		return nil, nil, err
	}
	if c.Model != "" || len(c.models) > 0 || len(c.Hosted) > 0 || c.HostedSearch {
		c.warnf("%s: skipped its models and hosted tools; only servers that belay connects to are imported", path)
	}
	return c.Entries, c.Warnings, nil
}

func (l Loader) limits() textfile.Limits {
	return textfile.Limits{Bytes: l.MaxBytes, Depth: l.MaxDepth}
}

func (l Loader) parse(path string, data []byte, opt dialect.Options) (*Config, error) {
	opt.Limits, opt.Native = l.limits(), l.Native
	f, err := dialect.Read(path, data, opt)
	if err != nil {
		return nil, err
	}
	r := &reader{path: path, project: opt.Project}
	for _, note := range f.Notes {
		r.warn(note)
	}
	for s := range f.Servers {
		if s.Skip == nil {
			if s.Skip = r.server(s.Object); s.Skip != nil && f.Strict() && !opt.Import {
				return nil, s.Skip
			}
		} else {
			s.Skip = about("server", s.Key, s.Skip)
		}
		if s.Skip != nil {
			r.warn(skipped{s.Skip})
			continue
		}
		for _, note := range s.Notes {
			r.warn(about("server", s.Key, note))
		}
	}
	if f.Settings != nil {
		if err := r.settings(f.Settings); err != nil {
			return nil, err
		}
	}
	return &r.Config, nil
}

// A reader builds the Config of one file.
type reader struct {
	Config
	path    string
	project bool
	names   map[string]bool
}

const maxWarnings = 100

func (r *reader) warn(err error) {
	switch n := len(r.Warnings); {
	case n < maxWarnings:
		r.Warnings = append(r.Warnings, err.Error())
	case n == maxWarnings:
		r.Warnings = append(r.Warnings, r.path+": further warnings are left out")
	}
}

// skipped words its error only if it is shown.
type skipped struct{ error }

func (s skipped) Error() string { return s.error.Error() + "; the server is skipped" }

func (r *reader) server(o *textfile.Object) error {
	e, err := r.entry(o)
	switch {
	case err != nil:
		return err
	case strings.TrimSpace(e.Name) == "":
		return o.Errorf("a server needs a name")
	case !e.hasAddress() && !r.project:
		return about("server", e.Name, o.Errorf("%w%s", errNoAddress, misspeltAddress(o)))
	}
	if hasBareVariable(e) {
		r.warn(o.Errorf("server %q: a value such as $NAME is used as it is; write ${NAME} for a variable", e.Name))
	}
	r.Entries = append(r.Entries, e)
	return r.claim(o.Value, e.Name)
}

func hasBareVariable(e Entry) bool {
	values := slices.AppendSeq(slices.AppendSeq([]string{e.BearerToken}, maps.Values(e.Headers)), maps.Values(e.Env))
	return slices.ContainsFunc(values, func(value string) bool {
		name, ok := strings.CutPrefix(value[strings.LastIndexByte(value, ' ')+1:], "$")
		return ok && vars.IsName(name) && name == strings.ToUpper(name)
	})
}

func misspeltAddress(o *textfile.Object) string {
	for _, v := range o.Rest {
		if key := nearest(v.Key, []string{"command", "url"}); key != "" {
			return fmt.Sprintf("; is %q meant to be %q?", v.Key, key)
		}
	}
	return ""
}

func (r *reader) claim(at textfile.Value, name string) error {
	if name != "" && r.names[name] {
		return at.Errorf("two servers are named %q; rename one", name)
	}
	if r.names == nil {
		r.names = map[string]bool{}
	}
	r.names[name] = true
	return nil
}

// settings reads what a file has beside "mcpServers".
func (r *reader) settings(top *textfile.Object) error {
	r.Model = top.String("model")
	r.models = map[string]*model{}
	for _, v := range top.Child(top.Take("models")).Rest {
		m, err := r.model(v.Object())
		top.Fail(err)
		r.models[v.Key] = m
	}
	tools := top.Take("tools")
	if tools.Exists() && !tools.IsList() {
		top.Fail(tools.Errorf(`"tools" must be a list, in [ ]`))
	}
	for v := range tools.Items {
		if top.Err() != nil {
			break
		}
		top.Fail(r.tool(v.Object()))
	}
	for _, v := range top.Rest {
		if slices.ContainsFunc(serverRestrictions(), func(key string) bool { return fold(key) == fold(v.Key) }) {
			top.Fail(v.Errorf("%q restricts nothing here; move it into a server's entry", v.Key))
		}
	}
	r.unknownKeys(top, nil)
	return top.Err()
}

// about says whose fault err is, after its place in the file.
func about(kind, name string, err error) error {
	if err == nil || name == "" {
		return err
	}
	placed, ok := errors.AsType[*textfile.Error](err)
	if !ok {
		return fmt.Errorf("%s %q: %w", kind, name, err)
	}
	named := *placed
	named.Err = fmt.Errorf("%s %q: %w", kind, name, placed.Err)
	return &named
}

func sortedKeys[K cmp.Ordered, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }
