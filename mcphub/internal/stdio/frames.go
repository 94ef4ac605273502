package stdio

import (
	"bufio"
	"bytes"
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

func (f *frames) next() (jsonrpc.Message, error) {
	for {
		var line []byte
		if len(f.batch) > 0 {
			line, f.batch = f.batch[0], f.batch[1:]
		} else {
			var err error
			if line, err = f.line(); err != nil {
				return nil, err
			}
			if bytes.HasPrefix(line, []byte("[")) && json.Unmarshal(line, &f.batch) == nil {
				continue
			}
		}
		if msg, err := jsonrpc.DecodeMessage(line); err == nil {
			return msg, nil
		}
		// Skipping a reply that is only too deep to decode would leave its call waiting.
		if err := schema.CheckDepth(line, f.maxDepth); err != nil && bytes.Contains(line, []byte(`"jsonrpc"`)) {
			return nil, err
		}
		if len(line) > 0 {
			f.noise(line)
		}
	}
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
			chunk = slices.Concat(append(chunks, chunk)...)
		}
		if unfinished || len(bytes.TrimRight(chunk, "\r\n")) > f.maxBytes {
			return nil, fmt.Errorf("it sent a message larger than the limit of %d bytes", f.maxBytes)
		}
		return bytes.TrimPrefix(bytes.TrimSpace(chunk), []byte("\ufeff")), nil
	}
}
