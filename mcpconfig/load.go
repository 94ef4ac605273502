// Package mcpconfig turns config files, belay's own and other applications',
// into servers and models. Variables stay references until a server or a model
// is resolved, so one that is not set fails nothing else.
//
// Most programs need only [Load], [Config.Servers] and [Config.ResolveModel].
// [Loader.Import], [AddServers], [RemoveServer] and [Config.ApproveTool] are for
// those that edit the user's file, and [Loader.ParseProject] and
// [Config.MergeProject] for those that also read a project's.
package mcpconfig

import (
	"fmt"

	"github.com/belay-go/belay/internal/dialect"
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

// Format writes the servers' names and addresses, and no credential, for every verb.
func (c Config) Format(f fmt.State, _ rune) { fmt.Fprint(f, c.Entries, c.Hosted) }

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
	MaxBytes   int64 // of one file; zero means 16 MiB
	MaxDepth   int   // of nesting; zero means 200
	MaxServers int   // in one file; zero means 1,000

	// Native reads every file in belay's own format, whatever its path or content suggests.
	Native bool
}

// Load reads the files with the zero [Loader].
func Load(paths ...string) (*Config, error) { return Loader{}.Load(paths...) }

// Load reads the files, which the caller trusts, and merges them in order.
// A later file's model wins, and its servers and models replace those of the
// same name, whole.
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
		if len(paths) == 1 {
			return c, nil
		}
		merged.merge(c)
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

// Import reads a file's entries for [AddServers], and leaves out its models and
// hosted servers. The entries keep their grants, which need the user's consent;
// see [Entry.Restrict]. An mcp-remote bridge becomes a direct connection, and any
// bad entry is only a warning. If ask is nil or returns "", an input of VS Code
// takes its default or becomes a variable.
func (l Loader) Import(path string, ask func(server, question string) string) (*Config, error) {
	data, err := textfile.Read(path, l.limits())
	if err != nil {
		return nil, err
	}
	c, err := l.parse(path, data, dialect.Options{Import: true, Input: ask})
	if err != nil {
		return nil, err
	}
	if c.Model != "" || len(c.models) > 0 || len(c.Hosted) > 0 || c.HostedSearch {
		c.warnf("%s: skipped its models and hosted tools; only servers that belay connects to are imported", path)
	}
	return &Config{Entries: c.Entries, Warnings: c.Warnings}, nil
}

func (l Loader) limits() textfile.Limits {
	return textfile.Limits{Bytes: l.MaxBytes, Depth: l.MaxDepth}
}

func (l Loader) parse(path string, data []byte, opt dialect.Options) (*Config, error) {
	opt.Limits, opt.MaxServers, opt.Native = l.limits(), l.MaxServers, l.Native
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
