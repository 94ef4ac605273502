package wire

import (
	"strings"

	"github.com/belay-go/belay/llm"
)

const (
	thinkOpen  = "<think>"
	thinkClose = "</think>"
	spaces     = " \t\r\n"
)

// A Thinker separates the reasoning that open models write between think tags
// at the start of their text. The zero value is ready.
type Thinker struct {
	state int
	held  string // may be the start of a tag
}

const (
	atStart = iota
	inThought
	afterThought
	inAnswer
)

// Write passes on the next piece of text.
func (t *Thinker) Write(text string, emit func(llm.DeltaKind, string)) {
	text, t.held = t.held+text, ""
	if t.state == atStart {
		trimmed := strings.TrimLeft(text, spaces)
		switch rest, opens := strings.CutPrefix(trimmed, thinkOpen); {
		case opens:
			t.state, text = inThought, rest
		case strings.HasPrefix(thinkOpen, trimmed) && len(text) < 64:
			t.held = text
			return
		default:
			t.state = inAnswer
		}
	}
	if t.state == inThought {
		thought, rest, closes := strings.Cut(text, thinkClose)
		if !closes {
			end := len(text) - Overlap(text, thinkClose)
			t.held = text[end:]
			emit(llm.DeltaReasoning, text[:end])
			return
		}
		emit(llm.DeltaReasoning, thought)
		t.state, text = afterThought, rest
	}
	if t.state == afterThought {
		if text = strings.TrimLeft(text, spaces); text != "" {
			t.state = inAnswer
		}
	}
	emit(llm.DeltaText, text)
}

// Flush passes on what was held back, and makes t ready for another text.
func (t *Thinker) Flush(emit func(llm.DeltaKind, string)) {
	if t.state == inThought {
		emit(llm.DeltaReasoning, t.held)
	} else {
		emit(llm.DeltaText, t.held)
	}
	*t = Thinker{}
}

// AddThinking adds a whole text that may open with think tags.
func (r *Reply) AddThinking(text string) {
	pieces := map[llm.DeltaKind]string{}
	collect := func(kind llm.DeltaKind, piece string) { pieces[kind] += piece }
	var t Thinker
	t.Write(text, collect)
	t.Flush(collect)
	r.AddText(llm.PartReasoning, strings.Trim(pieces[llm.DeltaReasoning], spaces))
	r.AddText(llm.PartText, pieces[llm.DeltaText])
}

// Overlap returns the length of the longest end of text that starts word.
func Overlap(text, word string) int {
	for n := min(len(text), len(word)-1); n > 0; n-- {
		if text[len(text)-n:] == word[:n] {
			return n
		}
	}
	return 0
}
