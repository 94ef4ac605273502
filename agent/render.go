package agent

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"github.com/belay-go/belay/tool"
)

// render returns a result as the model should see it: no empty block, no
// credential, and the structured value once.
func (d *dispatch) render(res *tool.Result) []tool.Content {
	var content []tool.Content
	add := func(text string) {
		if strings.TrimSpace(text) != "" {
			content = append(content, tool.Content{Text: d.masks.text(text)})
		}
	}
	if d.call.Edited && d.sent {
		add(fmt.Sprintf("[The user changed the arguments to %s]", d.call.Arguments))
	}
	notes := len(content)
	for _, c := range res.Content {
		add(c.Text)
		if f := c.File; f != nil && f.IsText() {
			add(string(f.Data))
		} else if f != nil {
			content = append(content, tool.Content{File: d.masks.file(f)})
		}
	}
	if len(res.Structured) > 0 && !repeats(res) {
		add(string(compact(res.Structured)))
	}
	if len(content) == notes {
		if res.IsError {
			add("(the tool failed and gave no reason)")
		} else {
			add("(no output)")
		}
	}
	return content
}

// repeats reports whether the content already says all that the structured
// value does. Many servers send both, and the model would be billed for both.
func repeats(res *tool.Result) bool {
	const sample = 48 // bytes; a multiple of three, so its base64 is a prefix
	for _, c := range res.Content {
		if c.File != nil && len(c.File.Data) >= sample &&
			bytes.Contains(res.Structured, base64.StdEncoding.AppendEncode(nil, c.File.Data[:sample])) {
			return true
		}
	}
	text := res.Text()
	if text == "" {
		return false
	}
	if strings.Contains(text, string(res.Structured)) {
		return true
	}
	value := decode(res.Structured)
	// Frameworks wrap a plain value in an object of one key, such as "result".
	wrapped := value
	if object, _ := value.(map[string]any); len(object) == 1 {
		for _, wrapped = range object {
		}
	}
	if wrapped == any(text) {
		return true
	}
	for _, c := range res.Content {
		if said := decode([]byte(c.Text)); said != nil && (reflect.DeepEqual(said, value) || reflect.DeepEqual(said, wrapped)) {
			return true
		}
	}
	return false
}

// decode returns the JSON value in data with its digits kept, or nil.
func decode(data []byte) (value any) {
	dec := json.NewDecoder(bytes.NewReader(data))
	if dec.UseNumber(); dec.Decode(&value) != nil || dec.More() {
		return nil
	}
	return value
}
