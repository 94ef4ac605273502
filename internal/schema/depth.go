package schema

import "fmt"

// DefaultMaxDepth is the limit on JSON nesting.
const DefaultMaxDepth = 200

// CheckDepth refuses JSON that nests deeper than limit, without decoding it.
func CheckDepth(data []byte, limit int) error {
	depth, quoted := 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == '{' || c == '[':
			if depth++; depth > limit {
				return fmt.Errorf("JSON is nested deeper than the limit of %d levels", limit)
			}
		case c == '}' || c == ']':
			depth--
		}
	}
	return nil
}
