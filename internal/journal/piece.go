package journal

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/belay-go/belay/internal/stored"
	"github.com/belay-go/belay/llm"
)

// pieceBytes is the most of one field that an entry holds itself. A longer field
// is stored in piece entries, so that neither the encoder nor a store copies it whole.
const pieceBytes = 256 << 10

// A field is a place in an entry that may be long. Either text or raw is set.
type field struct {
	path string // the Key of its pieces
	text *string
	raw  *json.RawMessage
}

func (e *Entry) fields() []field {
	fields := []field{{path: "text", text: &e.Text}}
	if e.Message == nil {
		return fields
	}
	for i := range e.Message.Parts {
		part := &e.Message.Parts[i]
		path := "message/parts/" + strconv.Itoa(i)
		fields = append(fields, field{path: path + "/text", text: &part.Text})
		if part.Call != nil {
			fields = append(fields, field{path: path + "/call/arguments", raw: &part.Call.Arguments})
		}
	}
	if replay := e.Message.Replay; replay != nil {
		fields = append(fields, field{path: "message/replay/data", raw: &replay.Data})
	}
	return fields
}

// take empties the field and returns its value, if that is long. What would not
// come back the same from a JSON string stays where it is.
func (f field) take() (value string) {
	switch {
	case f.text != nil && len(*f.text) > pieceBytes && utf8.ValidString(*f.text):
		value = *f.text
		*f.text = ""
	case f.raw != nil && len(*f.raw) > pieceBytes && utf8.Valid(*f.raw) && json.Valid(*f.raw):
		value = unsafe.String(&(*f.raw)[0], len(*f.raw)) //nolint:gosec // it is only encoded
		*f.raw = nil
	}
	return value
}

// put gives the field the value that pieces spell, and reports whether that is a fit one.
func (f field) put(pieces []string) bool {
	value := strings.Join(pieces, "")
	if f.text != nil {
		*f.text = value
		return true
	}
	*f.raw = json.RawMessage(value)
	return json.Valid(*f.raw)
}

// isLong reports whether some field of e may be longer than a piece.
func (e *Entry) isLong() bool {
	m := e.Message
	return len(e.Text) > pieceBytes || m != nil && (Weight(m) > pieceBytes || m.Replay != nil && len(m.Replay.Data) > pieceBytes)
}

// split returns the entries that e is stored as: the pieces of its long fields,
// and then the rest of it.
func (e *Entry) split() []*Entry {
	if !e.isLong() {
		return []*Entry{e}
	}
	rest := *e
	rest.Message = clone(e.Message)
	var entries []*Entry
	for _, f := range rest.fields() {
		for value := f.take(); value != ""; {
			piece := stored.FirstBytes(value, pieceBytes)
			entries = append(entries, &Entry{Version: e.Version, Kind: KindPiece, Time: e.Time, Key: f.path, Text: piece})
			value = value[len(piece):]
		}
	}
	rest.Pieces = len(entries)
	return append(entries, &rest)
}

// clone returns a copy of m whose fields can be taken.
func clone(m *llm.Message) *llm.Message {
	if m == nil {
		return nil
	}
	c := *m
	c.Parts = slices.Clone(m.Parts)
	for i, part := range c.Parts {
		if part.Call != nil {
			c.Parts[i].Call = new(*part.Call)
		}
	}
	if m.Replay != nil {
		c.Replay = new(*m.Replay)
	}
	return &c
}

// join undoes split: it puts the pieces that came before e back into it.
func (e *Entry) join(pieces []*Entry) error {
	byPath := map[string][]string{}
	for _, piece := range pieces {
		byPath[piece.Key] = append(byPath[piece.Key], piece.Text)
	}
	for _, f := range e.fields() {
		if texts := byPath[f.path]; texts != nil && f.put(texts) {
			delete(byPath, f.path)
		}
	}
	if len(pieces) != e.Pieces || len(byPath) > 0 {
		return errDamaged
	}
	return nil
}
