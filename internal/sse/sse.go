// Package sse reads server-sent events, in time proportional to the input
// however long a line is.
package sse

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strconv"
	"time"

	"github.com/belay-go/belay/internal/pieces"
)

var (
	// ErrTooLarge reports an event that passes a [Reader]'s limit.
	ErrTooLarge = errors.New("an event of the stream is larger than the limit")

	// ErrUnterminated comes with a last event that lacks its blank line.
	ErrUnterminated = errors.New("the stream ended inside an event")
)

// An Event is one block of fields. Any of them may be absent: a server sends an
// id alone to make a stream resumable.
type Event struct {
	Type  string
	Data  []byte // valid until the next call of [Reader.Next]; see [Reader.Keep]
	ID    string
	HasID bool          // an empty id is not a missing one: it clears the last
	Retry time.Duration // the wait before reconnecting, or zero
}

// A Reader reads events from a stream.
type Reader struct {
	// MaxEventSize limits the bytes of one event's lines of data, as they are sent. Zero means no limit.
	MaxEventSize int

	in      *bufio.Reader
	pieces  pieces.Buffer // of the line that is being read
	line    []byte
	long    bool // line has memory of its own
	data    []byte
	size    int  // of the lines that gave data
	started bool // the first line, which may have a byte order mark, was read
	afterCR bool // the last line ended with a CR, which an LF may follow
}

// NewReader returns a reader of the events in r.
func NewReader(r io.Reader) *Reader { return &Reader{in: bufio.NewReader(r)} }

// Next returns the next event, or [io.EOF] at the end of the stream. If the
// stream ends before the blank line that ends an event, Next returns what there
// is of it with [ErrUnterminated].
func (r *Reader) Next() (Event, error) {
	var event Event
	hasFields := false
	r.data = r.data[:0]
	r.size = 0
	for {
		err := r.readLine()
		atEOF := errors.Is(err, io.EOF)
		if err != nil && !atEOF {
			return Event{}, err
		}
		blank := len(bytes.TrimSpace(r.line)) == 0
		if !blank && r.readField(&event) {
			hasFields = true
		}
		switch {
		case atEOF && hasFields:
			return event, ErrUnterminated
		case atEOF:
			return Event{}, io.EOF
		case blank && hasFields:
			return event, nil
		}
	}
}

// Keep leaves the latest event's Data to the caller for good.
func (r *Reader) Keep() { r.data = nil }

// readField adds the current line to event, and reports whether it is a known field.
func (r *Reader) readField(event *Event) bool {
	name, value, _ := bytes.Cut(r.line, []byte(":"))
	value = bytes.TrimPrefix(value, []byte(" "))
	switch string(bytes.TrimSpace(name)) {
	case "data":
		r.size += len(r.line) + 1
		if r.long && len(r.data) == 0 {
			r.data = value
		} else {
			r.data = append(r.data, value...)
		}
		r.data = append(r.data, '\n')
		event.Data = r.data[:len(r.data)-1]
	case "event":
		event.Type = string(bytes.TrimSpace(value))
	case "id":
		if bytes.IndexByte(value, 0) >= 0 {
			return false
		}
		event.ID = string(value)
		event.HasID = true
	case "retry":
		ms, err := strconv.ParseUint(string(bytes.TrimSpace(value)), 10, 32)
		if err != nil {
			return false
		}
		event.Retry = time.Duration(ms) * time.Millisecond
	default:
		return false
	}
	return true
}

// readLine reads up to the next CR, LF or CRLF into r.line.
func (r *Reader) readLine() error {
	var err error
	for ended := false; !ended && err == nil; {
		ended, err = r.readPiece()
	}
	line, reused := r.pieces.Take()
	r.line = line
	r.long = !reused
	if !r.started {
		r.started = true
		r.line = bytes.TrimPrefix(r.line, []byte("\uFEFF"))
	}
	return err
}

// readPiece adds what is buffered of the current line, and reports whether that ends it.
func (r *Reader) readPiece() (bool, error) {
	if _, err := r.in.Peek(1); err != nil {
		return false, err
	}
	buffered, _ := r.in.Peek(r.in.Buffered())
	if r.afterCR && buffered[0] == '\n' {
		r.afterCR = false
		_, err := r.in.Discard(1)
		return false, err
	}

	piece, _, ended := bytes.Cut(buffered, []byte("\n"))
	piece, _, r.afterCR = bytes.Cut(piece, []byte("\r"))
	ended = ended || r.afterCR
	if r.MaxEventSize > 0 && r.size+r.pieces.Len()+len(piece) > r.MaxEventSize {
		return false, ErrTooLarge
	}
	r.pieces.Append(piece)

	used := len(piece)
	if ended {
		used++
	}
	_, err := r.in.Discard(used)
	return ended, err
}
