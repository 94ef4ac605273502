package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/belay-go/belay/internal/schema"
)

// validText and compact bring values to the form in which the journal gives
// them back, so that a resumed run sends the same bytes as one that never stopped.

func validText(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

// compact returns a copy of data without spacing, or nil if it is not JSON.
func compact(data json.RawMessage) json.RawMessage {
	var buf bytes.Buffer
	if json.Compact(&buf, data) != nil {
		return nil
	}
	return buf.Bytes()
}

// checkJSON refuses a value that the journal could not store and give back. Nil is no value.
func checkJSON(data json.RawMessage, maxDepth int) error {
	if err := schema.CheckDepth(data, maxDepth); err != nil {
		return err
	}
	if data != nil && !json.Valid(data) {
		return errors.New("it is not JSON")
	}
	return nil
}

func isObject(compacted json.RawMessage) bool { return len(compacted) > 0 && compacted[0] == '{' }

// firstChars returns at most n characters of s.
func firstChars(s string, n int) string {
	if len(s) <= n {
		return s
	}
	for i := range s {
		if n--; n < 0 {
			return s[:i]
		}
	}
	return s
}

// firstBytes returns at most n bytes of s, in whole characters.
func firstBytes(s string, n int) string {
	if len(s) <= n {
		return s
	}
	for n > 0 && !utf8.RuneStart(s[n]) {
		n--
	}
	return s[:max(n, 0)]
}
