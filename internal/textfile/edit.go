package textfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// A Member is a key and its value, as standard JSON.
type Member struct {
	Key   string
	Value json.RawMessage
}

// Put returns the text of root's file with new members in the object at path,
// which is created if need be. A single member may replace one that is there.
// Every other byte stays as it is.
func (root Value) Put(path []string, members ...Member) ([]byte, error) {
	v := root
	for len(path) > 0 && v.IsObject() && v.Get(path[0]).Exists() {
		v, path = v.Get(path[0]), path[1:]
	}
	if _, err := v.Members(); err != nil {
		return nil, err
	}
	for _, key := range slices.Backward(path) {
		members = []Member{{key, object(members)}}
	}
	f := root.file
	if v.node.Raw == "" { // the file has comments at most
		text := slices.Clone(bytes.TrimRight(f.text, space))
		if len(text) > 0 {
			text = append(text, f.newline()...)
		}
		return append(text, f.indent(object(members), "")+f.newline()...), nil
	}
	if !v.Exists() {
		return v.replace(object(members)), nil
	}
	if old := v.Get(members[0].Key); len(members) == 1 && old.node.Raw != "" {
		return old.replace(members[0].Value), nil
	}
	return v.add(members), nil
}

func (v Value) replace(value json.RawMessage) []byte {
	f := v.file
	return slices.Concat(f.text[:v.node.Index], []byte(f.indent(value, f.margin(v.offset))), f.text[v.end():])
}

func (v Value) add(members []Member) []byte {
	f, closing := v.file, v.end()-1
	var last Value
	for last = range v.Items {
	}
	empty := last.file == nil
	oneLine := !bytes.ContainsAny(f.text[v.node.Index:closing], "\r\n")
	margin := f.margin(v.offset) + f.step()
	if !empty && f.margin(last.offset) != f.margin(v.offset) {
		margin = f.margin(last.offset)
	}

	texts := make([]string, len(members))
	for i, m := range members {
		if oneLine && !empty {
			texts[i] = " " + quote(m.Key) + ": " + string(m.Value)
		} else {
			texts[i] = f.newline() + margin + quote(m.Key) + ": " + f.indent(m.Value, margin)
		}
	}
	added := strings.Join(texts, ",")

	// New members go after any comment on the last one.
	at := len(bytes.TrimRight(f.text[:closing], space))
	switch stray := f.comma(v.node.Index+1, closing); {
	case stray >= 0: // {,} is what remains when the last member is deleted by hand
		return slices.Concat(f.text[:stray], []byte(added), f.text[stray:])
	case empty && oneLine:
		return slices.Concat(f.text[:at], []byte(added+f.newline()+f.margin(v.offset)), f.text[closing:])
	case empty:
		return slices.Concat(f.text[:at], []byte(added), f.text[at:])
	case f.comma(last.end(), closing) >= 0:
		return slices.Concat(f.text[:at], []byte(added+","), f.text[at:])
	}
	return slices.Concat(f.text[:last.end()], []byte(","), f.text[last.end():at], []byte(added), f.text[at:])
}

// Remove returns the text of v's file without item, one of v's members or
// elements. Only the comments inside item go with it.
func (v Value) Remove(item Value) []byte {
	f := v.file
	start, end := item.offset, item.end()
	text := slices.Clone(f.text)
	if comma := f.comma(end, v.end()-1); comma >= 0 {
		text = slices.Delete(text, comma, comma+1)
	} else if before, ok := v.before(item); ok {
		comma = f.comma(before.end(), start)
		text = slices.Delete(text, comma, comma+1)
		start, end = start-1, end-1
	}
	head, tail := bytes.TrimRight(text[:start], " \t"), bytes.TrimLeft(text[end:], " \t")
	if newline := []byte(f.newline()); bytes.HasSuffix(head, newline) && bytes.HasPrefix(tail, newline) {
		return slices.Concat(head, tail[len(newline):])
	}
	return slices.Concat(text[:start], tail)
}

func (v Value) before(item Value) (before Value, ok bool) {
	for other := range v.Items {
		if other.offset == item.offset {
			break
		}
		before, ok = other, true
	}
	return before, ok
}

func (v Value) end() int { return v.node.Index + len(v.node.Raw) }

// comma returns the offset of a comma that follows from, past any comments, or -1.
func (f *file) comma(from, to int) int {
	gap := blank(f.text[from:to])
	rest := bytes.TrimLeft(gap, space)
	if !bytes.HasPrefix(rest, []byte(",")) {
		return -1
	}
	return from + len(gap) - len(rest)
}

func (f *file) newline() string {
	if f.eol == "" {
		if f.eol = "\n"; bytes.Contains(f.text, []byte("\r\n")) {
			f.eol = "\r\n"
		}
	}
	return f.eol
}

// margin returns the indentation of the line that holds offset.
func (f *file) margin(offset int) string {
	line := f.text[bytes.LastIndexAny(f.text[:offset], "\r\n")+1:]
	return string(line[:len(line)-len(bytes.TrimLeft(line, " \t"))])
}

// step returns one level of the file's indentation.
func (f *file) step() string {
	if f.unit == "" {
		first := max(0, bytes.IndexByte(blank(f.text), '"'))
		f.unit = cmp.Or(f.margin(first), "  ")
	}
	return f.unit
}

func (f *file) indent(value json.RawMessage, margin string) string {
	var out bytes.Buffer
	_ = json.Indent(&out, value, margin, f.step()) // the caller has marshalled it
	return strings.ReplaceAll(out.String(), "\n", f.newline())
}

func object(members []Member) json.RawMessage {
	texts := make([]string, len(members))
	for i, m := range members {
		texts[i] = quote(m.Key) + ":" + string(m.Value)
	}
	return json.RawMessage("{" + strings.Join(texts, ",") + "}")
}

func quote(s string) string {
	data, _ := Marshal(s) // a string always marshals
	return string(data)
}

// Marshal returns JSON for people to read: the & in a URL stays as it is.
func Marshal(v any) (json.RawMessage, error) {
	var out bytes.Buffer
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	err := enc.Encode(v)
	return bytes.TrimSpace(out.Bytes()), err
}
