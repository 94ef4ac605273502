package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/belay-go/belay/internal/literal"
	"github.com/belay-go/belay/internal/schema"
)

const noArguments = "{}"

// A RawCall is a call as the server wrote it.
type RawCall struct {
	ID, Name, Arguments string
}

// Arguments returns a call's arguments, whether they came as a string of JSON or as JSON.
func Arguments(r gjson.Result) string {
	if r.Type == gjson.String || r.Type == gjson.Null {
		return r.Str
	}
	return r.Raw
}

func isAbsent(arguments string) bool {
	arguments = strings.TrimSpace(arguments)
	return arguments == "" || arguments == "null"
}

// parseArguments returns the one compact JSON object that text stands for, or
// "{}" and false if there is none.
func parseArguments(text string) (json.RawMessage, bool) {
	text = strings.TrimSpace(text)
	for strings.HasPrefix(text, `"`) && gjson.Valid(text) { // small models encode them twice
		text = strings.TrimSpace(gjson.Parse(text).Str)
	}
	if isAbsent(text) || text == "[]" { // PHP's empty object
		return json.RawMessage(noArguments), true
	}
	objects := DistinctObjects(text)
	if objects == nil {
		objects = nearJSON(text)
	}
	if len(objects) != 1 {
		return json.RawMessage(noArguments), false
	}
	return objects[0], true
}

// nearJSON returns the object that text holds in a code fence or in another
// language's spelling, or nil.
func nearJSON(text string) [][]byte {
	if inner, fenced := strings.CutPrefix(text, "```"); fenced {
		text = strings.TrimPrefix(strings.TrimSuffix(inner, "```"), "json")
	}
	value, ok := literal.Parse(text)
	if !ok {
		return nil
	}
	return DistinctObjects(value)
}

// DistinctObjects returns the JSON objects that follow one another in text,
// compacted, or nil if text holds anything else. Some servers start a call's
// arguments with "{}", or send them again at the end, so an empty object beside
// others is left out, and so is a repeat.
func DistinctObjects(text string) [][]byte {
	data := []byte(text)
	if schema.CheckDepth(data, schema.DefaultMaxDepth) != nil {
		return nil
	}
	if object, ok := compactObject(data); ok {
		return [][]byte{object}
	}

	var objects [][]byte
	seen := map[string]bool{}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for {
		value, err := decoder.ReadValue()
		if errors.Is(err, io.EOF) {
			break
		}
		object, ok := compactObject(value)
		if err != nil || !ok {
			return nil
		}
		if !seen[string(object)] && string(object) != noArguments {
			objects = append(objects, object)
		}
		seen[string(object)] = true
	}
	if len(objects) == 0 && seen[noArguments] {
		return [][]byte{[]byte(noArguments)}
	}
	return objects
}

func compactObject(data []byte) ([]byte, bool) {
	var compact bytes.Buffer
	if json.Compact(&compact, data) != nil || compact.Bytes()[0] != '{' {
		return nil, false
	}
	return compact.Bytes(), true
}

// WithoutRepeats returns the items of a reply, less each call that only repeats
// another: one with the same id and name, and the same arguments or none. For
// an item that is no call, callOf returns the zero value.
func WithoutRepeats[T any](items []T, callOf func(T) RawCall) []T {
	if len(items) < 2 {
		return items
	}
	calls := make([]RawCall, len(items))
	count := map[string]int{}
	for i, item := range items {
		calls[i] = callOf(item)
		count[calls[i].ID]++
	}

	hasArguments := map[RawCall]bool{} // by id and name
	for i, c := range calls {
		if c.ID == "" || count[c.ID] == 1 {
			continue
		}
		if arguments, ok := parseArguments(c.Arguments); ok {
			calls[i].Arguments = string(arguments)
		}
		if calls[i].Arguments != noArguments {
			hasArguments[RawCall{ID: c.ID, Name: c.Name}] = true
		}
	}

	var kept []T
	seen := map[RawCall]bool{}
	for i, c := range calls {
		placeholder := c.Arguments == noArguments && hasArguments[RawCall{ID: c.ID, Name: c.Name}]
		if c.ID == "" || !seen[c] && !placeholder {
			kept = append(kept, items[i])
		}
		seen[c] = true
	}
	return kept
}
