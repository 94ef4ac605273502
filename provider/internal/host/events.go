package host

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/belay-go/belay/internal/pieces"
	"github.com/belay-go/belay/internal/sse"
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/provider/internal/failure"
	"github.com/belay-go/belay/provider/internal/wire"
)

// ReadEvents splits a body of server-sent events. A body of plain JSON is a
// single event: some servers answer so, under any Content-Type, when asked to stream.
func ReadEvents(body io.Reader) wire.Events {
	return func(yield func([]byte, error) bool) {
		in := bufio.NewReader(body)
		first, err := skipSpace(in)
		switch {
		case errors.Is(err, io.EOF):
		case err != nil:
			yield(nil, err)
		case first == '<':
			yield(nil, &failure.Error{Kind: llm.ErrBadReply, Message: "it is a web page; check the base URL", Rejected: true})
		case first == '{' || first == '[':
			yield(readAll(in))
		default:
			readSSE(sse.NewReader(in), yield)
		}
	}
}

func readAll(in io.Reader) ([]byte, error) {
	var body pieces.Buffer
	_, err := io.Copy(&body, in)
	data, _ := body.Take()
	return data, err
}

// skipSpace skips white space and a byte order mark, and returns the character after them.
func skipSpace(in *bufio.Reader) (rune, error) {
	for {
		c, _, err := in.ReadRune()
		if err != nil {
			return 0, err
		}
		if !strings.ContainsRune(" \t\r\n\uFEFF", c) {
			return c, in.UnreadRune()
		}
	}
}

func readSSE(events *sse.Reader, yield func([]byte, error) bool) {
	for {
		event, err := events.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		// Some servers leave out the last blank line.
		if err != nil && !errors.Is(err, sse.ErrUnterminated) {
			yield(nil, err)
			return
		}
		data := bytes.TrimSpace(event.Data)
		if len(data) == 0 || isKeepAlive(event.Type) {
			continue
		}
		events.Keep()
		if !yield(data, nil) {
			return
		}
	}
}

// isKeepAlive reports whether events of a type say nothing of the turn. Those
// that open a Responses stream repeat every tool, so they are best left unread.
func isKeepAlive(eventType string) bool {
	switch eventType {
	case "ping", "keepalive", "response.created", "response.in_progress":
		return true
	}
	return false
}
