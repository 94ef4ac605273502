package remote

import (
	"bytes"
	"fmt"
	"io"

	"github.com/belay-go/belay/mcphub/internal/clock"
)

// eventOverhead allows for an event's id and field names, which are not part of its message.
const eventOverhead = 256

// A body bounds a reply, or each event of a stream, and counts its bytes as signs of life.
type body struct {
	io.ReadCloser
	limit    int
	events   bool
	timer    *clock.Clock
	tooLarge func(error)
	release  func()

	size    int  // of the message so far
	midLine bool // the current line has text
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.timer.Touch()
	if b.fits(p[:n]) {
		return n, err
	}
	err = fmt.Errorf("it sent a message larger than the limit of %d bytes", b.limit)
	if b.tooLarge != nil {
		b.tooLarge(err)
	}
	_ = b.Close() // or the SDK would drain it
	return 0, err
}

func (b *body) fits(data []byte) bool {
	if !b.events {
		b.size += len(data)
		return b.size <= b.limit
	}
	for line := range bytes.Lines(data) {
		if b.size += len(line); b.size > b.limit+eventOverhead {
			return false
		}
		b.midLine = b.midLine || len(bytes.TrimRight(line, "\r\n")) > 0
		if line[len(line)-1] == '\n' {
			if !b.midLine {
				b.size = 0
			}
			b.midLine = false
		}
	}
	return true
}

func (b *body) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}
