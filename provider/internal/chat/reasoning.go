package chat

import (
	"github.com/tidwall/gjson"

	"github.com/belay-go/belay/internal/pieces"
	"github.com/belay-go/belay/provider/internal/wire"
)

// reasoningDetails joins the pieces of OpenRouter's signed reasoning blocks.
type reasoningDetails struct {
	reply  *wire.Reply
	blocks []object
	key    string                  // the type and index of the last block
	texts  map[string]*pieces.Text // its fields that come in pieces
}

func (d *reasoningDetails) add(piece gjson.Result) {
	key := piece.Get("type").Str + piece.Get("index").Raw
	isWhole := piece.Get("data").Exists()
	if len(d.blocks) == 0 || key != d.key || isWhole {
		d.blocks = append(d.blocks, object{})
		d.key = key
		d.texts = map[string]*pieces.Text{"text": d.reply.NewText(), "summary": d.reply.NewText()}
	}
	block := d.blocks[len(d.blocks)-1]
	for name, value := range piece.ForEach {
		text := d.texts[name.Str]
		switch {
		case text != nil:
			text.Append(value.Str)
			block[name.Str] = text
		case value.String() != "":
			block[name.Str] = wire.Raw(value)
		}
	}
}

// finish returns the blocks, with their pieces joined.
func (d *reasoningDetails) finish() []object {
	for _, block := range d.blocks {
		for name, value := range block {
			if text, ok := value.(*pieces.Text); ok {
				block[name] = text.String()
			}
		}
	}
	return d.blocks
}
