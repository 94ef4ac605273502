package message

import (
	"slices"
	"unicode/utf8"

	"github.com/belay-go/belay/internal/journal"
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/secret"
	"github.com/belay-go/belay/tool"
)

// MaskEntries takes credentials out of the entries that an input makes, and
// reports whether there were any. A log that is piped in often holds one.
func MaskEntries(masker *secret.Masker, entries []*journal.Entry) (masked bool) {
	for _, e := range entries {
		MaskInput(masker, e)
		if masker.HoldsJSON(e.Value) {
			e.Value = masker.JSON(e.Value)
			e.Masked = true
		}
		masked = masked || e.Masked
	}
	return masked
}

// MaskInput takes credentials out of e, if it records what a person said.
// A process that knew fewer of them may have stored it.
func MaskInput(masker *secret.Masker, e *journal.Entry) {
	if masker == nil {
		return
	}
	if d := e.Decision; d != nil && (masker.Holds(d.Text) || masker.HoldsJSON(d.Arguments) || masker.Holds(d.Rule)) {
		d.Text = masker.Mask(d.Text)
		d.Arguments = masker.JSON(d.Arguments)
		if masker.Holds(d.Rule) { // with a mask in it, it would match other calls
			d.Rule = ""
			d.ForSession = false
		}
		e.Masked = true
	}
	isInput := e.Kind == journal.KindUser || e.Kind == journal.KindQueued || e.Kind == journal.KindHistory
	if !isInput || e.Message == nil {
		return
	}
	clean := Mask(masker, e.Message)
	if clean.Replay != nil && masker.HoldsJSON(clean.Replay.Data) {
		clean = &llm.Message{Role: clean.Role, Parts: clean.Parts}
	}
	e.Masked = e.Masked || clean != e.Message || masker.HoldsJSON(e.Schema)
	e.Message = clean
	e.Schema = masker.JSON(e.Schema)
}

// Mask returns m itself, unless it holds a credential.
func Mask(masker *secret.Masker, m *llm.Message) *llm.Message {
	var parts []llm.Part
	for i, p := range m.Parts {
		masked := maskPart(masker, p)
		if masked == p {
			continue
		}
		if parts == nil {
			parts = slices.Clone(m.Parts)
		}
		parts[i] = masked
	}
	if parts == nil {
		return m
	}
	return &llm.Message{Role: m.Role, Parts: parts, Synthetic: m.Synthetic}
}

// maskPart replaces only those of p's fields that hold a credential.
func maskPart(masker *secret.Masker, p llm.Part) llm.Part {
	p.Text = masker.Mask(p.Text)
	p.File = maskFile(masker, p.File)
	if p.Call != nil && masker.HoldsJSON(p.Call.Arguments) {
		call := *p.Call
		call.Arguments = masker.JSON(call.Arguments)
		p.Call = &call
	}
	if p.Result != nil {
		p.Result = maskResult(masker, p.Result)
	}
	return p
}

// maskResult returns r itself, unless it holds a credential.
func maskResult(masker *secret.Masker, r *llm.Result) *llm.Result {
	clean := *r
	clean.Content = slices.Clone(r.Content)
	for i, block := range r.Content {
		clean.Content[i] = tool.Content{Text: masker.Mask(block.Text), File: maskFile(masker, block.File)}
	}
	if slices.Equal(clean.Content, r.Content) {
		return r
	}
	return &clean
}

// maskFile returns f itself, unless it holds a credential. Binary data is left as it is.
func maskFile(masker *secret.Masker, f *tool.File) *tool.File {
	if f == nil {
		return nil
	}
	inData := (f.IsText() || utf8.Valid(f.Data)) && masker.Holds(string(f.Data))
	if !inData && !masker.Holds(f.Name) && !masker.Holds(f.MediaType) {
		return f
	}
	clean := tool.File{Name: masker.Mask(f.Name), MediaType: masker.Mask(f.MediaType), Data: f.Data}
	if inData {
		clean.Data = []byte(masker.Mask(string(f.Data)))
	}
	return &clean
}
