package schema

import (
	"net/url"
	"strings"

	"github.com/tidwall/gjson"
)

// An Index follows the local references of one schema. It reads each object on
// their way once, however many lead through it. It is not safe for concurrent use.
type Index struct {
	value    gjson.Result
	children map[string]*Index // nil until a reference leads through value
}

// NewIndex returns an index of the schema raw.
func NewIndex(raw []byte) *Index { return &Index{value: gjson.ParseBytes(raw)} }

// Lookup returns what a reference such as "#/$defs/Item" points to. It may not exist.
func (x *Index) Lookup(ref string) gjson.Result {
	ref, _ = url.PathUnescape(ref) // empty if it is malformed
	keys := strings.Split(ref, "/")
	if keys[0] != "#" {
		return gjson.Result{}
	}
	for _, key := range keys[1:] {
		x = x.child(strings.ReplaceAll(strings.ReplaceAll(key, "~1", "/"), "~0", "~"))
		if x == nil {
			return gjson.Result{}
		}
	}
	return x.value
}

func (x *Index) child(key string) *Index {
	if x.children == nil && x.value.Type == gjson.JSON {
		x.children = map[string]*Index{}
		for name, value := range x.value.ForEach { // a list's items are named by their positions
			x.children[name.String()] = &Index{value: value}
		}
	}
	return x.children[key]
}
