// Package stored brings text and JSON to the form in which a journal gives them
// back, so that a resumed run sends the same bytes as one that never stopped.
package stored

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/belay-go/belay/internal/schema"
)

// Text returns s as valid UTF-8.
func Text(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

// Compact returns a copy of data without spacing, or nil if it is not JSON.
func Compact(data json.RawMessage) json.RawMessage {
	var buf bytes.Buffer
	if json.Compact(&buf, data) != nil {
		return nil
	}
	return buf.Bytes()
}

// Canonical returns data in a form that key order and spacing do not change, or
// data itself if it is not JSON. Stored hashes rest on this form.
func Canonical(data json.RawMessage) json.RawMessage {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var value any
	if decoder.Decode(&value) != nil {
		return data
	}
	sorted, _ := json.Marshal(value) // what was decoded always marshals
	return sorted
}

// CheckJSON refuses a value that a journal could not store and give back. Nil is no value.
func CheckJSON(data json.RawMessage) error {
	if err := schema.CheckDepth(data, schema.DefaultMaxDepth); err != nil {
		return err
	}
	if data != nil && !json.Valid(data) {
		return errors.New("it is not JSON")
	}
	return nil
}

// IsObject reports whether valid JSON with no leading space, as [Compact] returns, is an object.
func IsObject(data json.RawMessage) bool { return len(data) > 0 && data[0] == '{' }

// FirstChars returns at most n characters of s.
func FirstChars(s string, n int) string {
	if len(s) <= n {
		return s
	}
	count := 0
	for i := range s {
		if count >= n {
			return s[:i]
		}
		count++
	}
	return s
}

// FirstBytes returns at most n bytes of s, in whole characters.
func FirstBytes(s string, n int) string {
	if len(s) <= n {
		return s
	}
	for n > 0 && !utf8.RuneStart(s[n]) {
		n--
	}
	return s[:max(n, 0)]
}

// Paragraphs joins the texts that are not empty with blank lines.
func Paragraphs(texts ...string) string {
	var kept []string
	for _, text := range texts {
		if text != "" {
			kept = append(kept, text)
		}
	}
	return strings.Join(kept, "\n\n")
}

// CheckID returns an error unless id can name a session or its owner.
func CheckID(id string) error {
	const maxBytes = 200
	if len(id) > maxBytes || !utf8.ValidString(id) || strings.ContainsFunc(id, unicode.IsControl) {
		return fmt.Errorf("a session id or owner must be printable text of at most %d bytes", maxBytes)
	}
	return nil
}

// Intersect returns the names that both lists allow. A nil list allows all.
func Intersect(a, b []string) []string {
	switch {
	case a == nil:
		return slices.Clone(b)
	case b == nil:
		return slices.Clone(a)
	}
	return slices.DeleteFunc(slices.Clone(a), func(name string) bool { return !slices.Contains(b, name) })
}

// SameJSON reports whether a and b differ in no more than spaces, escapes and
// the order of keys. With a key that is given twice, it cannot tell.
func SameJSON(a, b json.RawMessage) bool {
	var values [2]any
	for i, data := range []json.RawMessage{a, b} {
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		if !jsontext.Value(data).IsValid() || decoder.Decode(&values[i]) != nil {
			return false
		}
	}
	return reflect.DeepEqual(values[0], values[1])
}
