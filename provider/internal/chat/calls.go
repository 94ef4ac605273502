package chat

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/belay-go/belay/internal/pieces"
	"github.com/belay-go/belay/provider/internal/wire"
)

// A callJoiner joins the pieces of streamed tool calls. Servers differ in which
// of the index, the id and the name they send, and in which they repeat.
type callJoiner struct {
	reply   *wire.Reply
	list    []*streamedCall
	byIndex map[string]*streamedCall // "" holds the latest
	byID    map[string]*streamedCall
}

// A streamedCall is the pieces that share an index or an id.
type streamedCall struct {
	id, name     string
	arguments    *pieces.Text
	extraContent gjson.Result

	unsent      *pieces.Text // what has not been emitted of the arguments
	named       int          // pieces that had the name
	lastPiece   string       // of the arguments
	incremental bool         // some piece did not start with the one before it
}

// A call is a finished tool call.
type call struct {
	wire.RawCall
	extraContent gjson.Result
}

// add takes a piece of a call, or a whole one, and returns its size in bytes.
func (j *callJoiner) add(piece gjson.Result, whole bool) int {
	index := piece.Get("index").String()
	raw := wire.RawCall{
		ID:        piece.Get("id").Str,
		Name:      piece.Get("function.name").Str,
		Arguments: wire.Arguments(piece.Get("function.arguments")),
	}
	c := j.continuedBy(index, raw)
	if whole || c == nil {
		if raw == (wire.RawCall{}) {
			return 0
		}
		c = &streamedCall{arguments: j.reply.NewText(), unsent: j.reply.NewText()}
		j.list = append(j.list, c)
	}
	c.write(raw)
	if extraContent := piece.Get("extra_content"); extraContent.Type != gjson.Null {
		c.extraContent = extraContent
	}

	if j.byIndex == nil {
		j.byIndex = map[string]*streamedCall{}
		j.byID = map[string]*streamedCall{}
	}
	j.byIndex[index] = c
	j.byIndex[""] = c
	if raw.ID != "" {
		j.byID[raw.ID] = c
	}
	return len(raw.Name) + len(raw.Arguments)
}

// emitLatest passes on what is new of the last call's arguments. Until a piece
// shows otherwise, the server may be one that repeats them from their start.
func (j *callJoiner) emitLatest() {
	if len(j.list) == 0 {
		return
	}
	c := j.list[len(j.list)-1]
	if c.id != "" && c.name != "" && (c.incremental || c.arguments.Len() == len(c.lastPiece)) {
		j.reply.EmitArguments(c.id, c.name, c.unsent.String())
		c.unsent.Reset()
	}
}

// continuedBy returns the call that a piece belongs to, or nil if it starts one.
func (j *callJoiner) continuedBy(index string, piece wire.RawCall) *streamedCall {
	c := j.byIndex[index]
	if known := j.byID[piece.ID]; known != nil {
		indexIsWrong := index == "" || c != nil && c.id != piece.ID || c == nil && piece.Name == ""
		if indexIsWrong {
			c = known
		}
	}
	switch {
	case c == nil || piece.Name == "" || c.name == "":
		return c
	case piece.ID != "" && c.id != "" && piece.ID != c.id:
		return nil
	case piece.Name == c.name:
		return c
	case c.id != "" && piece.ID == "" && c.arguments.Len() == 0: // the rest of the name
		return c
	}
	return nil
}

func (c *streamedCall) write(piece wire.RawCall) {
	c.id = cmp.Or(c.id, piece.ID)
	if piece.Name != "" {
		c.named++
	}
	if piece.Name != c.name {
		c.name += piece.Name
	}
	if piece.Arguments == "" {
		return
	}
	c.arguments.Append(piece.Arguments)
	c.unsent.Append(piece.Arguments)
	if !strings.HasPrefix(piece.Arguments, c.lastPiece) {
		c.incremental = true
	}
	c.lastPiece = piece.Arguments
}

// finish returns the calls, each once.
func (j *callJoiner) finish() []call {
	var calls []call
	for _, c := range j.list {
		for _, arguments := range c.argumentSets() {
			calls = append(calls, call{wire.RawCall{ID: c.id, Name: bareName(c.name), Arguments: arguments}, c.extraContent})
		}
	}
	return wire.WithoutRepeats(calls, func(c call) wire.RawCall { return c.RawCall })
}

// argumentSets returns the arguments of each call that c stands for. There are
// several where a server gives all its calls one index and no id.
func (c *streamedCall) argumentSets() []string {
	joined := c.arguments.String()
	if joined == c.lastPiece {
		return []string{joined}
	}
	if objects := wire.DistinctObjects(joined); objects != nil && len(objects) <= c.named {
		sets := make([]string, len(objects))
		for i, object := range objects {
			sets[i] = string(object)
		}
		return sets
	}
	if !c.incremental && strings.HasPrefix(c.lastPiece, "{") { // each piece held all that came before it
		return []string{c.lastPiece}
	}
	return []string{joined}
}

// bareName returns a tool's name without the parts of a chat template that some servers leave on it.
func bareName(name string) string {
	name, _, _ = strings.Cut(name, "<|")
	return strings.TrimPrefix(strings.TrimSpace(name), "functions.")
}
