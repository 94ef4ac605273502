package gemini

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
	reply             *wire.Reply
	parts             []*part
	finishReason      string
	finishMessage     string
	continuationToken string
	promptBlocked     bool
}

// A part is one as it came, or several of plain text joined.
type part struct {
	raw     gjson.Result // absent for plain text
	text    *pieces.Text
	thought bool
}

func (f *format) Decoder(p *wire.Prompt, r *wire.Reply) wire.Decoder {
	if p.Continues != nil {
		r.Parts = p.Continues.Parts
		r.Items = p.Continues.Items
	}
	return &decoder{reply: r}
}

func (d *decoder) Event(e gjson.Result) (bool, error) {
	for key, value := range e.ForEach {
		switch key.Str {
		case "candidates":
			d.readCandidate(value.Get("0"))
		case "usageMetadata":
			d.readUsage(value)
		case "responseId":
			d.reply.ID = value.Str
		case "promptFeedback":
			if reason := value.Get("blockReason").Str; reason != "" {
				d.finishReason = reason
				d.promptBlocked = true
			}
		case "error":
			return true, failure.FromEvent(e)
		}
	}
	d.reply.UsageFinal = d.finishReason != ""
	return false, nil
}

func (d *decoder) readCandidate(c gjson.Result) {
	for key, value := range c.ForEach {
		switch key.Str {
		case "content":
			for _, raw := range value.Get("parts").ForEach {
				d.readPart(raw)
			}
		case "finishReason":
			d.finishReason = cmp.Or(value.Str, d.finishReason)
		case "finishMessage":
			d.finishMessage = value.Str
		case "continuationToken":
			d.continuationToken = value.Str
		}
	}
}

func (d *decoder) readPart(raw gjson.Result) {
	if !raw.IsObject() {
		return
	}
	var text string
	var thought bool
	plain := true
	for key, value := range raw.ForEach {
		switch key.Str {
		case "text":
			text = value.Str
		case "thought":
			thought = value.Bool()
		case "functionCall":
			d.reply.Generated += len(value.Raw)
			plain = false
		default:
			plain = false
		}
	}
	switch {
	case !plain:
		d.parts = append(d.parts, &part{raw: raw, text: d.reply.NewText(), thought: thought})
	case text == "":
		return
	case !d.endsWithPlainText(thought):
		d.parts = append(d.parts, &part{text: d.reply.NewText(), thought: thought})
	}
	d.parts[len(d.parts)-1].text.Append(text)
	if thought {
		d.reply.Emit(llm.DeltaReasoning, text)
	} else {
		d.reply.Emit(llm.DeltaText, text)
	}
}

func (d *decoder) endsWithPlainText(thought bool) bool {
	if len(d.parts) == 0 {
		return false
	}
	last := d.parts[len(d.parts)-1]
	return !last.raw.Exists() && last.thought == thought
}

func (d *decoder) readUsage(usage gjson.Result) {
	var u llm.Usage
	for key, value := range usage.ForEach {
		switch key.Str {
		case "promptTokenCount", "toolUsePromptTokenCount":
			u.Input += wire.Count(value)
		case "cachedContentTokenCount":
			u.CacheRead = wire.Count(value)
		case "candidatesTokenCount", "thoughtsTokenCount":
			u.Output += wire.Count(value)
		}
	}
	u.Input = max(u.Input-u.CacheRead, 0)
	if u.Total() > 0 {
		d.reply.Usage = u
	}
}

func (d *decoder) Partial() string {
	var texts []string
	for _, p := range d.parts {
		if !p.thought {
			texts = append(texts, p.text.String())
		}
	}
	return strings.Join(texts, "")
}

func (d *decoder) Finish(bool) error {
	if err := d.setStop(); err != nil {
		return err
	}
	signature := d.callSignature()
	for _, p := range wire.WithoutRepeats(d.parts, (*part).call) {
		item := d.finishPart(p)
		if signature != "" && item["functionCall"] != nil {
			item["thoughtSignature"] = signature
			signature = ""
		}
		d.reply.Items = append(d.reply.Items, item)
	}
	return nil
}

// callSignature returns the signature that the turn's first call must have. The
// part that brought it may be left out as a repeat.
func (d *decoder) callSignature() string {
	for _, p := range d.parts {
		if p.raw.Get("functionCall").IsObject() {
			return p.raw.Get("thoughtSignature").Str
		}
	}
	return ""
}

// finishPart adds p to the reply's parts, and returns it as it is to be sent back.
func (d *decoder) finishPart(p *part) object {
	item := wire.Fields(p.raw)
	if !p.raw.Exists() {
		item["text"] = p.text.String()
	}
	if p.thought {
		item["thought"] = true
		d.reply.AddText(llm.PartReasoning, p.text.String())
	} else {
		d.reply.AddText(llm.PartText, p.text.String())
	}

	raw := p.raw.Get("functionCall")
	if raw.IsObject() {
		call := d.reply.AddCall(llm.PartCall, p.call())
		fields := withID(wire.Fields(raw), call.ID)
		fields["name"] = wire.LegalName(call.Name)
		fields["args"] = call.Arguments
		item["functionCall"] = fields
	}
	return item
}

func (p *part) call() wire.RawCall {
	call := p.raw.Get("functionCall")
	return wire.RawCall{ID: call.Get("id").Str, Name: call.Get("name").Str, Arguments: call.Get("args").Raw}
}

func (d *decoder) setStop() error {
	r := d.reply
	why := strings.TrimSuffix(d.finishReason+": "+d.finishMessage, ": ")
	if d.promptBlocked {
		r.Refuse(why)
		return nil
	}
	switch d.finishReason {
	case "":
		return failure.CutShort()
	case "STOP":
	case "MAX_TOKENS":
		r.Stop = llm.StopLength
	case "CONTINUATION":
		r.Stop = llm.StopLength
		r.Continuation = d.continuationToken
	case "SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "LANGUAGE", "MODEL_ARMOR", "JAILBREAK",
		"IMAGE_SAFETY", "IMAGE_PROHIBITED_CONTENT", "IMAGE_RECITATION":
		r.Refuse(why)
	case "MALFORMED_FUNCTION_CALL", "MALFORMED_RESPONSE", "UNEXPECTED_TOOL_CALL":
		return failure.BadReply(why)
	default:
		return &failure.Error{Kind: llm.ErrBadReply, Message: why}
	}
	return nil
}
