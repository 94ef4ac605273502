package chat

import (
	"cmp"
	"math"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/belay-go/belay/internal/pieces"
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/provider/internal/failure"
	"github.com/belay-go/belay/provider/internal/markup"
	"github.com/belay-go/belay/provider/internal/wire"
)

type decoder struct {
	strictFields bool
	reply        *wire.Reply

	think        markup.ThinkSplitter
	content      *pieces.Text
	refusal      strings.Builder
	reasoning    *pieces.Text
	reasoningKey string // the field that the reasoning came in, and goes back in
	details      reasoningDetails
	extraContent gjson.Result // Gemini's signature
	calls        callJoiner
	textCalls    textCalls
	inChunks     bool // the reasoning came in the content, as Mistral sends it

	message      gjson.Result // the whole turn, which some servers send beside its deltas
	sawChoice    bool
	finishReason string
}

func (f *format) Decoder(p *wire.Prompt, r *wire.Reply) wire.Decoder {
	return &decoder{
		strictFields: f.strictFields,
		reply:        r,
		content:      r.NewText(),
		reasoning:    r.NewText(),
		details:      reasoningDetails{reply: r},
		calls:        callJoiner{reply: r},
		textCalls:    textCalls{prompt: p, reply: r, held: r.NewText()},
	}
}

func (d *decoder) Event(e gjson.Result) (bool, error) {
	var err error // the rest of the event may still hold the usage
	for key, value := range e.ForEach {
		switch key.Str {
		case "choices":
			err = cmp.Or(err, d.readChoice(value.Get("0")))
		case "usage":
			d.readUsage(value)
		case "x_groq":
			d.readUsage(value.Get("usage"))
		case "id":
			d.reply.ID = cmp.Or(d.reply.ID, value.Str)
		case "error", "message":
			err = cmp.Or(err, failure.FromEvent(e))
		}
	}
	d.reply.UsageFinal = d.finishReason != ""
	return false, err
}

func (d *decoder) readChoice(choice gjson.Result) error {
	for key, value := range choice.ForEach {
		d.sawChoice = true
		switch key.Str {
		case "delta":
			d.readDelta(value, false)
		case "message":
			d.message = value
		case "finish_reason":
			d.finishReason = cmp.Or(value.Str, d.finishReason)
		case "error":
			if err := failure.FromEvent(choice); err != nil {
				return err
			}
		}
	}
	return nil
}

// readDelta takes a piece of the turn, or the whole message.
func (d *decoder) readDelta(delta gjson.Result, whole bool) {
	var text string // it follows the reasoning, in whatever order the keys come
	for key, value := range delta.ForEach {
		if value.Type == gjson.Null {
			continue
		}
		switch key.Str {
		case "content":
			text = d.readContent(value)
		case "reasoning_content", "reasoning":
			d.readReasoning(key.Str, value.Str)
		case "reasoning_details":
			for _, piece := range value.ForEach {
				d.details.add(piece)
			}
		case "refusal":
			d.refusal.WriteString(value.Str)
		case "extra_content":
			d.extraContent = value
		case "tool_calls":
			d.readCalls(value, whole)
		case "function_call": // the form before tool_calls
			if !delta.Get("tool_calls.0").Exists() {
				d.readCalls(gjson.Parse(`{"function":`+value.Raw+"}"), whole)
			}
		}
	}
	d.content.Append(text)
	d.think.Write(text, d.textCalls.emit)
}

// readContent returns the text of content, and takes any reasoning among its chunks.
func (d *decoder) readContent(content gjson.Result) string {
	if content.IsArray() {
		for _, chunk := range content.ForEach {
			if thinking := chunk.Get("thinking"); thinking.Exists() {
				d.inChunks = true
				d.readReasoning("", wire.Text(thinking))
			}
		}
	}
	return wire.Text(content)
}

func (d *decoder) readReasoning(key, text string) {
	if d.reasoning.Len() == 0 {
		d.reasoningKey = key
	}
	if key == d.reasoningKey { // some servers send it under both names
		d.reasoning.Append(text)
		d.reply.Emit(llm.DeltaReasoning, text)
	}
}

func (d *decoder) readCalls(list gjson.Result, whole bool) {
	for _, piece := range list.Array() { // one piece may come without a list
		d.reply.Generated += d.calls.add(piece, whole)
		d.calls.emitLatest()
	}
}

func (d *decoder) readUsage(usage gjson.Result) {
	if !usage.IsObject() {
		return
	}
	count := func(path string) int { return wire.Count(usage.Get(path)) }
	u := llm.Usage{
		CacheRead:  cmp.Or(count("prompt_tokens_details.cached_tokens"), count("prompt_cache_hit_tokens")),
		CacheWrite: count("prompt_tokens_details.cache_write_tokens"),
		Output:     count("completion_tokens"),
	}
	prompt := count("prompt_tokens")
	u.Input = max(prompt-u.CacheRead-u.CacheWrite, 0)
	if prompt > 0 { // some servers count reasoning only in the total
		u.Output = max(u.Output, count("total_tokens")-prompt)
	}
	if u.Total() > 0 {
		d.reply.Usage = u
	}
	d.readCost(usage)
}

// readCost takes OpenRouter's charge. With the user's own key, that is only a
// fee on top of the upstream provider's.
func (d *decoder) readCost(usage gjson.Result) {
	cost := usage.Get("cost")
	if cost.Type != gjson.Number {
		return
	}
	usd := cost.Num
	if usage.Get("is_byok").Bool() {
		usd += usage.Get("cost_details.upstream_inference_cost").Num
	}
	if usd >= 0 && !math.IsInf(usd, 0) {
		d.reply.ReportedCost = llm.Cost{USD: usd, Known: true}
	}
}

// readMessage takes from the whole message what the deltas did not bring.
func (d *decoder) readMessage() {
	switch {
	case !d.message.IsObject():
	case d.reply.Generated == 0:
		d.readDelta(d.message, true)
		d.finishReason = cmp.Or(d.finishReason, "stop")
		d.reply.UsageFinal = true
	case len(d.calls.list) == 0:
		d.readCalls(d.message.Get("tool_calls"), true)
	}
}

func (d *decoder) Partial() string {
	if !d.textCalls.released {
		return ""
	}
	_, answer := markup.SplitThinking(d.content.String())
	return answer
}

func (d *decoder) Finish(sawDone bool) error {
	d.readMessage()
	if err := d.setStop(sawDone); err != nil {
		return err
	}
	r := d.reply
	d.think.Flush(d.textCalls.emit)
	content := d.content.String()
	thinking, answer := markup.SplitThinking(content)
	found := d.calls.finish()
	written := false
	if len(found) == 0 {
		found = d.textCalls.parse(answer, d.reasoning.String()+thinking)
		written = found != nil
	}
	if written {
		content = strings.TrimSuffix(content, answer)
		answer = ""
	} else {
		d.textCalls.release()
	}
	r.AddText(llm.PartReasoning, d.reasoning.String())
	r.AddText(llm.PartReasoning, thinking)
	r.AddText(llm.PartText, answer)

	var calls []object
	for _, c := range found {
		call := toolCall(r.AddCall(llm.PartCall, c.RawCall))
		if c.extraContent.Exists() && !d.strictFields {
			call["extra_content"] = wire.Raw(c.extraContent)
		}
		calls = append(calls, call)
	}
	if calls != nil || strings.TrimSpace(content) != "" {
		r.Items = []any{d.replayMessage(content, calls)}
	}
	return nil
}

func (d *decoder) setStop(sawDone bool) error {
	if !d.sawChoice || d.finishReason == "" && !sawDone {
		return failure.CutShort()
	}
	switch d.finishReason {
	case "error", "abort", "insufficient_system_resource":
		return failure.BadReply("the server gave up on the turn: " + d.finishReason)
	case "length", "model_length":
		d.reply.Stop = llm.StopLength
		return nil
	}
	if d.finishReason == "content_filter" || d.refusal.Len() > 0 {
		d.reply.Refuse(cmp.Or(d.refusal.String(), d.finishReason))
	}
	return nil
}

// replayMessage rebuilds the turn from the fields that servers want back.
func (d *decoder) replayMessage(content string, calls []object) object {
	m := object{"role": "assistant", "content": content}
	if calls != nil {
		m["tool_calls"] = calls
	}
	if d.strictFields {
		if d.reasoning.Len() > 0 {
			m["reasoning_content"] = d.reasoning.String()
		}
		return m
	}
	if d.inChunks {
		chunks := []object{{"type": "thinking", "thinking": []object{{"type": "text", "text": d.reasoning.String()}}}}
		if content != "" {
			chunks = append(chunks, object{"type": "text", "text": content})
		}
		m["content"] = chunks
	}
	if d.reasoningKey != "" {
		m[d.reasoningKey] = d.reasoning.String()
	}
	if d.extraContent.Exists() {
		m["extra_content"] = wire.Raw(d.extraContent)
	}
	if d.details.blocks != nil {
		m["reasoning_details"] = d.details.finish()
	}
	return m
}
