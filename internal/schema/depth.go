package schema

import (
	"bytes"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

// DefaultMaxDepth is the limit on JSON nesting.
const DefaultMaxDepth = 200

// Once decoded, an item takes some fifty times the memory of the shortest JSON for one.
const (
	MaxListItems = 100_000 // of one list or object
	MaxItems     = 500_000 // the keys and values of a whole text
)

// CheckDepth refuses JSON that nests deeper than limit, without decoding it.
// It stops at a syntax error, which is the decoder's to report.
func CheckDepth(data []byte, limit int) error { return CheckShape(data, limit, len(data)) }

// CheckShape is [CheckDepth] that also refuses a list or object of more than maxItems.
func CheckShape(data []byte, maxDepth, maxItems int) error {
	mayBeWide := len(data) > 2*maxItems
	if !mayBeWide && bytes.Count(data, []byte("{"))+bytes.Count(data, []byte("[")) <= maxDepth {
		return nil
	}
	decoder := newScanner(data)
	for decoder.StackDepth() <= maxDepth {
		if _, err := decoder.ReadToken(); err != nil {
			return nil //nolint:nilerr // the end of the data, or a syntax error
		}
		if mayBeWide && itemsSoFar(decoder) > int64(maxItems) {
			return fmt.Errorf("a JSON list or object has more than the limit of %d items", maxItems)
		}
	}
	return fmt.Errorf("JSON is nested deeper than the limit of %d levels", maxDepth)
}

// CheckItems refuses JSON with more than [MaxItems] keys and values in all, without
// decoding it. It stops at a syntax error, which is the decoder's to report.
func CheckItems(data []byte) error {
	if len(data) <= MaxItems {
		return nil
	}
	decoder := newScanner(data)
	for items := 0; items <= MaxItems; {
		token, err := decoder.ReadToken()
		if err != nil {
			return nil //nolint:nilerr // the end of the data, or a syntax error
		}
		if kind := token.Kind(); kind != ']' && kind != '}' {
			items++
		}
	}
	return fmt.Errorf("the JSON has more than the limit of %d keys and values", MaxItems)
}

func newScanner(data []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// itemsSoFar counts what has been read of the innermost open list or object.
func itemsSoFar(decoder *jsontext.Decoder) int64 {
	kind, tokens := decoder.StackIndex(decoder.StackDepth())
	if kind == '{' {
		return tokens / 2
	}
	return tokens
}

// isQuickToCompile reports whether reading a schema takes no more than a few
// seconds. The validator reads each byte once for every level above it.
func isQuickToCompile(data []byte) bool {
	const (
		maxBytesRead   = 50_000_000
		bytesPerObject = 1000 // a subschema costs as much as reading so many
	)
	var read int64
	decoder := newScanner(data)
	for read <= maxBytesRead {
		start := decoder.InputOffset()
		token, err := decoder.ReadToken()
		if err != nil {
			return true // the end of the data, or a syntax error
		}
		read += (decoder.InputOffset() - start) * int64(decoder.StackDepth())
		if token.Kind() == '{' {
			read += bytesPerObject
		}
	}
	return false
}
