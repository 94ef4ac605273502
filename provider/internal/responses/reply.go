package responses

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/belay-go/belay/internal/pieces"
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/provider/internal/failure"
	"github.com/belay-go/belay/provider/internal/markup"
	"github.com/belay-go/belay/provider/internal/wire"
)

// A decoder passes deltas on, but builds the turn from the final response.
type decoder struct {
	fireworks bool
	prompt    *wire.Prompt
	reply     *wire.Reply

	think        markup.ThinkSplitter
	streamedText bool
	emitted      *pieces.Text   // the text, in case no final response comes
	item         gjson.Result   // the latest that was added
	doneItems    []gjson.Result // from the output_item.done events
	finalItems   []gjson.Result // from the final response
	ended        bool
}

func (f *format) Decoder(p *wire.Prompt, r *wire.Reply) wire.Decoder {
	return &decoder{fireworks: f.fireworks, prompt: p, reply: r, emitted: r.NewText()}
}

func (d *decoder) Event(e gjson.Result) (bool, error) {
	kind := e.Get("type").Str
	switch kind {
	case "response.output_text.delta":
		d.readText(e.Get("delta").Str)
	case "response.reasoning_summary_text.delta", "response.reasoning_text.delta":
		d.reply.Emit(llm.DeltaReasoning, e.Get("delta").Str)
	case "response.function_call_arguments.delta", "response.mcp_call_arguments.delta":
		piece := e.Get("delta").Str
		d.reply.Generated += len(piece)
		if d.item.Get("type").Str == "function_call" && d.item.Get("id").Str == e.Get("item_id").Str {
			d.reply.EmitArguments(d.item.Get("call_id").Str, d.item.Get("name").Str, piece)
		}
	case "response.output_item.added":
		d.item = e.Get("item")
		d.think.Flush(d.emit)
	case "response.output_item.done":
		d.doneItems = append(d.doneItems, e.Get("item"))
	case "response.completed", "response.incomplete", "response.failed":
		return true, d.readResponse(e.Get("response"), strings.TrimPrefix(kind, "response."))
	case "error":
		return true, failure.Parse(0, e.Raw)
	case "": // not streamed
		if e.Get("output").IsArray() {
			return true, d.readResponse(e, "completed")
		}
		return false, failure.FromEvent(e)
	}
	return false, nil
}

func (d *decoder) readText(text string) {
	if isCommentary(d.item) {
		d.reply.Emit(llm.DeltaReasoning, text)
		return
	}
	d.streamedText = true
	if d.fireworks {
		d.think.Write(text, d.emit)
	} else {
		d.emit(llm.DeltaText, text)
	}
}

func (d *decoder) emit(kind llm.DeltaKind, text string) {
	if kind == llm.DeltaText {
		d.emitted.Append(text)
	}
	d.reply.Emit(kind, text)
}

func (d *decoder) Partial() string { return d.emitted.String() }

func (d *decoder) readResponse(response gjson.Result, status string) error {
	fields := response.Map() // one pass, since a response repeats every tool
	d.ended = true
	d.finalItems = fields["output"].Array()
	r := d.reply
	r.ID = fields["id"].Str
	r.Usage = readUsage(fields["usage"])
	r.UsageFinal = true
	if fields["error"].Type != gjson.Null {
		return failure.Parse(0, fields["error"].Raw)
	}

	status = cmp.Or(fields["status"].Str, status)
	switch {
	case status == "completed":
	case status != "incomplete":
		return failure.BadReply("the response's status is " + status)
	case fields["incomplete_details"].Get("reason").Str == "content_filter":
		r.Refuse("content_filter")
	default:
		r.Stop = llm.StopLength
	}
	return nil
}

func readUsage(usage gjson.Result) llm.Usage {
	count := func(path, fireworksPath string) int {
		return cmp.Or(wire.Count(usage.Get(path)), wire.Count(usage.Get(fireworksPath)))
	}
	u := llm.Usage{
		CacheRead:  count("input_tokens_details.cached_tokens", "prompt_tokens_details.cached_tokens"),
		CacheWrite: wire.Count(usage.Get("input_tokens_details.cache_write_tokens")),
		Output:     count("output_tokens", "completion_tokens"),
	}
	u.Input = max(count("input_tokens", "prompt_tokens")-u.CacheRead-u.CacheWrite, 0)
	return u
}

func (d *decoder) Finish(bool) error {
	if !d.ended {
		return failure.CutShort()
	}
	r := d.reply
	d.think.Flush(r.Emit)
	d.emitted.Reset()

	items := wire.WithoutRepeats(d.items(), functionCallOf)
	// Commentary is kept apart from the answer, unless the turn has nothing else.
	onlyCommentary := !slices.ContainsFunc(items, func(item gjson.Result) bool {
		return !isCommentary(item) && item.Get("type").Str != "reasoning"
	})
	replayable := 0 // reasoning that nothing follows cannot be sent back
	for _, item := range items {
		kind := item.Get("type").Str
		switch {
		case kind == "":
			continue
		case isCommentary(item) && !onlyCommentary:
			r.AddText(llm.PartReasoning, wire.Text(item.Get("content")))
			r.Items = append(r.Items, wire.Raw(item))
		default:
			r.Items = append(r.Items, d.addItem(kind, item))
		}
		if kind != "reasoning" {
			replayable = len(r.Items)
		}
	}
	if d.fireworks { // nothing says that it takes its own items back
		replayable = 0
	}
	r.Items = r.Items[:replayable]

	for _, part := range r.Parts {
		if !d.streamedText && part.Kind == llm.PartText {
			r.Emit(llm.DeltaText, part.Text)
		}
	}
	return nil
}

func isCommentary(item gjson.Result) bool { return item.Get("phase").Str == "commentary" }

// items returns the turn's output. Some gateways leave it out of the final
// response, and reasoning is to be sent back as output_item.done had it.
func (d *decoder) items() []gjson.Result {
	if len(d.finalItems) == 0 {
		return d.doneItems
	}
	reasoning := map[string]gjson.Result{}
	for _, item := range d.doneItems {
		if id := item.Get("id").Str; id != "" && item.Get("encrypted_content").Str != "" {
			reasoning[id] = item
		}
	}
	for i, item := range d.finalItems {
		if done, ok := reasoning[item.Get("id").Str]; ok {
			d.finalItems[i] = done
		}
	}
	return d.finalItems
}

// addItem adds an item to the reply's parts, and returns it as it is to be sent back.
func (d *decoder) addItem(kind string, item gjson.Result) any {
	r := d.reply
	switch kind {
	case "message":
		d.addMessage(item)
	case "reasoning":
		r.AddText(llm.PartReasoning, cmp.Or(wire.Text(item.Get("summary")), wire.Text(item.Get("content"))))
	case "function_call":
		call := r.AddCall(llm.PartCall, functionCallOf(item))
		fields := wire.Fields(item)
		fields["call_id"] = call.ID
		fields["name"] = wire.LegalName(call.Name)
		fields["arguments"] = string(call.Arguments)
		return fields
	case "tool_search_call":
		if item.Get("execution").Str == "client" {
			return d.addSearch(item)
		}
	case "mcp_approval_request":
		d.addHostedCall(llm.PartApprovalRequest, item)
	case "mcp_call":
		call := d.addHostedCall(llm.PartHostedCall, item)
		d.addHostedOutcome(call.ID, item)
	case "tool_output":
		r.AddHostedResult(item.Get("tool_call_id").Str, item.Get("output").String(), false)
	case "mcp_list_tools":
		d.checkListing(item)
	}
	return wire.Raw(item)
}

func (d *decoder) addMessage(item gjson.Result) {
	r := d.reply
	for _, part := range item.Get("content").ForEach {
		text := part.Get("text").Str
		switch {
		case part.Get("type").Str == "refusal":
			r.Refuse(part.Get("refusal").Str)
		case d.fireworks:
			reasoning, answer := markup.SplitThinking(text)
			r.AddText(llm.PartReasoning, reasoning)
			r.AddText(llm.PartText, answer)
		default:
			r.AddText(llm.PartText, text)
		}
	}
}

// functionCallOf returns the call that an item asks belay to run, or the zero value.
func functionCallOf(item gjson.Result) wire.RawCall {
	if item.Get("type").Str != "function_call" {
		return wire.RawCall{}
	}
	return rawCall(cmp.Or(item.Get("call_id").Str, item.Get("id").Str), unnest(item, "function"))
}

func rawCall(id string, fields gjson.Result) wire.RawCall {
	return wire.RawCall{ID: id, Name: fields.Get("name").Str, Arguments: wire.Arguments(fields.Get("arguments"))}
}

// unnest returns the object that holds a call's name and arguments. Fireworks puts them under a key.
func unnest(item gjson.Result, key string) gjson.Result {
	if nested := item.Get(key); nested.IsObject() {
		return nested
	}
	return item
}

func (d *decoder) addSearch(item gjson.Result) object {
	raw := rawCall(item.Get("call_id").Str, item)
	raw.Name = d.prompt.Tools.SearchTool
	call := d.reply.AddCall(llm.PartCall, raw)
	fields := wire.Fields(item)
	fields["call_id"] = call.ID
	fields["arguments"] = call.Arguments
	return fields
}

func (d *decoder) addHostedCall(kind llm.PartKind, item gjson.Result) *llm.Call {
	fields := unnest(item, "mcp")
	call := d.reply.AddCall(kind, rawCall(item.Get("id").Str, fields))
	call.Server = cmp.Or(item.Get("server_label").Str, fields.Get("server_label").Str)
	servers := d.prompt.Request.Hosted
	if call.Server == "" && len(servers) == 1 {
		call.Server = servers[0].Label
	}
	return call
}

func (d *decoder) addHostedOutcome(id string, item gjson.Result) {
	problem := item.Get("error")
	output := item.Get("output")
	failed := item.Get("status").Str == "failed"
	switch {
	case problem.Type != gjson.Null:
		text := cmp.Or(problem.Get("message").Str, wire.Text(problem.Get("content")), problem.String())
		d.reply.AddHostedResult(id, text, true)
	case output.Exists() || failed:
		d.reply.AddHostedResult(id, output.String(), failed)
	}
}

func (d *decoder) checkListing(item gjson.Result) {
	label := item.Get("server_label").Str
	problem := item.Get("error")
	if problem.Type == gjson.Null {
		d.reply.CheckListing(label, item.Get("tools"))
		return
	}
	warning := fmt.Sprintf("the provider could not list the tools of hosted server %q: %s", label, problem.String())
	d.reply.Warnings = append(d.reply.Warnings, warning)
}
