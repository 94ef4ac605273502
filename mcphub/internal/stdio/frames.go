package stdio

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/belay-go/belay/internal/schema"
)

// frames reads JSON-RPC messages, one to a line, from among whatever else a server prints.
type frames struct {
	in       *bufio.Reader
	maxBytes int
	maxDepth int
	noise    func(line []byte)
	batch    []json.RawMessage // what is left of one; revision 2025-03-26 allows them
}

// next returns the next message. A reply that cannot be read becomes the failure
// of its request, which would else be left waiting.
func (f *frames) next() (jsonrpc.Message, error) {
	for {
		var line []byte
		if len(f.batch) > 0 {
			line, f.batch = f.batch[0], f.batch[1:]
		} else {
			var err error
			if line, err = f.line(); err != nil {
				return f.skipped(err)
			}
			if bytes.HasPrefix(line, []byte("[")) && json.Unmarshal(line, &f.batch) == nil {
				continue
			}
		}
		if msg, err := jsonrpc.DecodeMessage(line); err == nil {
			return msg, nil
		}
		var e envelope
		if e.add(line); e.replyTo().IsValid() {
			cause := cmp.Or(schema.CheckDepth(line, f.maxDepth), errors.New("its reply is not valid JSON-RPC"))
			return &jsonrpc.Response{ID: e.replyTo(), Error: cause}, nil
		}
		if len(line) > 0 {
			f.noise(line)
		}
	}
}

// tooLong is the start of a line that passed the limit.
type tooLong struct {
	envelope
	limit      int
	unfinished bool
}

func (e *tooLong) Error() string {
	return fmt.Sprintf("it sent a message larger than the limit of %d bytes", e.limit)
}

// line returns the next line, trimmed. It is valid until the next read.
func (f *frames) line() ([]byte, error) {
	var chunks [][]byte
	for size := 0; ; {
		chunk, err := f.in.ReadSlice('\n')
		size += len(chunk)
		unfinished := errors.Is(err, bufio.ErrBufferFull)
		if unfinished && size <= f.maxBytes+len("\r") {
			chunks = append(chunks, bytes.Clone(chunk))
			continue
		}
		if err != nil && size == 0 {
			return nil, io.EOF
		}
		if chunks != nil && !unfinished {
			chunk, chunks = slices.Concat(append(chunks, chunk)...), nil
		}
		if unfinished || len(bytes.TrimRight(chunk, "\r\n")) > f.maxBytes {
			long := &tooLong{limit: f.maxBytes, unfinished: unfinished}
			for _, part := range append(chunks, chunk) {
				long.add(part)
			}
			return nil, long
		}
		return bytes.TrimPrefix(bytes.TrimSpace(chunk), []byte("\ufeff")), nil
	}
}

// maxSkipped bounds the search for the end of a line that is too long.
const maxSkipped = 256 << 20

// skipped reads past a line that is too long, to find whose reply it is. If it is nobody's, err stands.
func (f *frames) skipped(err error) (jsonrpc.Message, error) {
	long, ok := errors.AsType[*tooLong](err)
	if !ok {
		return nil, err
	}
	for size := 0; long.unfinished; {
		if size > maxSkipped || !long.plausible() {
			return nil, err
		}
		chunk, err := f.in.ReadSlice('\n')
		long.add(chunk)
		size, long.unfinished = size+len(chunk), errors.Is(err, bufio.ErrBufferFull)
	}
	if id := long.replyTo(); id.IsValid() {
		return &jsonrpc.Response{ID: id, Error: err}, nil
	}
	return nil, err
}
