package textfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"github.com/tidwall/jsonc"

	"github.com/belay-go/belay/internal/schema"
)

// ReadJSON returns the content of a JSON file as compact standard JSON, with
// its keys in order. The file may have comments and trailing commas.
func ReadJSON(path string) (json.RawMessage, error) {
	data, err := Read(path, Limits{})
	if err != nil {
		return nil, err
	}
	root, err := Parse(path, data, Limits{})
	if err != nil {
		return nil, err
	}
	if !root.Exists() {
		return nil, fmt.Errorf("%s is empty", path)
	}
	if err := root.checkKeys(); err != nil {
		return nil, err
	}
	return root.JSON(), nil
}

// Parse reads JSON that may have comments and trailing commas. A file with
// nothing else gives a Value that does not exist.
func Parse(name string, data []byte, limits Limits) (Value, error) {
	if err := limits.CheckSize(name, len(data)); err != nil {
		return Value{}, err
	}
	text, err := decode(name, data)
	if err != nil {
		return Value{}, err
	}
	return parse(&file{name: name, text: text}, text, limits)
}

// FromJSON is [Parse] for JSON that was made from a file in another syntax, so
// that its lines would mean nothing to the user.
func FromJSON(name string, data []byte, limits Limits) (Value, error) {
	return parse(&file{name: name}, data, limits)
}

func parse(f *file, text []byte, limits Limits) (Value, error) {
	plain := blank(text)
	if err := checkUTF8(f.name, plain); err != nil {
		return Value{}, err
	}
	start := len(plain) - len(bytes.TrimLeft(plain, space))
	if start == len(plain) {
		return Value{file: f}, nil
	}
	if err := schema.CheckDepth(plain, limits.depth()); err != nil {
		return Value{}, fmt.Errorf("%s: %w", f.name, err)
	}
	if !json.Valid(plain) {
		return Value{}, explain(f, plain)
	}
	root := gjson.Parse(string(bytes.TrimRight(plain[start:], space)))
	root.Index = start
	return Value{file: f, node: root, offset: start}, nil
}

const space = " \t\r\n"

// blank turns comments and trailing commas into spaces, so offsets stay true.
func blank(text []byte) []byte {
	plain := bytes.ReplaceAll(text, []byte("\r"), []byte("\n")) // a lone CR ends a comment too
	return jsonc.ToJSON(plain)
}

// explain words a syntax error. It quotes one character at most, since the
// rest of the line may be a credential.
func explain(f *file, plain []byte) error {
	// With a space after it, a cut-off file fails past its own last byte.
	syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(append(plain, ' '), new(struct{})))
	if !ok {
		return fmt.Errorf("%s is not valid JSON", f.name)
	}
	offset := int(syntax.Offset) - 1
	if offset >= len(plain) {
		end := len(bytes.TrimRight(plain, space))
		return f.at(end, errors.New("the file ends too early; a closing quote or bracket is missing"))
	}
	r, _ := utf8.DecodeRune(plain[offset:])
	cause := syntax.Error()
	switch {
	case strings.Contains(cause, "escape"):
		cause = `a backslash in a string must be doubled, as in "C:\\Users"`
	case r == '\n' && strings.Contains(cause, "in string"):
		cause = "the line ends inside a string; its closing quote is missing"
	case strings.ContainsRune("'‘’“”„", r):
		cause = fmt.Sprintf(`JSON needs a straight double quote (") in place of %c`, r)
	case bytes.HasPrefix(plain[offset:], []byte("/*")):
		cause = "this comment is never closed with */"
	case r == '#':
		cause = "a comment starts with //, not #"
	case r == '"' && strings.Contains(cause, "after"):
		cause = "a comma or a colon is missing before this"
	case r == '`':
		cause = "a Markdown fence is not JSON; delete the lines with ```"
	case r > unicode.MaxASCII || r < ' ' && r != '\n':
		cause = fmt.Sprintf("the character %#U cannot stand here; retype it", r)
	}
	return f.at(offset, errors.New(cause))
}

type file struct {
	name string
	text []byte // nil if places in it are not known

	eol, unit string // its line ending and indentation, once an edit has asked
}

func (f *file) at(offset int, err error) error { return at(f.name, f.text, offset, err) }

// A Value is a JSON value that knows its place in its file.
type Value struct {
	Key string // its name, if it is a member of an object

	file   *file
	node   gjson.Result
	offset int  // of its key if it has one
	made   bool // stands in for what the file has at offset
}

// Exists reports whether v is there and is not null.
func (v Value) Exists() bool { return v.node.Type != gjson.Null }

// IsObject reports whether v is an object.
func (v Value) IsObject() bool { return v.node.IsObject() }

// IsList reports whether v is an array.
func (v Value) IsList() bool { return v.node.IsArray() }

// Text returns a string's content, or a number or a boolean as it was typed.
func (v Value) Text() (string, bool) {
	switch v.node.Type {
	case gjson.String:
		return strings.Clone(v.node.Str), true // or it would keep the whole file in memory
	case gjson.Number, gjson.True, gjson.False:
		return strings.Clone(v.node.Raw), true
	}
	return "", false
}

// JSON returns v as compact standard JSON, or nil if it does not exist.
func (v Value) JSON() json.RawMessage {
	if !v.Exists() {
		return nil
	}
	var out bytes.Buffer
	_ = json.Compact(&out, []byte(v.node.Raw)) // Parse has checked it
	return out.Bytes()
}

// With returns a member at v's place that holds content, which must marshal.
func (v Value) With(key string, content any) Value {
	data, _ := json.Marshal(content)
	return Value{Key: key, file: v.file, node: gjson.ParseBytes(data), offset: v.offset, made: true}
}

// Errorf returns an [*Error] at v's place.
func (v Value) Errorf(format string, args ...any) error {
	return v.file.at(v.offset, fmt.Errorf(format, args...))
}

// Items yields an array's elements, or an object's members, in order.
func (v Value) Items(yield func(Value) bool) {
	if v.node.Type != gjson.JSON {
		return
	}
	v.node.ForEach(func(key, node gjson.Result) bool {
		item := Value{Key: strings.Clone(key.Str), file: v.file, node: node, offset: node.Index, made: v.made}
		if v.made {
			item.offset = v.offset
		} else if key.Type == gjson.String {
			item.offset = key.Index
		}
		return yield(item)
	})
}

// Get returns the member that a path of keys leads to. It may not exist.
func (v Value) Get(path ...string) Value {
	for _, key := range path {
		found := Value{Key: key, file: v.file, offset: v.offset}
		if v.IsObject() {
			for member := range v.Items {
				if member.Key == key {
					found = member
				}
			}
		}
		v = found
	}
	return v
}

// Members returns an object's members. A repeated key is an error, because
// programs differ in which of the two they take.
func (v Value) Members() ([]Value, error) {
	if v.Exists() && !v.IsObject() {
		return nil, v.Errorf("%s must be an object, in { }", v.label())
	}
	var members []Value
	seen := map[string]bool{}
	for member := range v.Items {
		if seen[member.Key] {
			return nil, member.Errorf("%q is given twice; keep one", member.Key)
		}
		seen[member.Key] = true
		members = append(members, member)
	}
	return members, nil
}

func (v Value) label() string {
	if v.Key == "" {
		return "this"
	}
	return fmt.Sprintf("%q", v.Key)
}

func (v Value) checkKeys() error {
	if v.IsObject() {
		if _, err := v.Members(); err != nil {
			return err
		}
	}
	for item := range v.Items {
		if err := item.checkKeys(); err != nil {
			return err
		}
	}
	return nil
}
