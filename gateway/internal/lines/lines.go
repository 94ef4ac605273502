// Package lines stands between a client's streams and the SDK, which ends a
// connection at the first line that it cannot take. Such a line is answered
// here, with the error that JSON-RPC has for it, and the connection goes on.
package lines

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/tidwall/gjson"

	"github.com/belay-go/belay/internal/schema"
)

// A Stream reads only a client's valid messages, a line each. It is not safe for
// concurrent reads. Each write must be a whole message.
type Stream struct {
	// TakesBatches is set once the client's revision is known to have them.
	TakesBatches atomic.Bool

	in      *bufio.Reader
	limit   int
	unread  []byte // of the latest valid line
	readErr error

	writing sync.Mutex
	out     io.Writer
}

// New returns the stream of a client whose lines may have up to limit bytes.
func New(in io.Reader, out io.Writer, limit int) *Stream {
	return &Stream{in: bufio.NewReader(in), out: out, limit: limit}
}

func (s *Stream) Write(p []byte) (int, error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.out.Write(p)
}

func (s *Stream) Read(p []byte) (int, error) {
	for len(s.unread) == 0 {
		if s.readErr != nil {
			return 0, s.readErr
		}
		if err := s.take(s.readLine()); err != nil {
			return 0, err
		}
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

// readLine returns the next line without the space around it. Of one that is too long it keeps only the start.
func (s *Stream) readLine() (line []byte, tooLong bool) {
	for {
		part, err := s.in.ReadSlice('\n')
		if !tooLong {
			line = append(line, bytes.TrimSuffix(part, []byte("\n"))...)
			tooLong = len(line) > s.limit
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			s.readErr = err
			return bytes.TrimSpace(line), tooLong
		}
	}
}

// take passes a line on, or answers it.
func (s *Stream) take(line []byte, tooLong bool) error {
	switch {
	case tooLong:
		return s.refuse(line, jsonrpc.CodeInvalidRequest, fmt.Sprintf("the message is larger than the limit of %d bytes", s.limit))
	case len(line) == 0:
		return nil
	case !json.Valid(line):
		return s.refuse(nil, jsonrpc.CodeParseError, "the line is not JSON; send one whole message a line")
	}
	if err := s.check(line); err != nil {
		return s.refuse(line, jsonrpc.CodeInvalidRequest, err.Error())
	}
	s.unread = append(line, '\n')
	return nil
}

var errNoMessage = errors.New("the line is not a JSON-RPC 2.0 message")

// check returns why the SDK would not take a line of JSON, or must not be given it.
func (s *Stream) check(line []byte) error {
	if err := schema.CheckItems(line); err != nil {
		return err
	}
	if line[0] == '[' {
		return s.checkBatch(line)
	}
	if _, err := jsonrpc.DecodeMessage(line); err != nil {
		return errNoMessage
	}
	return nil
}

func (s *Stream) checkBatch(line []byte) error {
	if !s.TakesBatches.Load() {
		return errors.New("this revision of MCP has no batches")
	}
	var items []json.RawMessage
	if json.Unmarshal(line, &items) != nil || len(items) == 0 {
		return errNoMessage
	}
	ids := map[jsonrpc.ID]bool{}
	for _, item := range items {
		msg, err := jsonrpc.DecodeMessage(item)
		if err != nil {
			return errors.New("an item of the batch is not a JSON-RPC 2.0 message")
		}
		if request, ok := msg.(*jsonrpc.Request); ok && request.IsCall() {
			if ids[request.ID] {
				return errors.New("two requests of the batch have the same id")
			}
			ids[request.ID] = true
		}
	}
	return nil
}

// refuse answers a line, under its id if that can be read. A response gets no
// answer, since two programs could then trade errors for ever.
func (s *Stream) refuse(line []byte, code int64, text string) error {
	members := gjson.GetManyBytes(line, "id", "method", "result", "error")
	id, method, result, failure := members[0], members[1], members[2], members[3]
	if !method.Exists() && (result.Exists() || failure.Exists()) {
		return nil
	}
	rawID := "null"
	if (id.Type == gjson.String || id.Type == gjson.Number) && json.Valid([]byte(id.Raw)) {
		rawID = id.Raw
	}
	body, _ := json.Marshal(jsonrpc.Error{Code: code, Message: text}) // it holds only text
	_, err := fmt.Fprintf(s, `{"jsonrpc":"2.0","id":%s,"error":%s}`+"\n", rawID, body)
	return err
}
