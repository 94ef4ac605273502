// Package aisdk speaks the UI message stream of Vercel's AI SDK, versions 6 and 7.
package aisdk

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"strings"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/agenthttp/internal/transcript"
	"github.com/belay-go/belay/internal/stored"
	"github.com/belay-go/belay/tool"
)

// A postedMessage is what is read of a UIMessage.
type postedMessage struct {
	ID    string
	Role  string
	Parts json.RawMessage // decoded one message at a time, and only if needed
}

type postedPart struct {
	Type, Text    string
	URL, Filename string
	State         string
	Approval      struct {
		ID, Reason string
		Approved   bool
	}
}

func (m *postedMessage) parts() (transcript.List[postedPart], error) {
	var parts transcript.List[postedPart]
	if m.Parts == nil {
		return nil, nil
	}
	err := json.Unmarshal(m.Parts, &parts)
	return parts, err
}

// Parse reads what DefaultChatTransport posts: a new message, if the last one
// is the user's, and otherwise the answers to requests for approval.
func Parse(body []byte) (*transcript.Request, error) {
	var posted struct {
		ID, Trigger, MessageID string
		Messages               transcript.List[postedMessage]
	}
	if err := json.Unmarshal(body, &posted); err != nil {
		return nil, err
	}
	if posted.ID == "" || len(posted.Messages) == 0 {
		return nil, errors.New(`the body needs an "id" and "messages"`)
	}
	last := posted.Messages[len(posted.Messages)-1]
	if posted.Trigger == "regenerate-message" || last.Role == "user" && last.ID != "" && posted.MessageID == last.ID {
		return nil, errors.New("a conversation cannot be rewritten, since its calls have taken effect; send a new message")
	}
	req := &transcript.Request{Input: agent.Input{Session: posted.ID}}
	if last.Role == "user" {
		return req, last.read(&req.Input)
	}

	for _, m := range posted.Messages {
		parts, err := m.parts()
		if err != nil {
			return nil, err
		}
		for _, p := range parts {
			if p.State != "approval-responded" {
				continue
			}
			d := agent.Decision{Action: agent.Reject, Text: p.Approval.Reason}
			if p.Approval.Approved {
				d = agent.Decision{Action: agent.Approve}
			}
			decide := func(agent.Pending) (agent.Decision, error) { return d, nil }
			req.Decisions = append(req.Decisions, transcript.Answer{Item: p.Approval.ID, Decide: decide})
		}
	}
	if len(req.Decisions) == 0 {
		return nil, errors.New("the last message is not the user's, and no approval was answered")
	}
	return req, nil
}

func (m *postedMessage) read(in *agent.Input) error {
	parts, err := m.parts()
	if err != nil {
		return err
	}
	in.MessageID = m.ID
	var texts []string
	for _, p := range parts {
		switch p.Type {
		case "text":
			texts = append(texts, p.Text)
		case "file":
			file, err := readDataURL(p.URL)
			if err != nil {
				return err
			}
			file.Name = p.Filename
			in.Files = append(in.Files, file)
		}
	}
	in.Prompt = stored.Paragraphs(texts...)
	if strings.TrimSpace(in.Prompt) == "" && len(in.Files) == 0 {
		return errors.New("the message has no text and no file")
	}
	return nil
}

// readDataURL refuses any other URL, which the server would have to fetch.
func readDataURL(url string) (tool.File, error) {
	rest, isData := strings.CutPrefix(url, "data:")
	mediaType, encoded, isBase64 := strings.Cut(rest, ";base64,")
	data, err := base64.StdEncoding.DecodeString(encoded)
	if !isData || !isBase64 || err != nil {
		return tool.File{}, errors.New("a file must come as a data: URL in base64")
	}
	return tool.File{MediaType: mediaType, Data: data}, nil
}
