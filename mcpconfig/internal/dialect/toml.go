package dialect

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/belay-go/belay/internal/textfile"
	"github.com/belay-go/belay/mcpconfig/internal/jsonfile"
)

// parseTOML returns the file's "mcp_servers" as JSON, in the file's order.
func parseTOML(path string, data []byte, limits textfile.Limits) (jsonfile.Value, error) {
	var file map[string]any
	order, err := decodeTOML(path, data, limits, &file)
	if err != nil {
		return jsonfile.Value{}, err
	}
	servers, ok := file["mcp_servers"].(map[string]any)
	if !ok && file["mcp_servers"] != nil {
		return jsonfile.Value{}, fmt.Errorf("%s: write each server as a table, [mcp_servers.NAME]", path)
	}

	names := slices.Sorted(maps.Keys(servers))
	slices.SortStableFunc(names, func(a, b string) int { return order[a] - order[b] })
	members := make([]string, len(names))
	for i, name := range names {
		object, err := json.Marshal(map[string]any{name: servers[name]})
		if err != nil {
			return jsonfile.Value{}, fmt.Errorf("%s: server %q: %w", path, name, err)
		}
		members[i] = string(object[1 : len(object)-1])
	}
	return jsonfile.ParseGenerated(path, []byte(`{"mcp_servers":{`+strings.Join(members, ",")+`}}`), limits)
}

// decodeTOML decodes a file into target. It returns the order of the servers, which a map loses.
func decodeTOML(path string, data []byte, limits textfile.Limits, target any) (map[string]int, error) {
	if err := limits.CheckSize(path, len(data)); err != nil {
		return nil, err
	}
	text, err := textfile.UTF8(path, data)
	if err != nil {
		return nil, err
	}
	order, err := scanTOML(text, limits.MaxDepth())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if err := toml.Unmarshal(text, target); err != nil {
		return nil, explainTOML(path, text, err)
	}
	return order, nil
}

func explainTOML(path string, text []byte, err error) error {
	decodeErr, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return fmt.Errorf("%s: %w", path, err)
	}
	line, column := decodeErr.Position()
	r := runeAt(text, line, column)
	switch {
	case r == '`' && column == 1:
		err = errors.New("a Markdown fence is not TOML; delete the lines with ```")
	case r > unicode.MaxASCII: // the decoder names only its first byte
		err = fmt.Errorf("the character %#U cannot stand here; retype it", r)
	}
	return fmt.Errorf("%s:%d:%d: %w", path, line, column, err)
}

func runeAt(text []byte, line, column int) rune {
	number := 0
	for content := range bytes.Lines(text) {
		number++
		if number == line && 0 < column && column <= len(content) {
			r, _ := utf8.DecodeRune(content[column-1:])
			return r
		}
	}
	return 0
}

// The decoder's time grows with the square of the number of keys.
const maxTOMLKeys = 20000

// The parser takes some 300 bytes for each item and each part of a key before any
// can be counted, so the marks that start them are limited.
const maxTOMLMarks = 500_000

// scanTOML checks the limits, and returns the order of the servers.
// It leaves syntax errors to the decoder.
func scanTOML(text []byte, limit int) (map[string]int, error) {
	marks := 0
	for _, mark := range []string{",", ".", "[", "{"} {
		marks += bytes.Count(text, []byte(mark))
	}
	if marks > maxTOMLMarks {
		return nil, fmt.Errorf("it has more than the limit of %d commas, dots and opening brackets", maxTOMLMarks)
	}

	order := map[string]int{}
	count := 0
	var p unstable.Parser
	var table []string
	for p.Reset(text); p.NextExpression(); {
		node := p.Expression()
		var path []string
		if node.Kind == unstable.KeyValue {
			path = table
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
		count++
		if count > maxTOMLKeys {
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
	keyParts := 0
	deepest := 0
	for children := node.Children(); children.Next(); {
		if child := children.Node(); child.Kind == unstable.Key {
			keyParts++
		} else {
			deepest = max(deepest, nesting(child, count))
		}
	}
	switch node.Kind {
	case unstable.Array, unstable.InlineTable:
		return deepest + 1
	case unstable.KeyValue:
		*count++
		return deepest + keyParts - 1
	}
	return 0
}
