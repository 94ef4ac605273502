package mcpconfig

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/belay-go/belay/internal/textfile"
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/mcpconfig/internal/dialect"
	"github.com/belay-go/belay/mcphub"
	"github.com/belay-go/belay/secret"
)

// A Config is the content of one or more config files. The zero Config is empty.
type Config struct {
	Model        string        // as written; see [Config.ResolveModel]
	Controls     Controls      // fallback models, and the settings for requests
	Entries      []Entry       // the servers that belay connects to, in the files' order
	Hosted       []HostedEntry // the servers that the provider connects to
	HostedSearch bool          // whether the provider's own tool search is on
	CodeMode     bool          // whether the model is to call tools from scripts; see package codemode
	Rules        []Rule        // its "permissions"

	// Warnings say what was ignored or assumed, one line each.
	Warnings []string

	models map[string]*model
}

// Format writes the servers' names and addresses, and no credential, for every verb.
func (c Config) Format(f fmt.State, _ rune) { fmt.Fprint(f, c.Entries, c.Hosted) }

// Servers resolves the entries. See [Entry.Server]. A hub does not apply rules,
// so a server that one may restrict is Unusable; use [Config.ServersAndPolicy].
func (c *Config) Servers() []mcphub.Server {
	servers := c.resolveEntries()
	for i, s := range servers {
		servers[i] = c.withholdRestricted(s)
	}
	return servers
}

func (c *Config) resolveEntries() []mcphub.Server {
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
		hosted, err := entry.Hosted()
		if err != nil {
			warnings = append(warnings, "skipped "+err.Error())
			continue
		}
		servers = append(servers, hosted)
	}
	return servers, warnings
}

// Secrets returns a masker for every credential in the config, also those of
// servers and models that are disabled, unused or lack a variable. Give it to an
// agent or a hub, since one server's result may hold another's token.
func (c *Config) Secrets() *secret.Masker {
	mask := new(secret.Masker)
	for _, e := range c.Entries {
		e.addSecrets(mask)
	}
	for _, h := range c.Hosted {
		h.addSecrets(mask)
	}
	for _, m := range c.models {
		m.addSecrets(mask)
	}
	return mask
}

// A Loader reads config files. The zero Loader is ready to use. Beside the limits
// below, a file may have:
//
//   - 10,000 rules, of 1 MiB in all, where each counts once for every alternative of its braces;
//   - 20,000 unknown keys or TOML keys;
//   - 100,000 items in one list or object;
//   - in TOML, 500,000 commas, dots and opening brackets.
type Loader struct {
	MaxBytes   int64 // of one file; zero means 16 MiB
	MaxDepth   int   // of nesting; zero means 200
	MaxServers int   // in one file; zero means 1,000

	// Dir stands in for the working folder, as the value of ${workspaceFolder}
	// and the project whose settings another application's file comes with.
	Dir string

	// Native reads every file in belay's own format, whatever its path or content suggests.
	Native bool

	// Project reads every file as a project's .mcp.json, and no other file with
	// it. An entry then needs no command or URL, since it may only hold
	// restrictions for a server that is defined elsewhere.
	Project bool
}

// Load reads the files with the zero [Loader].
func Load(paths ...string) (*Config, error) { return Loader{}.Load(paths...) }

// Load reads the files, which the caller trusts, and merges them in order.
// A later file's model wins, and its servers and models replace those of the
// same name, whole. The rules of all of them hold.
func (l Loader) Load(paths ...string) (*Config, error) {
	merged := &Config{models: map[string]*model{}}
	for _, path := range paths {
		data, err := textfile.Read(path, l.limits())
		if err != nil {
			return nil, err
		}
		c, err := l.Parse(path, data)
		if err != nil {
			return nil, err
		}
		merged.merge(c)
	}
	return merged, nil
}

// Parse reads one file's content. The path appears in messages, and helps to
// tell which application's file it is. Of another application's file, the
// restrictions hold and the grants do not, and a bad entry is only a warning.
func (l Loader) Parse(path string, data []byte) (*Config, error) {
	return l.parse(path, data, l.options())
}

// Discover returns the other applications' config files that exist in their
// usual places: the user's own, and then those of the working folder.
func (l Loader) Discover() []string { return dialect.Find(workDirOr(l.Dir)) }

// Import reads a file's entries and rules, and leaves out its models and
// hosted servers. The entries keep their grants, which need the user's consent.
// An mcp-remote bridge becomes a direct connection, and any bad entry is only a
// warning. If ask is nil or returns "", an input of VS Code takes its default or
// becomes a variable.
func (l Loader) Import(path string, ask func(server, question string) string) (*Config, error) {
	data, err := textfile.Read(path, l.limits())
	if err != nil {
		return nil, err
	}
	opt := l.options()
	opt.Import = true
	opt.Input = ask
	c, err := l.parse(path, data, opt)
	if err != nil {
		return nil, err
	}
	if c.Model != "" || !c.Controls.IsZero() || len(c.models) > 0 || len(c.Hosted) > 0 || c.HostedSearch {
		c.warnf("%s: skipped its models and hosted tools; only servers that belay connects to are imported", path)
	}
	return &Config{Entries: c.Entries, Rules: c.Rules, Warnings: c.Warnings}, nil
}

func (l Loader) limits() textfile.Limits {
	return textfile.Limits{Bytes: l.MaxBytes, Depth: l.MaxDepth}
}

func (l Loader) options() dialect.Options {
	return dialect.Options{Limits: l.limits(), MaxServers: l.MaxServers, WorkDir: l.Dir, Native: l.Native, Project: l.Project}
}

func (l Loader) parse(path string, data []byte, opt dialect.Options) (*Config, error) {
	file, err := dialect.Read(path, data, opt)
	if err != nil {
		return nil, err
	}
	r := &reader{path: path, loader: l, strict: file.App.MayBeOurs() && !opt.Import}
	if err := r.readFile(file); err != nil {
		return nil, err
	}
	return &r.config, nil
}

// merge adds a later file that is trusted as much.
func (c *Config) merge(later *Config) {
	c.Model = cmp.Or(later.Model, c.Model)
	c.Controls.merge(later.Controls)
	c.HostedSearch = c.HostedSearch || later.HostedSearch
	c.CodeMode = c.CodeMode || later.CodeMode
	c.Warnings = append(c.Warnings, later.Warnings...)
	c.Rules = append(c.Rules, later.Rules...)
	maps.Copy(c.models, later.models)

	names := map[string]bool{}
	for _, e := range later.Entries {
		names[e.Name] = true
	}
	for _, h := range later.Hosted {
		names[h.Label()] = h.Label() != ""
	}
	replaced := func(name string) bool {
		if names[name] {
			c.warnf("server %q is defined in two files; the later one is used", name)
		}
		return names[name]
	}
	c.Entries = slices.DeleteFunc(c.Entries, func(e Entry) bool { return replaced(e.Name) })
	c.Entries = append(c.Entries, later.Entries...)
	c.Hosted = slices.DeleteFunc(c.Hosted, func(h HostedEntry) bool { return replaced(h.Label()) })
	c.Hosted = append(c.Hosted, later.Hosted...)
}

func (c *Config) warnf(format string, args ...any) {
	c.Warnings = append(c.Warnings, fmt.Sprintf(format, args...))
}
