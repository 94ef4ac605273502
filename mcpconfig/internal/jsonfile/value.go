// Package jsonfile reads and edits JSON that people wrote by hand. Each value
// knows its place in the file, and an edit keeps comments, order and indentation.
package jsonfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/belay-go/belay/internal/textfile"
)

const whitespace = " \t\r\n"

// Parse reads JSON that may have comments and trailing commas. A file with
// nothing else gives a Value that does not exist.
func Parse(name string, data []byte, limits textfile.Limits) (Value, error) {
	parsed, err := textfile.ParseJSON(name, data, limits)
	if err != nil {
		return Value{}, err
	}
	start := len(parsed.Standard) - len(bytes.TrimLeft(parsed.Standard, whitespace))
	node := gjson.ParseBytes(bytes.Trim(parsed.Standard, whitespace))
	node.Index = start
	return Value{file: &file{name: name, text: parsed.Text}, node: node, offset: start}, nil
}

// ParseGenerated is [Parse] for JSON that a program made, whose lines would
// mean nothing to the user. Its values cannot be edited.
func ParseGenerated(name string, data []byte, limits textfile.Limits) (Value, error) {
	root, err := Parse(name, data, limits)
	root.file = &file{name: name}
	return root, err
}

type file struct {
	name string
	text []byte // nil if places in it are not known
}

// A Value is a JSON value that knows its place in its file.
type Value struct {
	Key string // its name, if it is a member of an object

	file      *file
	node      gjson.Result
	offset    int  // of its key if it has one
	generated bool // is not in the file, and reports its faults at offset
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
	return Value{Key: key, file: v.file, node: gjson.ParseBytes(data), offset: v.offset, generated: true}
}

// Errorf returns an [*textfile.Error] at v's place.
func (v Value) Errorf(format string, args ...any) error {
	return textfile.ErrorAt(v.file.name, v.file.text, v.offset, fmt.Errorf(format, args...))
}

// Items yields an array's elements, or an object's members, in order.
func (v Value) Items(yield func(Value) bool) {
	if v.node.Type != gjson.JSON {
		return
	}
	v.node.ForEach(func(key, node gjson.Result) bool {
		item := Value{Key: strings.Clone(key.Str), file: v.file, node: node, offset: node.Index, generated: v.generated}
		if v.generated {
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
		if len(members) == maxItems {
			return nil, v.tooManyItems()
		}
		seen[member.Key] = true
		members = append(members, member)
	}
	return members, nil
}

// maxItems limits one object or list. An item takes many times its own bytes in memory.
const maxItems = 100_000

func (v Value) tooManyItems() error {
	return v.Errorf("%s has more than the limit of %d items", v.label(), maxItems)
}

func (v Value) label() string {
	if v.Key == "" {
		return "this"
	}
	return fmt.Sprintf("%q", v.Key)
}
