package agentfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/belay-go/belay/internal/frontmatter"
	"github.com/belay-go/belay/internal/schema"
	"github.com/belay-go/belay/internal/textfile"
)

// schema reads a JSON Schema that is written in place, or in a file beside the agent's.
func (p *parser) schema(field frontmatter.Field) (json.RawMessage, error) {
	raw, err := p.schemaJSON(field.Value)
	if err == nil {
		err = schema.CheckAnswer("it", raw)
	}
	if err != nil {
		return nil, p.doc.Errorf(field.Line, `"schema": %w`, err)
	}
	return raw, nil
}

func (p *parser) schemaJSON(node *yaml.Node) (json.RawMessage, error) {
	switch {
	case node.Kind == yaml.MappingNode:
		var checked any
		if err := node.Decode(&checked); err != nil { // such as for a key that is given twice
			return nil, err
		}
		return appendJSON(nil, node)
	case node.Kind != yaml.ScalarNode || frontmatter.IsEmpty(node):
		return nil, errors.New("give a JSON Schema, or the path of a file that has one")
	case strings.HasPrefix(strings.TrimSpace(node.Value), "{"):
		return textfile.DecodeJSON("schema", strings.NewReader(node.Value))
	}
	path := filepath.FromSlash(node.Value)
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(p.file.Path), path)
	}
	data, err := p.read(path)
	if err != nil {
		return nil, fmt.Errorf("%w; a path starts at the agent file's folder", err)
	}
	return textfile.DecodeJSON(path, bytes.NewReader(data))
}

// appendJSON keeps the order of a mapping, since a model fills in properties in their order.
func appendJSON(data []byte, node *yaml.Node) ([]byte, error) {
	node = frontmatter.Resolve(node)
	if node.Kind == yaml.ScalarNode {
		return appendScalar(data, node)
	}
	isMapping := node.Kind == yaml.MappingNode
	brackets := "[]"
	if isMapping {
		brackets = "{}"
	}
	data = append(data, brackets[0])
	for i, item := range node.Content {
		isKey := isMapping && i%2 == 0
		if item.Tag == "!!merge" {
			return nil, errors.New(`a schema cannot use "<<"`)
		}
		if i > 0 && (isKey || !isMapping) {
			data = append(data, ',')
		}
		if isKey {
			key, _ := json.Marshal(frontmatter.Resolve(item).Value) // a string always marshals
			data = append(append(data, key...), ':')
			continue
		}
		var err error
		data, err = appendJSON(data, item)
		if err != nil {
			return nil, err
		}
	}
	return append(data, brackets[1]), nil
}

func appendScalar(data []byte, node *yaml.Node) ([]byte, error) {
	var value any = node.Value
	if node.Tag != "!!timestamp" { // JSON has none, so a date stays as it is written
		if err := node.Decode(&value); err != nil {
			return nil, err
		}
	}
	encoded, err := json.Marshal(value)
	return append(data, encoded...), err
}
