package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"

	"github.com/belay-go/belay/bench/internal/workload"
)

// long plays a model that gives only the answer that [workload.LargePrompt] asks for.
func (e *endpoint) long(write func(io.Writer, turn)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _, answer := parseLargePrompt(body)
		e.mu.Lock()
		e.counts.Requests++
		e.counts.Finished++
		e.mu.Unlock()
		stream(w, write, turn{n: 1, input: len(body) / 4, bulk: answer})
	})
}

func parseLargePrompt(body []byte) (calls, reads, answer int) {
	prompt := body[bytes.Index(body, []byte("Make calls=")):]
	workload.Must(fmt.Fscanf(bytes.NewReader(prompt), workload.LargePrompt, &calls, &reads, &answer))
	return calls, reads, answer
}

// large plays the model that [workload.LargePrompt] asks for.
func (e *endpoint) large(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	calls, reads, answer := parseLargePrompt(body)
	results := bytes.Count(body, []byte(`"tool_result"`))

	w.Header().Set("Content-Type", "text/event-stream")
	event := named(w)
	call := func(n int, name, arguments string) {
		event("content_block_start", `,"index":%d,"content_block":{"type":"tool_use","id":"toolu_%[1]d","name":%q,"input":%s}`, n, name, arguments)
	}
	event("message_start", `,"message":{"id":"msg_%d","usage":{"input_tokens":%d}}`, results, len(body)/4)
	stop := "tool_use"
	switch {
	case results < calls:
		for n := range calls {
			call(n, workload.CalledTool, fmt.Sprintf(`{"path":"%d.txt"}`, n))
		}
	case results < calls+reads:
		call(results, "read_truncated_result", fmt.Sprintf(`{"id":"2.1","offset":%d,"length":1000}`, results*5<<20))
	default:
		stop = "end_turn"
		const delta = `,"index":0,"delta":{"type":"text_delta","text":%q}`
		event("content_block_start", `,"index":0,"content_block":{"type":"text","text":""}`)
		piece := workload.Result(4 << 10)
		for range answer / len(piece) {
			event("content_block_delta", delta, piece)
		}
		event("content_block_delta", delta, workload.Answer)
	}
	event("message_delta", `,"delta":{"stop_reason":%q},"usage":{"output_tokens":40}`, stop)
	event("message_stop", "")

	e.mu.Lock()
	defer e.mu.Unlock()
	e.counts.Requests++
	if stop == "end_turn" && !bytes.Contains(body, []byte(`"is_error":true`)) {
		e.counts.Finished++
	}
}
