package mcphub

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/belay-go/belay/mcphub/internal/session"
	"github.com/belay-go/belay/tool"
)

// A reply is any result of a server, not yet masked. One type serves them all,
// so that a large result is decoded once.
type reply struct {
	raw json.RawMessage

	ResultType    string                          `json:"resultType"`
	InputRequests map[string]session.InputRequest `json:"inputRequests"`
	RequestState  *string                         `json:"requestState"`
	Task          *taskState                      `json:"task"`
	taskState

	Content    []block         `json:"content"`
	Structured json.RawMessage `json:"structuredContent"`
	IsError    json.RawMessage `json:"isError"`

	Contents []resourceContents `json:"contents"`
}

type block struct {
	Type        string           `json:"type"`
	Text        string           `json:"text"`
	Data        string           `json:"data"`
	MediaType   string           `json:"mimeType"`
	URI         string           `json:"uri"`
	Name        string           `json:"name"`
	Description string           `json:"description"`
	Resource    resourceContents `json:"resource"`
}

type resourceContents struct {
	URI       string `json:"uri"`
	MediaType string `json:"mimeType"`
	Text      string `json:"text"`
	Blob      string `json:"blob"`
}

func decodeReply(raw json.RawMessage) (*reply, error) {
	r := &reply{raw: raw}
	return r, decode(raw, r)
}

// decode skips an inner field of an unexpected type, since an unknown kind of
// block may use a known name in its own way.
func decode(raw json.RawMessage, into any) error {
	err := json.Unmarshal(raw, into)
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case err == nil, ok && mismatch.Field != "" && mismatch.Field != "content":
		return nil
	case ok:
		return fmt.Errorf("its reply is malformed: a JSON %s is out of place in its %s", mismatch.Value, cmp.Or(mismatch.Field, "result"))
	}
	return errors.New("its reply is malformed")
}

func (m *member) result(r *reply) *tool.Result {
	res := &tool.Result{IsError: string(r.IsError) == "true", Raw: m.mask.JSON(r.raw)}
	if string(r.Structured) != "null" {
		res.Structured = m.mask.JSON(r.Structured)
	}
	for i := range r.Content {
		res.Content = append(res.Content, m.content(&r.Content[i]))
	}
	for i := range r.Contents {
		res.Content = append(res.Content, m.resourceContent(&r.Contents[i]))
	}
	return res
}

func (m *member) content(b *block) tool.Content {
	switch b.Type {
	case "text":
		return m.text(b.Text)
	case "image", "audio":
		return m.file("", b.MediaType, b.Data)
	case "resource_link":
		return m.text("[link to a resource: " + describeResource(b.URI, b.Name, b.MediaType, b.Description) + "]")
	case "resource":
		if b.Resource.Blob != "" {
			return m.resourceContent(&b.Resource)
		}
		return m.text("[resource " + b.Resource.URI + "]\n" + b.Resource.Text)
	}
	return m.text(fmt.Sprintf("[content of the unknown type %q is left out]", b.Type))
}

func (m *member) resourceContent(c *resourceContents) tool.Content {
	if c.Blob != "" {
		return m.file(path.Base(c.URI), c.MediaType, c.Blob)
	}
	return m.text(c.Text)
}

func (m *member) text(s string) tool.Content { return tool.Content{Text: m.mask.Text(s)} }

func (m *member) file(name, mediaType, encoded string) tool.Content {
	mediaType = m.mask.Text(cmp.Or(mediaType, "application/octet-stream"))
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "=\r\n"))
	if err != nil {
		return m.text(fmt.Sprintf("[%s content is left out: it is not valid base64]", mediaType))
	}
	if utf8.Valid(data) {
		data = []byte(m.mask.Text(string(data)))
	}
	return tool.Content{File: &tool.File{Name: m.mask.Text(name), MediaType: mediaType, Data: data}}
}

func describeResource(uri, name, mediaType, description string) string {
	text := uri
	if name != "" {
		text += fmt.Sprintf(" %q", name)
	}
	if mediaType != "" {
		text += " (" + mediaType + ")"
	}
	if description != "" {
		text += ": " + description
	}
	return text
}
