package anthropic

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/belay-go/belay/internal/pieces"
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/provider/internal/failure"
	"github.com/belay-go/belay/provider/internal/wire"
)

type decoder struct {
	tools      *wire.ToolList
	reply      *wire.Reply
	blocks     []*block
	byIndex    map[int64]*block
	stopReason string
	ended      bool
}

// A block is a content block and the deltas that it has had.
type block struct {
	start     gjson.Result
	kind      string
	text      *pieces.Text
	signature strings.Builder
	input     *pieces.Text
	citations []any
}

func (f *format) Decoder(p *wire.Prompt, r *wire.Reply) wire.Decoder {
	return &decoder{tools: p.Tools, reply: r, byIndex: map[int64]*block{}}
}

func (d *decoder) Event(e gjson.Result) (bool, error) {
	switch e.Get("type").Str {
	case "content_block_delta":
		b := d.byIndex[e.Get("index").Int()]
		if b == nil {
			return false, failure.BadReply("it continues a block that never started")
		}
		d.readDelta(b, e.Get("delta"))
	case "content_block_start":
		d.byIndex[e.Get("index").Int()] = d.startBlock(e.Get("content_block"))
	case "content_block_stop":
	case "message_start":
		d.readMessage(e.Get("message"))
	case "message_delta":
		d.readStop(e.Get("delta"))
		d.readUsage(e.Get("usage"))
		d.reply.UsageFinal = e.Get("usage.output_tokens").Exists()
	case "message_stop":
		d.ended = true
	case "message":
		d.readMessage(e)
		d.reply.UsageFinal = true
		d.ended = true
	default:
		return false, failure.FromEvent(e)
	}
	return d.ended, nil
}

func (d *decoder) readMessage(m gjson.Result) {
	d.reply.ID = m.Get("id").Str
	for _, start := range m.Get("content").ForEach {
		d.startBlock(start)
	}
	d.readStop(m)
	d.readUsage(m.Get("usage"))
}

func (d *decoder) startBlock(start gjson.Result) *block {
	b := &block{start: start, kind: start.Get("type").Str, text: d.reply.NewText(), input: d.reply.NewText()}
	d.blocks = append(d.blocks, b)
	switch b.kind {
	case "text":
		d.write(b, llm.DeltaText, start.Get("text").Str)
	case "thinking":
		d.write(b, llm.DeltaReasoning, start.Get("thinking").Str)
		b.signature.WriteString(start.Get("signature").Str)
	}
	return b
}

func (d *decoder) readDelta(b *block, delta gjson.Result) {
	switch delta.Get("type").Str {
	case "text_delta":
		d.write(b, llm.DeltaText, delta.Get("text").Str)
	case "thinking_delta":
		d.write(b, llm.DeltaReasoning, delta.Get("thinking").Str)
	case "signature_delta":
		b.signature.WriteString(delta.Get("signature").Str)
	case "input_json_delta":
		piece := delta.Get("partial_json").Str
		b.input.Append(piece)
		d.reply.Generated += len(piece)
		if b.kind == "tool_use" {
			d.reply.EmitArguments(b.start.Get("id").Str, b.start.Get("name").Str, piece)
		}
	case "citations_delta":
		if citation := delta.Get("citation"); citation.IsObject() {
			b.citations = append(b.citations, wire.Raw(citation))
		}
	}
}

func (d *decoder) write(b *block, kind llm.DeltaKind, text string) {
	b.text.Append(text)
	d.reply.Emit(kind, text)
}

func (d *decoder) readStop(m gjson.Result) {
	d.stopReason = cmp.Or(m.Get("stop_reason").Str, d.stopReason)
	d.reply.Detail = cmp.Or(m.Get("stop_details.explanation").Str, m.Get("stop_details.category").Str, d.reply.Detail)
}

// readUsage takes the counts that are present, which replace earlier ones.
func (d *decoder) readUsage(usage gjson.Result) {
	u := &d.reply.Usage
	for key, value := range usage.ForEach {
		if value.Type == gjson.Null {
			continue
		}
		switch key.Str {
		case "input_tokens":
			u.Input = wire.Count(value)
		case "cache_read_input_tokens":
			u.CacheRead = wire.Count(value)
		case "cache_creation_input_tokens":
			u.CacheWrite = wire.Count(value)
		case "output_tokens":
			u.Output = wire.Count(value)
		case "cache_creation":
			d.reply.HourCacheWrites = wire.Count(value.Get("ephemeral_1h_input_tokens"))
		}
	}
}

func (d *decoder) Partial() string {
	var texts []string
	for _, b := range d.blocks {
		if b.kind == "text" {
			texts = append(texts, b.text.String())
		}
	}
	return strings.Join(texts, "")
}

func (d *decoder) Finish(bool) error {
	if !d.ended {
		return failure.CutShort()
	}
	switch d.stopReason {
	case "end_turn", "stop_sequence", "tool_use":
	case "max_tokens", "model_context_window_exceeded":
		d.reply.Stop = llm.StopLength
	case "refusal":
		d.reply.Stop = llm.StopRefusal
	case "pause_turn", "compaction":
		d.reply.Stop = llm.StopPause
	case "schema_enforcement_failed": // an empty turn fits no schema, so the caller asks again
		d.reply.Warnings = append(d.reply.Warnings, "the model's turn did not fit its schema, and was discarded")
		return nil
	case "server_timeout":
		return failure.BadReply("the provider ran out of time for the turn")
	case "":
		return failure.CutShort()
	default:
		return &failure.Error{Kind: llm.ErrBadReply, Message: "the turn stopped for an unknown reason: " + d.stopReason}
	}
	for _, b := range wire.WithoutRepeats(d.blocks, (*block).clientCall) {
		if item := d.finishBlock(b); item != nil {
			d.reply.Items = append(d.reply.Items, item)
		}
	}
	return nil
}

// clientCall returns the call that b asks belay to run, or the zero value.
func (b *block) clientCall() wire.RawCall {
	if b.kind != "tool_use" {
		return wire.RawCall{}
	}
	return b.call()
}

func (b *block) call() wire.RawCall {
	return wire.RawCall{
		ID:        b.start.Get("id").Str,
		Name:      b.start.Get("name").Str,
		Arguments: cmp.Or(b.input.String(), b.start.Get("input").Raw),
	}
}

// finishBlock adds a block to the reply's parts and returns it whole, or nil if
// the API would not take it back.
func (d *decoder) finishBlock(b *block) object {
	r := d.reply
	item := wire.Fields(b.start)
	text := b.text.String()
	switch b.kind {
	case "":
		return nil
	case "text":
		r.AddText(llm.PartText, text)
		if strings.TrimSpace(text) == "" {
			return nil
		}
		item["text"] = text
		if b.citations != nil {
			item["citations"] = b.citations
		}
	case "thinking":
		r.AddText(llm.PartReasoning, text)
		if b.signature.Len() == 0 {
			return nil
		}
		item["thinking"] = text
		item["signature"] = b.signature.String()
	case "tool_use":
		call := r.AddCall(llm.PartCall, d.callOf(b))
		setCall(item, call)
		item["name"] = wire.LegalName(call.Name)
		d.tools.RestoreNames(call)
	case "mcp_tool_use":
		call := r.AddCall(llm.PartHostedCall, d.callOf(b))
		call.Server = b.start.Get("server_name").Str
		setCall(item, call)
	case "mcp_tool_result":
		r.AddHostedResult(b.start.Get("tool_use_id").Str, wire.Text(b.start.Get("content")), b.start.Get("is_error").Bool())
	case "mcp_tool_listing":
		r.CheckListing(b.start.Get("mcp_server_name").Str, b.start.Get("tools"))
	default:
		if b.input.Len() > 0 { // the provider's own tools are replayed, but not reported
			setCall(item, r.NewCall(d.callOf(b)))
		}
	}
	return item
}

func (d *decoder) callOf(b *block) wire.RawCall {
	call := b.call()
	// Every block starts with {}, so in a turn that was cut off it says nothing.
	if d.reply.Stop == llm.StopLength && b.input.Len() == 0 && call.Arguments == "{}" {
		call.Arguments = ""
	}
	return call
}

func setCall(item object, call *llm.Call) {
	item["id"] = call.ID
	item["input"] = call.Arguments
}
