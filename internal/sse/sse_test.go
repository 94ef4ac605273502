package sse

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

// readAll describes each event of a stream, and then how it ended.
func readAll(r *Reader) string {
	var b strings.Builder
	for {
		e, err := r.Next()
		if err == nil || errors.Is(err, ErrUnterminated) {
			fmt.Fprintf(&b, "%s%q", e.Type, e.Data)
		}
		if e.HasID {
			fmt.Fprintf(&b, "#%s", e.ID)
		}
		if e.Retry != 0 {
			fmt.Fprintf(&b, "@%v", e.Retry)
		}
		if err != nil {
			return b.String() + err.Error()
		}
		b.WriteByte(' ')
	}
}

func TestEventsAreReadWithAnyLineEndingInAnyPieces(t *testing.T) {
	for stream, want := range map[string]string{
		"":                                     `EOF`,
		"data: a\n\ndata:b\n\n":                `"a" "b" EOF`,
		"\uFEFFdata: a\n\n":                    `"a" EOF`,
		"data: a\ndata\ndata:  b\n\n":          `"a\n\n b" EOF`,
		": comment\n\n\nunknown: 1\n\n":        `EOF`,
		"event: ping \ndata: a\n \ndata:b\n\n": `ping"a" "b" EOF`,
		"id: 7\nretry: 1500\n\nid\n\n":         `""#7@1.5s ""# EOF`,
		"id: a\x00\nretry: soon\n\n":           `EOF`,
		"data: a\n\ndata: b":                   `"a" "b"the stream ended inside an event`,
		"data: a\n":                            `"a"the stream ended inside an event`,
	} {
		for _, ending := range []string{"\n", "\r\n", "\r"} {
			text := strings.ReplaceAll(stream, "\n", ending)
			for _, in := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
				if got := readAll(NewReader(in)); got != want {
					t.Errorf("%q gave %s, want %s", text, got, want)
				}
			}
		}
	}
}

func TestTheLimitIsOnOneEvent(t *testing.T) {
	line := "data: " + strings.Repeat("x", 10_000) + "\n"
	r := NewReader(strings.NewReader(line + "\n" + line + "\n" + line + line + "\n"))
	r.MaxEventSize = 15_000
	for range 2 {
		if e, err := r.Next(); err != nil || len(e.Data) != 10_000 {
			t.Fatalf("got %d bytes and %v", len(e.Data), err)
		}
	}
	if _, err := r.Next(); !errors.Is(err, ErrTooLarge) {
		t.Errorf("error = %v, want ErrTooLarge", err)
	}
}

func TestTinyLinesCountAsTheyAreSent(t *testing.T) {
	r := NewReader(strings.NewReader(strings.Repeat("data: x\n", 200) + "\n"))
	r.MaxEventSize = 1000
	if _, err := r.Next(); !errors.Is(err, ErrTooLarge) {
		t.Errorf("error = %v, want ErrTooLarge", err)
	}
}

func TestABrokenStreamGivesItsErrorAndNoEvent(t *testing.T) {
	broken := errors.New("connection reset")
	e, err := NewReader(io.MultiReader(strings.NewReader("data: a\n"), iotest.ErrReader(broken))).Next()
	if !errors.Is(err, broken) || e.Data != nil {
		t.Errorf("got %q and %v", e.Data, err)
	}
}

func FuzzPiecesChangeNothing(f *testing.F) {
	f.Add("id: 1\r\ndata: a\r\r\ndata: b\n\n")
	f.Fuzz(func(t *testing.T, stream string) {
		whole := readAll(NewReader(strings.NewReader(stream)))
		if pieces := readAll(NewReader(iotest.OneByteReader(strings.NewReader(stream)))); pieces != whole {
			t.Errorf("whole %s, in pieces %s", whole, pieces)
		}
	})
}
