// Package frontmatter reads Markdown files that start with YAML between two
// lines of "---", as agent files and skills do.
package frontmatter

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/belay-go/belay/internal/schema"
	"github.com/belay-go/belay/internal/textfile"
)

const (
	// MaxFileBytes is the limit on a whole file.
	MaxFileBytes = 1 << 20

	maxMatterBytes   = 64 << 10
	maxExpandedBytes = 4 * maxMatterBytes
)

// A Document is a parsed file. The lines of its nodes are those of the file.
type Document struct {
	Fields    []Field // in the file's order
	HasMatter bool
	Body      string // with LF line ends, and no blank lines around it
	BodyLine  int    // the line on which Body starts

	name string
}

// A Field is one key of a mapping.
type Field struct {
	Key   string
	Line  int
	Value *yaml.Node // never an alias
}

// Text returns a file's content with LF line ends. The name appears in errors.
func Text(name string, data []byte) (string, error) {
	text, err := textfile.UTF8(name, data)
	if err != nil {
		return "", err
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), nil
}

// Parse reads a file's content. The name appears in errors.
func Parse(name string, data []byte) (*Document, error) {
	if err := (textfile.Limits{Bytes: MaxFileBytes}).CheckSize(name, len(data)); err != nil {
		return nil, err
	}
	text, err := Text(name, data)
	if err != nil {
		return nil, err
	}
	d := &Document{name: name}
	lines := strings.Split(text, "\n")
	start := firstNonBlank(lines, 0)
	if start == len(lines) || !isFence(lines[start]) {
		d.setBody(lines, start)
		return d, nil
	}

	end := start + 1
	for end < len(lines) && !isFence(lines[end]) {
		end++
	}
	if end == len(lines) {
		return nil, d.Errorf(start+1, `the front matter that starts here has no closing "---"`)
	}
	d.HasMatter = true
	d.setBody(lines, firstNonBlank(lines, end+1))
	if len(strings.Join(lines[start:end], "\n")) > maxMatterBytes {
		return nil, d.Errorf(start+1, "the front matter is larger than the limit of %d KiB", maxMatterBytes>>10)
	}
	clear(lines[:start+1]) // blank lines keep the numbers of those below
	return d, d.parseMatter(lines[:end])
}

func isFence(line string) bool { return strings.TrimRight(line, " \t\u00a0") == "---" }

func firstNonBlank(lines []string, from int) int {
	for from < len(lines) && strings.TrimSpace(lines[from]) == "" {
		from++
	}
	return from
}

func (d *Document) setBody(lines []string, from int) {
	d.Body = strings.TrimRight(strings.Join(lines[from:], "\n"), " \t\n")
	d.BodyLine = from + 1
}

func (d *Document) parseMatter(lines []string) error {
	for i, line := range lines {
		if strings.ContainsFunc(line, func(r rune) bool { return r != '\t' && unicode.IsControl(r) }) {
			return d.Errorf(i+1, "this line has a control character, such as a terminal's colour code")
		}
		lines[i] = strings.ReplaceAll(line, "\u00a0", " ") // as text from a web page has them
	}
	root, err := decode(lines)
	if err != nil {
		root, err = decode(quoteLooseValues(lines))
	}
	if err != nil {
		return d.syntaxError(lines, err)
	}
	if root == nil {
		return nil
	}
	if _, err := d.expandedSize(root, 1); err != nil {
		return err
	}
	d.Fields, err = d.Mapping(root, "the front matter")
	return err
}

// expandedSize returns about how many bytes node has with its aliases written
// out. It stops at the limits, so a few lines cannot stand for gigabytes.
func (d *Document) expandedSize(node *yaml.Node, depth int) (int, error) {
	value := Resolve(node)
	if len(value.Content) > 0 && depth > schema.DefaultMaxDepth {
		return 0, d.Errorf(node.Line, "the front matter is nested deeper than the limit of %d levels", schema.DefaultMaxDepth)
	}
	size := len(value.Value) + 1
	for _, child := range value.Content {
		childSize, err := d.expandedSize(child, depth+1)
		if err != nil {
			return 0, err
		}
		size += childSize
		if size > maxExpandedBytes {
			return 0, d.Errorf(child.Line, "aliases take the front matter past the limit of %d KiB", maxExpandedBytes>>10)
		}
	}
	return size, nil
}

// decode returns nil if the lines hold no value.
func decode(lines []string) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(strings.NewReader(strings.Join(lines, "\n") + "\n"))
	var document, second yaml.Node
	err := decoder.Decode(&document)
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	// YAML ends a document at a line that is indented less than the first. The rest must not be lost.
	switch err := decoder.Decode(&second); {
	case err == nil:
		return nil, fmt.Errorf("yaml: line %d: a second document starts here", second.Line)
	case !errors.Is(err, io.EOF):
		return nil, err
	}
	return document.Content[0], nil
}

var yamlMessage = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
})

// syntaxError names the line and, where YAML's own words would not, the fix.
func (d *Document) syntaxError(lines []string, err error) error {
	match := yamlMessage().FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(match[1])
	for i, text := range lines {
		indent := text[:len(text)-len(strings.TrimLeft(text, " \t"))]
		switch {
		case strings.Trim(indent, " ") != "" && indent != text:
			return d.Errorf(i+1, "indent the front matter with plain spaces, not tabs")
		case strings.Contains(text, "[*") || strings.Contains(text, ", *"):
			return d.Errorf(i+1, `put a value that starts with "*" in quotes`)
		}
	}
	return d.Errorf(max(line, 1), "the front matter is not valid YAML: %s", match[2])
}

// Mapping returns the fields of node, which what names in errors. An empty value has none.
func (d *Document) Mapping(node *yaml.Node, what string) ([]Field, error) {
	if IsEmpty(node) {
		return nil, nil
	}
	if node.Kind != yaml.MappingNode {
		return nil, d.Errorf(node.Line, `%s must be lines of "key: value", with a space after the colon`, what)
	}
	var fields []Field
	seen := map[string]bool{}
	for i := 0; i < len(node.Content); i += 2 {
		key := Resolve(node.Content[i])
		if seen[key.Value] {
			return nil, d.Errorf(key.Line, "%q is given twice", key.Value)
		}
		seen[key.Value] = true
		fields = append(fields, Field{Key: key.Value, Line: key.Line, Value: Resolve(node.Content[i+1])})
	}
	return fields, nil
}

// String returns a field's value, which must be text.
func (d *Document) String(f Field) (string, error) {
	switch {
	case IsEmpty(f.Value):
		return "", nil
	case f.Value.Kind != yaml.ScalarNode:
		return "", d.Errorf(f.Line, "%q must be text; put it in quotes", f.Key)
	}
	return strings.TrimSpace(f.Value.Value), nil
}

// Errorf returns an error about a line of the file.
func (d *Document) Errorf(line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", d.name, line, fmt.Errorf(format, args...))
}

// IsEmpty reports whether a key was given no value.
func IsEmpty(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag == "!!null" }

// Resolve returns what an alias stands for, and any other node as it is.
func Resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}
