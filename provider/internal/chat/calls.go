package chat

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/belay-go/belay/provider/internal/wire"
)

// calls joins the pieces of tool calls. Servers differ in which of the index,
// the id and the name they send, and in which they repeat.
type calls struct {
	list    []*call
	byIndex map[string]*call // "" holds the latest
	byID    map[string]*call
}

type call struct {
	id, name  string
	arguments strings.Builder
	extra     gjson.Result

	depth                   int
	quoted, escaped, closed bool
}

func (cs *calls) add(piece gjson.Result, whole bool) {
	if cs.byIndex == nil {
		cs.byIndex, cs.byID = map[string]*call{}, map[string]*call{}
	}
	index, id := piece.Get("index").String(), piece.Get("id").Str
	name, arguments := piece.Get("function.name").Str, wire.Arguments(piece.Get("function.arguments"))

	c := cs.byIndex[index]
	if known := cs.byID[id]; known != nil && (index == "" || c != nil && c.id != id) {
		c = known
	}
	if whole || c == nil || c.endsBefore(id, name, arguments) {
		if id+name+arguments == "" {
			return
		}
		c = &call{}
		cs.list = append(cs.list, c)
	}
	c.id, c.name = cmp.Or(c.id, id), cmp.Or(c.name, name)
	c.write(arguments)
	if extra := piece.Get("extra_content"); extra.Type != gjson.Null {
		c.extra = extra
	}
	cs.byIndex[index], cs.byIndex[""] = c, c
	if id != "" {
		cs.byID[id] = c
	}
}

// endsBefore reports whether a piece that has c's place starts another call.
func (c *call) endsBefore(id, name, arguments string) bool {
	switch {
	case name == "" || c.name == "":
		return false
	case name != c.name || id != "" && c.id != "" && id != c.id:
		return true
	}
	// The name alone may be repeated on every piece.
	return c.closed && strings.HasPrefix(strings.TrimSpace(arguments), "{")
}

// write adds to the arguments, and notes when their outermost object closes.
func (c *call) write(arguments string) {
	c.arguments.WriteString(arguments)
	for _, b := range []byte(arguments) {
		switch {
		case c.escaped:
			c.escaped = false
		case b == '"':
			c.quoted = !c.quoted
		case c.quoted:
			c.escaped = b == '\\'
		case b == '{':
			c.depth++
		case b == '}':
			c.depth--
			c.closed = c.depth == 0
		}
	}
}
