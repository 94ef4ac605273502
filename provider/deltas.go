package provider

import (
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/secret"
)

// A deltaWriter passes on the pieces of a turn, masked across their boundaries.
type deltaWriter struct {
	secrets *secret.Masker
	onDelta func(llm.Delta) // may be nil

	block   llm.Delta // what the pieces belong to; it has no text
	held    string    // may be the start of a credential
	started bool      // onDelta has had a piece of this attempt
}

func (w *deltaWriter) write(kind llm.DeltaKind, piece string) {
	w.writeBlock(llm.Delta{Kind: kind}, piece)
}

func (w *deltaWriter) writeArguments(callID, name, piece string) {
	w.writeBlock(llm.Delta{Kind: llm.DeltaArguments, CallID: w.secrets.Mask(callID), Name: w.secrets.Mask(name)}, piece)
}

func (w *deltaWriter) writeBlock(block llm.Delta, piece string) {
	if w.onDelta == nil {
		return
	}
	if block != w.block {
		w.flush()
		w.block = block
	}
	text := w.secrets.Mask(w.held + piece)
	end := len(text) - w.secrets.Partial(text)
	w.held = text[end:]
	w.send(text[:end])
}

func (w *deltaWriter) send(text string) {
	if text != "" {
		w.started = true
		delta := w.block
		delta.Text = text
		w.onDelta(delta)
	}
}

func (w *deltaWriter) flush() {
	// Whole arguments end in a brace. What is held of them was cut off, maybe inside a credential.
	if w.block.Kind != llm.DeltaArguments {
		w.send(w.held)
	}
	w.held = ""
}

// retry voids the pieces so far.
func (w *deltaWriter) retry(why error) {
	if w.started {
		w.onDelta(llm.Delta{Kind: llm.DeltaRetry, Text: why.Error()})
	}
	w.held = ""
	w.started = false
}

// partialMessage ends a turn that failed, and returns the text that had
// arrived, or nil. The turn may have broken off inside a credential.
func (w *deltaWriter) partialMessage(text string) *llm.Message {
	const harmless = 4 // bytes that match a credential's start by chance
	if len(w.held) <= harmless {
		w.flush()
	}
	text = w.secrets.Mask(text)
	if partial := w.secrets.Partial(text); partial > harmless {
		text = text[:len(text)-partial]
	}
	if text == "" {
		return nil
	}
	return llm.TextMessage(llm.RoleAssistant, text)
}
