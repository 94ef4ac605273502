package llm

import (
	"bufio"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/belay-go/belay/tool"
)

// A Role says whose message it is.
type Role string

// The roles. A turn with calls or approval requests is followed by one
// RoleTool message that answers all of them, in their order.
const (
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleTool      Role = "tool"
)

// A Message is one step of a conversation. It survives a JSON round trip.
type Message struct {
	Role   Role    `json:"role"`
	Parts  []Part  `json:"parts"`
	Replay *Replay `json:"replay,omitempty"`

	// Synthetic marks a user message that the agent's loop wrote, such as a
	// request for a valid answer. Do not show it as the user's words.
	Synthetic bool `json:"synthetic,omitempty"`
}

// TextMessage returns a message that holds only text.
func TextMessage(role Role, text string) *Message {
	return &Message{Role: role, Parts: []Part{{Kind: PartText, Text: text}}}
}

// Text returns the message's text parts, joined.
func (m *Message) Text() string {
	var texts []string
	for _, p := range m.Parts {
		if p.Kind == PartText {
			texts = append(texts, p.Text)
		}
	}
	return strings.Join(texts, "") // it copies no lone text
}

// Digest returns a hash of the message's parts, which a JSON round trip leaves the same.
func (m *Message) Digest() string {
	hash := sha256.New()
	w := bufio.NewWriterSize(hash, 256) // it takes a long string without a whole copy
	for _, p := range m.Parts {
		writeFields(w, string(p.Kind))
		writeContent(w, tool.Content{Text: p.Text, File: p.File})
		if c := p.Call; c != nil {
			arguments, _ := json.Marshal(c.Arguments) // as they are stored
			writeFields(w, c.ID, c.Name, c.Server, string(arguments))
		}
		if r := p.Result; r != nil {
			writeFields(w, r.CallID, strconv.FormatBool(r.IsError))
			for _, c := range r.Content {
				writeContent(w, c)
			}
		}
	}
	_ = w.Flush() // a hash never fails
	return hex.EncodeToString(hash.Sum(nil)[:12])
}

func writeContent(w *bufio.Writer, c tool.Content) {
	writeFields(w, c.Text)
	if c.File != nil {
		writeFields(w, c.File.Name, c.File.MediaType, string(c.File.Data))
	}
}

func writeFields(w *bufio.Writer, fields ...string) {
	for _, field := range fields {
		_, _ = w.Write(binary.AppendUvarint(w.AvailableBuffer(), uint64(len(field))))
		_, _ = w.WriteString(field)
	}
}

// A Replay is a model's turn in its provider's own form, with the signatures
// and other opaque fields that must go back unchanged. Only that provider is
// sent it; any other gets the message's Parts.
type Replay struct {
	Format string          `json:"format"`
	Data   json.RawMessage `json:"data"`
	Prefix string          `json:"prefix,omitempty"` // a hash of all that preceded the turn

	// Digest is the message's [Message.Digest] when the turn was made. Once the
	// two differ the parts have been changed, and they are sent in place of Data.
	Digest string `json:"digest,omitempty"`
}

// A Part is a piece of a message. Kind says which other field is set.
type Part struct {
	Kind   PartKind   `json:"kind"`
	Text   string     `json:"text,omitempty"`
	File   *tool.File `json:"file,omitempty"`
	Call   *Call      `json:"call,omitempty"`
	Result *Result    `json:"result,omitempty"`
}

// A PartKind says what a [Part] holds. Later releases may add kinds.
type PartKind string

// The kinds of [Part].
const (
	PartText      PartKind = "text"      // Text
	PartReasoning PartKind = "reasoning" // Text
	PartFile      PartKind = "file"      // File
	PartCall      PartKind = "call"      // Call, for the caller to run
	PartResult    PartKind = "result"    // Result of a PartCall

	PartHostedCall      PartKind = "hostedCall"      // Call that the provider ran
	PartHostedResult    PartKind = "hostedResult"    // Result of a PartHostedCall
	PartApprovalRequest PartKind = "approvalRequest" // Call that the provider asks for approval to run
	PartApproval        PartKind = "approval"        // Result that answers it; IsError declines, and Content says why
)

// A Call is a model's request to run a tool.
type Call struct {
	ID        string          `json:"id"`
	Name      string          `json:"name"`
	Server    string          `json:"server,omitempty"` // the label of a hosted server
	Arguments json.RawMessage `json:"arguments"`        // always a JSON object

	// Malformed reports that the model wrote something other than a JSON object.
	// Arguments is then {}, and the tool must not run.
	Malformed bool `json:"malformed,omitempty"`
}

// A Result answers a [Call].
type Result struct {
	CallID  string         `json:"callId"`
	Name    string         `json:"name,omitempty"` // as the Call spelt it
	Content []tool.Content `json:"content,omitempty"`
	IsError bool           `json:"isError,omitempty"`

	// References names deferred tools that the model may use from here on.
	References []string `json:"references,omitempty"`
}
