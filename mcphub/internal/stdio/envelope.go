package stdio

import (
	"bytes"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

const maxEnvelope = 512

// An envelope is a message with its members emptied, such as
// {"result":{},"jsonrpc":"2.0","id":7}. It can be read when the message cannot.
type envelope struct {
	text            []byte
	depth           int
	quoted, escaped bool
}

// add takes the next part of the message.
func (e *envelope) add(part []byte) {
	for _, c := range part {
		if len(e.text) > maxEnvelope {
			return
		}
		before := e.depth
		switch {
		case e.escaped:
			e.escaped = false
		case c == '"':
			e.quoted = !e.quoted
		case e.quoted:
			e.escaped = c == '\\'
		case c == '{' || c == '[':
			e.depth++
		case c == '}' || c == ']':
			e.depth--
		}
		if min(before, e.depth) <= 1 {
			e.text = append(e.text, c)
		}
	}
}

// plausible reports whether more parts could still make it a message.
func (e *envelope) plausible() bool {
	return len(e.text) <= maxEnvelope && bytes.HasPrefix(bytes.TrimSpace(e.text), []byte("{"))
}

// replyTo returns the id of the request that the message answers, or an invalid one.
func (e *envelope) replyTo() jsonrpc.ID {
	if e.plausible() {
		msg, _ := jsonrpc.DecodeMessage(e.text)
		if resp, ok := msg.(*jsonrpc.Response); ok {
			return resp.ID
		}
	}
	return jsonrpc.ID{}
}
