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

	"github.com/belay-go/belay/internal/textfile"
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
// tell which application's file it is.
func (l Loader) Parse(path string, data []byte) (*Config, error) {
	return l.parse(&reader{path: path}, data)
}

// ParseProject reads a project's .mcp.json for [Config.MergeProject]. There an
// entry needs no command or URL, since it may only restrict one of the user's.
func (l Loader) ParseProject(path string, data []byte) (*Config, error) {
	return l.parse(&reader{path: path, project: true}, data)
}

func (l Loader) limits() textfile.Limits {
	return textfile.Limits{Bytes: l.MaxBytes, Depth: l.MaxDepth}
}

func (l Loader) parse(r *reader, data []byte) (*Config, error) {
	root, err := textfile.Parse(r.path, data, l.limits())
	if err != nil {
		return nil, err
	}
	top := root.Object()
	for _, v := range top.Child(top.Take("mcpServers")).Rest {
		top.Fail(r.server(v.Object()))
	}
	if err := r.settings(top); err != nil {
		return nil, err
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
	r.Entries = append(r.Entries, e)
	return r.claim(o.Value, e.Name)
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
		if nearest(v.Key, serverRestrictions()) != "" {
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
