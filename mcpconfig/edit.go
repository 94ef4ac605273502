package mcpconfig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/belay-go/belay/internal/dialect"
	"github.com/belay-go/belay/internal/textfile"
	"github.com/belay-go/belay/tool"
)

// AddServers appends entries to a config file, which need not exist. A name that
// is taken is an error. Like every edit it keeps comments and order, waits for
// other edits, and happens whole or not at all.
func AddServers(ctx context.Context, path string, entries ...Entry) error {
	if len(entries) == 0 {
		return nil
	}
	members := make([]textfile.Member, len(entries))
	for i, e := range entries {
		_, err := e.check()
		switch {
		case strings.TrimSpace(e.Name) == "":
			return errors.New("a server needs a name")
		case err != nil:
			return about("server", e.Name, err)
		case !e.hasAddress():
			return about("server", e.Name, errNoAddress)
		}
		data, _ := textfile.Marshal(e) // an entry always marshals
		members[i] = textfile.Member{Key: e.Name, Value: data}
	}
	return textfile.Update(ctx, path, func(root textfile.Value) ([]byte, error) {
		places, err := findServers(root)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			if _, taken := places[e.Name]; taken {
				return nil, fmt.Errorf("%s already has a server named %q; remove it first, or pick another name", path, e.Name)
			}
			places[e.Name] = place{}
		}
		if len(places) > dialect.MaxServers {
			return nil, fmt.Errorf("%s would pass the limit of %d servers; remove some first", path, dialect.MaxServers)
		}
		return root.Put([]string{"mcpServers"}, members...)
	})
}

// RemoveServer takes a server out of a config file, even if its entry is not valid.
func RemoveServer(ctx context.Context, path, name string) error {
	return textfile.Update(ctx, path, func(root textfile.Value) ([]byte, error) {
		places, err := findServers(root)
		if err != nil {
			return nil, err
		}
		p, ok := places[name]
		if !ok {
			return nil, fmt.Errorf("%s has no server named %q; it has %s", path, name, cmp.Or(strings.Join(sortedKeys(places), ", "), "none"))
		}
		return p.parent.Remove(p.entry), nil
	})
}

type place struct{ parent, entry textfile.Value }

func findServers(root textfile.Value) (map[string]place, error) {
	top := root.Object()
	servers, tools := top.Child(top.Take("mcpServers")), top.Take("tools")
	places := map[string]place{}
	for v := range tools.Items {
		if name, ok := v.Get("name").Text(); ok {
			places[name] = place{tools, v}
		} else if label, ok := v.Get("server_label").Text(); ok {
			places[label] = place{tools, v}
		}
	}
	for _, v := range servers.Rest {
		places[v.Key] = place{servers.Value, v}
	}
	return places, top.Err()
}

// ApproveTool records in the file at path that one tool of a server runs
// unasked. It never lifts a deny or a project's limit. It refuses a server that
// another file defines, since a grant by name alone would reach whatever takes
// that name next. c itself stays as it is.
func (c *Config) ApproveTool(ctx context.Context, path, server, name string) error {
	i := slices.IndexFunc(c.Entries, func(e Entry) bool { return e.Name == server })
	if i < 0 {
		return fmt.Errorf("server %q is not in a config file", server)
	}
	loaded, limit := c.Entries[i], c.limits[server]
	if loaded.Source != path {
		return fmt.Errorf(`server %q comes from %s, not from %s; set its "toolApproval" there`, server, loaded.Source, path)
	}
	if stricter(tool.Approve, cmp.Or(limit.ToolApproval[name], limit.Approval)) != tool.Approve {
		return fmt.Errorf("%s limits the tool %q of server %q", limit.Source, name, server)
	}
	return textfile.Update(ctx, path, func(root textfile.Value) ([]byte, error) {
		if _, err := findServers(root); err != nil {
			return nil, err
		}
		// The file may have changed since c was loaded.
		current, err := new(reader).entry(root.Get("mcpServers", server).Object())
		switch {
		case err != nil:
			return nil, err
		case current.address() != loaded.address():
			return nil, fmt.Errorf(`"mcpServers" in %s does not hold the server %q that is in use`, path, server)
		case stricter(tool.Ask, current.mode(name)) != tool.Ask || stricter(tool.Ask, loaded.mode(name)) != tool.Ask:
			return nil, fmt.Errorf("%s denies the tool %q of server %q", path, name, server)
		}
		return root.Put([]string{"mcpServers", server, "toolApproval"}, textfile.Member{Key: name, Value: []byte(`"approve"`)})
	})
}
