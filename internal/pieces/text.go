package pieces

import "strings"

// A Text is a [Buffer] for a string. It must be emptied by Reset, unless String
// was called after the last Append. The zero value is empty.
type Text struct {
	start string // a text that comes in one piece is never copied
	rest  Buffer
}

// Append adds s.
func (t *Text) Append(s string) {
	if t.Len() == 0 {
		t.start = s
		return
	}
	add(&t.rest, s)
}

// Len returns the number of bytes so far.
func (t *Text) Len() int { return len(t.start) + t.rest.Len() }

// String returns the text so far. It copies all of it if any was added since the last call.
func (t *Text) String() string {
	if t.rest.Len() > 0 {
		var whole strings.Builder
		whole.Grow(t.Len())
		whole.WriteString(t.start)
		t.rest.drain(func(data []byte) { whole.Write(data) })
		t.start = whole.String()
	}
	return t.start
}

// Reset empties the text.
func (t *Text) Reset() {
	t.start = ""
	t.rest.Reset()
}
