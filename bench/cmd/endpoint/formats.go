package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/belay-go/belay/bench/internal/workload"
)

// A turn is 20 pieces of text, and a call unless tool is empty.
type turn struct {
	n, input        int
	tool, arguments string
	bulk            int // bytes of text that come first
}

func (t turn) pieces() []string {
	pieces := strings.SplitAfter(strings.Repeat("word ", 19)+"next.", " ")
	if t.tool == "" {
		pieces[19] = workload.Answer
	}
	if t.bulk > 0 {
		piece := workload.Result(4 << 10)
		return append(slices.Repeat([]string{piece}, t.bulk/len(piece)), pieces...)
	}
	return pieces
}

// named returns a function that writes events with a name and a type field.
func named(w io.Writer) func(kind, fields string, args ...any) {
	return func(kind, fields string, args ...any) {
		_, _ = fmt.Fprintf(w, "event: %s\ndata: {\"type\":%[1]q%s}\n\n", kind, fmt.Sprintf(fields, args...))
	}
}

func data(w io.Writer, format string, args ...any) {
	_, _ = fmt.Fprintf(w, "data: %s\n\n", fmt.Sprintf(format, args...))
}

func anthropic(w io.Writer, t turn) {
	event := named(w)
	event("message_start", `,"message":{"id":"msg_%d","type":"message","role":"assistant","model":%q,"content":[],`+
		`"stop_reason":null,"stop_sequence":null,"usage":{"input_tokens":%d,"output_tokens":1}}`, t.n, workload.Model, t.input)
	event("content_block_start", `,"index":0,"content_block":{"type":"text","text":""}`)
	for _, piece := range t.pieces() {
		event("content_block_delta", `,"index":0,"delta":{"type":"text_delta","text":%q}`, piece)
	}
	event("content_block_stop", `,"index":0`)
	stop := "end_turn"
	if t.tool != "" {
		stop = "tool_use"
		event("content_block_start", `,"index":1,"content_block":{"type":"tool_use","id":"toolu_%d","name":%q,"input":{}}`, t.n, t.tool)
		event("content_block_delta", `,"index":1,"delta":{"type":"input_json_delta","partial_json":%q}`, t.arguments)
		event("content_block_stop", `,"index":1`)
	}
	event("message_delta", `,"delta":{"stop_reason":%q,"stop_sequence":null},"usage":{"output_tokens":40}`, stop)
	event("message_stop", "")
}

func responses(w io.Writer, t turn) {
	event := named(w)
	event("response.created", `,"response":{"id":"resp_%d","status":"in_progress","output":[]}`, t.n)
	event("response.output_item.added", `,"output_index":0,"item":{"id":"msg_%d","type":"message","role":"assistant","content":[]}`, t.n)
	for _, piece := range t.pieces() {
		event("response.output_text.delta", `,"item_id":"msg_%d","output_index":0,"content_index":0,"delta":%q`, t.n, piece)
	}
	output := fmt.Sprintf(`{"id":"msg_%d","type":"message","status":"completed","role":"assistant",`+
		`"content":[{"type":"output_text","annotations":[],"text":%q}]}`, t.n, strings.Join(t.pieces(), ""))
	event("response.output_item.done", `,"output_index":0,"item":%s`, output)
	if t.tool != "" {
		call := fmt.Sprintf(`{"id":"fc_%d","type":"function_call","call_id":"call_%[1]d","name":%q,"arguments":`, t.n, t.tool)
		event("response.output_item.added", `,"output_index":1,"item":%s""}`, call)
		event("response.function_call_arguments.delta", `,"item_id":"fc_%d","output_index":1,"delta":%q`, t.n, t.arguments)
		event("response.output_item.done", `,"output_index":1,"item":%s%q}`, call, t.arguments)
		output += fmt.Sprintf(",%s%q}", call, t.arguments)
	}
	event("response.completed", `,"response":{"id":"resp_%d","status":"completed","output":[%s],"usage":{"input_tokens":%d,"output_tokens":40}}`,
		t.n, output, t.input)
}

func chat(w io.Writer, t turn) {
	chunk := func(fields string, args ...any) {
		data(w, `{"id":"chat_%d","object":"chat.completion.chunk","model":"m",%s}`, t.n, fmt.Sprintf(fields, args...))
	}
	for _, piece := range t.pieces() {
		chunk(`"choices":[{"index":0,"delta":{"content":%q},"finish_reason":null}]`, piece)
	}
	finish := "stop"
	if t.tool != "" {
		finish = "tool_calls"
		chunk(`"choices":[{"index":0,"delta":{"tool_calls":[{"index":0,"id":"call_%d","type":"function","function":{"name":%q,"arguments":%q}}]}}]`,
			t.n, t.tool, t.arguments)
	}
	chunk(`"choices":[{"index":0,"delta":{},"finish_reason":%q}]`, finish)
	chunk(`"choices":[],"usage":{"prompt_tokens":%d,"completion_tokens":40}`, t.input)
	data(w, "[DONE]")
}

func gemini(w io.Writer, t turn) {
	chunk := func(part, end string) {
		data(w, `{"candidates":[{"content":{"role":"model","parts":[%s]}%s}],"usageMetadata":{"promptTokenCount":%d,"candidatesTokenCount":40}}`,
			part, end, t.input)
	}
	for _, piece := range t.pieces() {
		chunk(fmt.Sprintf(`{"text":%q}`, piece), "")
	}
	if t.tool != "" {
		chunk(fmt.Sprintf(`{"functionCall":{"id":"call_%d","name":%q,"args":%s},"thoughtSignature":"c2lnbmF0dXJl"}`, t.n, t.tool, t.arguments), "")
	}
	chunk(`{"text":""}`, `,"finishReason":"STOP"`)
}
