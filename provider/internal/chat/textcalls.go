package chat

import (
	"slices"
	"strings"

	"github.com/belay-go/belay/internal/pieces"
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/provider/internal/markup"
	"github.com/belay-go/belay/provider/internal/wire"
	"github.com/belay-go/belay/tool"
)

// decidingBytes is how much of an answer shows whether it may be calls.
const decidingBytes = 128

// textCalls finds the calls that a server failed to parse, and holds back the
// answer's deltas for as long as it may turn out to be such calls.
type textCalls struct {
	prompt *wire.Prompt
	reply  *wire.Reply

	held     *pieces.Text
	released bool
	tools    []string // the names of the request's, once they are needed
}

func (t *textCalls) emit(kind llm.DeltaKind, text string) {
	if kind != llm.DeltaText || t.released {
		t.reply.Emit(kind, text)
		return
	}
	undecided := t.held.Len() < decidingBytes
	t.held.Append(text)
	t.reply.Generated += len(text)
	if undecided && text != "" && (!t.allowed() || !markup.MayBeCalls(t.held.String(), t.toolNames())) {
		t.release()
	}
}

func (t *textCalls) release() {
	t.released = true
	t.reply.Generated -= t.held.Len() // Emit counts it again
	t.reply.Emit(llm.DeltaText, t.held.String())
	t.held.Reset()
}

func (t *textCalls) allowed() bool { return !t.prompt.ForbidCalls && t.prompt.HasTools() }

func (t *textCalls) toolNames() []string {
	if t.tools == nil {
		t.tools = make([]string, len(t.prompt.Request.Tools))
		for i, offered := range t.prompt.Request.Tools {
			t.tools[i] = offered.Name
		}
	}
	return t.tools
}

// parse returns the calls that a whole answer stands for. If it is an answer
// after all, parse warns of any call in it or in the reasoning that it lacks.
func (t *textCalls) parse(answer, reasoning string) []call {
	if !t.allowed() || t.reply.Stop != llm.StopEnd {
		return nil
	}
	found := markup.ParseCalls(answer, func(name string) bool { return slices.Contains(t.toolNames(), name) })
	if found != nil && !isQuoted(answer, found, t.prompt.Request.Messages) {
		var calls []call
		for _, c := range found {
			calls = append(calls, call{RawCall: wire.RawCall{Name: c.Name, Arguments: c.Arguments}})
		}
		return calls
	}
	if strings.TrimSpace(answer) == "" {
		answer = reasoning
	}
	if found != nil || markup.HasCall(answer, t.toolNames()) {
		t.reply.Warnings = append(t.reply.Warnings, "the model seems to have written a tool call as text, which did not run; "+
			"check the server's tool parser and chat template (--jinja on llama.cpp, --tool-call-parser on vLLM)")
	}
	return nil
}

// isQuoted reports whether an answer that reads as calls only repeats what a
// tool returned or a user sent, as when the model is asked to print a file.
func isQuoted(answer string, calls []markup.Call, messages []*llm.Message) bool {
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), "") }
	wanted := strings.TrimPrefix(strings.TrimPrefix(strings.Trim(squeeze(answer), "`"), "json"), "xml")
	quotes := func(text string) bool {
		return strings.Contains(text, calls[0].Name) && strings.Contains(squeeze(text), wanted)
	}
	for _, m := range messages {
		for _, part := range m.Parts {
			if m.Role == llm.RoleUser && quotes(part.Text) || part.File != nil && quotes(string(part.File.Data)) {
				return true
			}
			if part.Result != nil && slices.ContainsFunc(part.Result.Content, func(c tool.Content) bool { return quotes(c.Text) }) {
				return true
			}
		}
	}
	return false
}
