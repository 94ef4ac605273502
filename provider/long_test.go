package provider

import (
	"slices"
	"strings"
	"testing"

	"github.com/belay-go/belay/llm"
)

// Past a megabyte, what is streamed is gathered outside the heap.
func TestALongReplyIsWholeAlsoIfItBreaksOff(t *testing.T) {
	text := slices.Repeat([]string{strings.Repeat("crème ", 10_000), "\"fraîche\"\n"}, 20)
	want := strings.Join(text, "")
	forEach(t, func(t *testing.T, a api) {
		events := a.events(says(text...))
		res := a.fake(t, reply{body: sse(events...)}).ask(&llm.Request{})
		equal(t, "the text is whole", res.Message.Text() == want, true)

		last := slices.IndexFunc(events, func(e any) bool { return strings.Contains(toJSON(e), "crème") }) + len(text)
		res, err := a.fakeWith(t, once, reply{body: sse(events[:last]...)}).try(&llm.Request{})
		failsWith(t, err, llm.ErrBadReply)
		equal(t, "the text that had arrived is whole", res.Message.Text() == want, true)
	})
}

func TestReasoningIsNotTheTextOfATurnThatBrokeOff(t *testing.T) {
	for a, body := range map[*api]string{
		&anthropicAPI: sse(
			`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":"hm"}}`,
			`{"type":"content_block_start","index":1,"content_block":{"type":"text","text":"one"}}`),
		&openaiAPI:     sse(`{"type":"response.reasoning_text.delta","delta":"hm"}`, `{"type":"response.output_text.delta","delta":"one"}`),
		&geminiAPI:     sse(`{"candidates":[{"content":{"parts":[{"text":"hm","thought":true},{"text":"one"}]}}]}`),
		&compatibleAPI: sse(chunk(obj{"content": "<think>hm</think>"}), chunk(obj{"content": "one"})),
	} {
		res, err := a.fakeWith(t, once, reply{body: body}).try(&llm.Request{})
		failsWith(t, err, llm.ErrBadReply)
		equal(t, a.name, res.Message.Text(), "one")
	}
}

func TestAContinuedTurnThatBreaksOffKeepsItsStart(t *testing.T) {
	first := sse(`{"candidates":[{"content":{"parts":[{"text":"one"}]},"finishReason":"CONTINUATION","continuationToken":"t"}]}`)
	second := sse(`{"candidates":[{"content":{"parts":[{"text":"two"}]}}]}`)
	res, err := geminiAPI.fakeWith(t, once, reply{body: first}, reply{body: second}).try(&llm.Request{})
	failsWith(t, err, llm.ErrBadReply)
	equal(t, "text", res.Message.Text(), "onetwo")
}
