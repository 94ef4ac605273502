package dialect

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/belay-go/belay/internal/schema"
	"github.com/belay-go/belay/internal/textfile"
)

func parse(path string, data []byte, opt Options) (textfile.Value, error) {
	if strings.EqualFold(filepath.Ext(path), ".toml") {
		return parseTOML(path, data, opt.Limits)
	}
	root, err := textfile.Parse(path, data, opt.Limits)
	if err != nil && !opt.Native && !opt.Project && bytes.Contains(data, []byte("[mcp_servers")) {
		return parseTOML(path, data, opt.Limits)
	}
	return root, err
}

// parseTOML returns the file's "mcp_servers" as JSON, in the file's order.
func parseTOML(path string, data []byte, limits textfile.Limits) (textfile.Value, error) {
	if err := limits.CheckSize(path, len(data)); err != nil {
		return textfile.Value{}, err
	}
	text, err := textfile.UTF8(path, data)
	if err != nil {
		return textfile.Value{}, err
	}
	depth := cmp.Or(limits.Depth, schema.DefaultMaxDepth)
	order, err := outline(text, depth)
	if err != nil {
		return textfile.Value{}, fmt.Errorf("%s: %w", path, err)
	}
	var doc map[string]any
	if err := toml.Unmarshal(text, &doc); err != nil {
		cause := strings.TrimPrefix(err.Error(), "toml: ")
		if placed, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := placed.Position()
			switch r := runeAt(text, line, column); {
			case r == '`' && column == 1:
				cause = "a Markdown fence is not TOML; delete the lines with ```"
			case r > unicode.MaxASCII && strings.Contains(cause, "character"):
				cause = fmt.Sprintf("the character %#U cannot stand here; retype it", r) // the decoder names only its first byte
			}
			return textfile.Value{}, fmt.Errorf("%s:%d:%d: %s", path, line, column, cause)
		}
		return textfile.Value{}, fmt.Errorf("%s: %s", path, cause)
	}
	servers, ok := doc["mcp_servers"].(map[string]any)
	if !ok && doc["mcp_servers"] != nil {
		return textfile.Value{}, fmt.Errorf("%s: write each server as a table, [mcp_servers.NAME]", path)
	}

	names := slices.Sorted(maps.Keys(servers))
	slices.SortStableFunc(names, func(a, b string) int { return order[a] - order[b] })
	members := make([]string, len(names))
	for i, name := range names {
		member, err := json.Marshal(map[string]any{name: servers[name]})
		if err != nil {
			return textfile.Value{}, fmt.Errorf("%s: server %q: %w", path, name, err)
		}
		members[i] = string(member[1 : len(member)-1])
	}
	return textfile.FromJSON(path, []byte(`{"mcp_servers":{`+strings.Join(members, ",")+`}}`), limits)
}

func runeAt(text []byte, line, column int) rune {
	for content := range bytes.Lines(text) {
		if line--; line == 0 && column > 0 && column <= len(content) {
			r, _ := utf8.DecodeRune(content[column-1:])
			return r
		}
	}
	return 0
}

// The decoder's time grows with the square of the number of keys.
const maxTOMLKeys = 20000

// outline returns the order of the servers, which decoding loses, and checks
// the limits. It leaves syntax errors to the decoder.
func outline(text []byte, limit int) (map[string]int, error) {
	order, count := map[string]int{}, 0
	var p unstable.Parser
	var table []string
	for p.Reset(text); p.NextExpression(); {
		node, path := p.Expression(), table
		if node.Kind != unstable.KeyValue {
			path = nil
		}
		for keys := node.Key(); keys.Next() && len(path) <= limit; {
			path = append(path, string(keys.Node().Data))
		}
		depth := len(path) + 1
		if node.Kind == unstable.KeyValue {
			depth = len(path) + nesting(node.Value(), &count)
		} else {
			table = path
		}
		if depth > limit {
			return nil, fmt.Errorf("TOML is nested deeper than the limit of %d levels", limit)
		}
		if count++; count > maxTOMLKeys {
			return nil, fmt.Errorf("it has more than the limit of %d TOML keys and tables", maxTOMLKeys)
		}
		if len(path) > 1 && path[0] == "mcp_servers" && order[path[1]] == 0 {
			order[path[1]] = len(order) + 1
		}
	}
	return order, nil
}

// nesting returns how deep a value goes, and adds the keys inside it to count.
func nesting(node *unstable.Node, count *int) int {
	own, deepest := 0, 0
	for children := node.Children(); children.Next(); {
		if child := children.Node(); child.Kind == unstable.Key {
			own++
		} else {
			deepest = max(deepest, nesting(child, count))
		}
	}
	switch node.Kind {
	case unstable.Array, unstable.InlineTable:
		return deepest + 1
	case unstable.KeyValue:
		*count++
		return deepest + own - 1
	}
	return 0
}
