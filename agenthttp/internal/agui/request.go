// Package agui speaks AG-UI, version 1.
package agui

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/agenthttp/internal/transcript"
	"github.com/belay-go/belay/internal/stored"
	"github.com/belay-go/belay/tool"
)

type postedMessage struct {
	ID, Role string
	Content  json.RawMessage
}

type postedPart struct {
	Type, Text string
	Source     struct {
		Type, MimeType string
		Value          json.RawMessage
	}
}

type resumeEntry struct {
	InterruptID, Status string
	Payload             json.RawMessage
}

// Parse reads a RunAgentInput: its answers to interrupts, and its last message
// if that is the user's. The client's tools, state and context are not used.
func Parse(body []byte) (*transcript.Request, *Stream, error) {
	var posted struct {
		ThreadID, RunID string
		Resume          transcript.List[resumeEntry]
		Messages        transcript.List[postedMessage]
	}
	if err := json.Unmarshal(body, &posted); err != nil {
		return nil, nil, err
	}
	if posted.ThreadID == "" {
		return nil, nil, errors.New(`the body needs a "threadId"`)
	}
	req := &transcript.Request{Input: agent.Input{Session: posted.ThreadID}}
	for _, entry := range posted.Resume {
		req.Decisions = append(req.Decisions, transcript.Answer{Item: entry.InterruptID, Decide: entry.decide})
	}
	stream := &Stream{thread: posted.ThreadID, run: posted.RunID}
	if n := len(posted.Messages); n > 0 && posted.Messages[n-1].Role == "user" {
		req.Input.MessageID = posted.Messages[n-1].ID
		return req, stream, readContent(posted.Messages[n-1].Content, &req.Input)
	}
	return req, stream, nil
}

func readContent(content json.RawMessage, in *agent.Input) error {
	var parts transcript.List[postedPart]
	if json.Unmarshal(content, &in.Prompt) != nil {
		if err := json.Unmarshal(content, &parts); err != nil {
			return fmt.Errorf("a message's content must be text or a list of parts: %w", err)
		}
	}
	texts := []string{in.Prompt}
	for _, p := range parts {
		if p.Type == "text" {
			texts = append(texts, p.Text)
			continue
		}
		file := tool.File{MediaType: p.Source.MimeType}
		if p.Source.Type != "data" || json.Unmarshal(p.Source.Value, &file.Data) != nil {
			return errors.New(`a file must have a source of type "data", in base64`)
		}
		in.Files = append(in.Files, file)
	}
	in.Prompt = stored.Paragraphs(texts...)
	if strings.TrimSpace(in.Prompt) == "" && len(in.Files) == 0 {
		return errors.New("the message has no text and no file")
	}
	return nil
}

func (e resumeEntry) decide(item agent.Pending) (agent.Decision, error) {
	switch {
	case e.Status == "cancelled":
		return agent.Decision{Action: agent.Reject}, nil
	case e.Status != "resolved":
		return agent.Decision{}, fmt.Errorf(`the status for interrupt %s must be "resolved" or "cancelled"`, item.ID)
	case !takesText(item):
		return e.approval(item)
	}
	var text string
	if item.Schema != nil || json.Unmarshal(e.Payload, &text) != nil {
		text = string(e.Payload)
	}
	return agent.Decision{Action: agent.Respond, Text: text}, nil
}

// takesText reports whether the item wants words or a form, and not a yes.
func takesText(item agent.Pending) bool { return item.Actions[0] == agent.Respond }

func (e resumeEntry) approval(item agent.Pending) (agent.Decision, error) {
	var payload struct {
		Approved   *bool
		Reason     string
		EditedArgs json.RawMessage
	}
	switch err := json.Unmarshal(e.Payload, &payload); {
	case err != nil || payload.Approved == nil:
		return agent.Decision{}, fmt.Errorf(`the payload for interrupt %s needs "approved": true or false`, item.ID)
	case !*payload.Approved:
		return agent.Decision{Action: agent.Reject, Text: payload.Reason}, nil
	case cmp.Or(string(payload.EditedArgs), "null") != "null":
		return agent.Decision{Action: agent.Edit, Arguments: payload.EditedArgs}, nil
	}
	return agent.Decision{Action: agent.Approve}, nil
}
