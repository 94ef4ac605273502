package provider

import (
	"net/url"

	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/provider/internal/wire"
)

// A ToolNote says how a provider's rules affect a tool.
type ToolNote struct {
	Provider string `json:"provider"`
	Tool     string `json:"tool"`
	Refused  bool   `json:"refused"` // left out of requests; otherwise it is sent rewritten
	Reason   string `json:"reason"`
}

// CheckTools returns a note for each tool that a provider would be sent in a
// rewritten form, or not at all. It needs no key and does no I/O.
func CheckTools(tools []llm.Tool) []ToolNote {
	var notes []ToolNote
	for _, v := range vendors() {
		f, _ := formats(v.name, v.defaultModel, &url.URL{}, false)
		for _, n := range wire.NewCatalogue(f, tools, false).Notes {
			notes = append(notes, ToolNote{v.name, n.Tool, n.Refused, n.Reason})
		}
	}
	return notes
}
