package wire

import (
	"iter"
	"unsafe"

	"github.com/tidwall/gjson"

	"github.com/belay-go/belay/internal/schema"
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/provider/internal/failure"
)

// Events yields the JSON of each event of a reply, without its framing. The
// bytes must never change afterwards, and an error is the last event.
type Events = iter.Seq2[[]byte, error]

// Read fills r from a reply's events.
func (r *Reply) Read(events Events) error {
	defer func() {
		for _, text := range r.texts {
			text.Reset()
		}
	}()
	decoder := r.prompt.Format.Decoder(r.prompt, r)
	err := decodeAll(decoder, events)
	if err != nil {
		r.Partial = decoder.Partial()
	}
	return err
}

func decodeAll(decoder Decoder, events Events) error {
	for data, err := range events {
		if err != nil {
			return err
		}
		if string(data) == "[DONE]" {
			return decoder.Finish(true)
		}
		last, err := decode(decoder, data)
		if err != nil {
			return err
		}
		if last {
			break
		}
	}
	return decoder.Finish(false)
}

func decode(decoder Decoder, data []byte) (last bool, err error) {
	if len(data) > schema.DefaultMaxDepth { // a shorter event cannot nest too deep
		if err := schema.CheckDepth(data, schema.DefaultMaxDepth); err != nil {
			return false, &failure.Error{Kind: llm.ErrBadReply, Message: err.Error()}
		}
	}
	text := validText(unsafe.String(unsafe.SliceData(data), len(data))) //nolint:gosec // see Events
	if !gjson.Valid(text) {
		return false, failure.BadReply("it holds something that is not JSON")
	}
	event := gjson.Parse(text)
	if !event.IsArray() {
		return decoder.Event(event)
	}
	for _, item := range event.ForEach { // Gemini's stream, when it is not sent as events
		if _, err := decoder.Event(item); err != nil {
			return false, err
		}
	}
	return false, nil
}
