// Package markup reads what open models write into their text when a server
// does not parse it for them.
package markup

import (
	"strings"

	"github.com/belay-go/belay/internal/pieces"
	"github.com/belay-go/belay/llm"
)

const (
	spaces = " \t\r\n"

	maxLeadingSpace = 64
)

// thinkTags are what models put around their reasoning.
var thinkTags = []struct{ open, close string }{
	{"<think>", "</think>"},
	{"<thinking>", "</thinking>"},
	{"<thought>", "</thought>"},
	{"<seed:think>", "</seed:think>"},
	{"[THINK]", "[/THINK]"},
	{"◁think▷", "◁/think▷"},
	{"<|channel>thought", "<channel|>"},
	{"<|channel|>analysis<|message|>", "<|end|>"},
	{"<|start|>assistant<|channel|>final<|message|>", ""}, // what follows it is the answer
	{"<|channel|>final<|message|>", ""},
}

// An Emit takes a piece of text or reasoning, which may be empty.
type Emit func(kind llm.DeltaKind, text string)

// A ThinkSplitter separates the reasoning between think tags at the start of a
// streamed text from the answer. The zero value is ready.
type ThinkSplitter struct {
	state thinkState
	close string // the tag that ends the reasoning
	held  string // may be the start of a tag
}

type thinkState int

const (
	atStart thinkState = iota
	inReasoning
	afterReasoning
	inAnswer
)

// Write passes on the next piece of text.
func (s *ThinkSplitter) Write(piece string, emit Emit) {
	text := s.held + piece
	s.held = ""
	for text != "" {
		switch s.state {
		case atStart, afterReasoning:
			text = s.open(text)
		case inReasoning:
			text = s.reason(text, emit)
		case inAnswer:
			emit(llm.DeltaText, text)
			return
		}
	}
}

// open looks for a tag at the start of text, and returns what is left to read.
func (s *ThinkSplitter) open(text string) string {
	trimmed := strings.TrimLeft(text, spaces)
	if s.state == afterReasoning {
		text = trimmed
	}
	for _, tag := range thinkTags {
		if rest, found := strings.CutPrefix(trimmed, tag.open); found {
			s.state = inReasoning
			s.close = tag.close
			return rest
		}
		if strings.HasPrefix(tag.open, trimmed) && len(text) < maxLeadingSpace {
			s.held = text
			return ""
		}
	}
	s.state = inAnswer
	return text
}

// reason passes on text up to the closing tag, and returns what follows that.
func (s *ThinkSplitter) reason(text string, emit Emit) string {
	reasoning, rest, closed := strings.Cut(text, s.close)
	if closed {
		s.state = afterReasoning
	} else {
		end := len(text) - partialTag(text, s.close)
		reasoning = text[:end]
		s.held = text[end:]
	}
	emit(llm.DeltaReasoning, reasoning)
	return rest
}

// Flush passes on what was held back, and makes s ready for another text.
func (s *ThinkSplitter) Flush(emit Emit) {
	if s.state == inReasoning {
		emit(llm.DeltaReasoning, s.held)
	} else {
		emit(llm.DeltaText, s.held)
	}
	*s = ThinkSplitter{}
}

// SplitThinking does to a whole text what a [ThinkSplitter] does to a stream. It
// also knows reasoning whose opening tag was the prompt's, as a stream cannot.
func SplitThinking(text string) (reasoning, answer string) {
	if before, _, found := strings.Cut(text, "\n</think>\n"); found && !strings.Contains(before, "<think>") {
		text = "<think>" + text
	}
	var thoughts, words pieces.Text
	collect := func(kind llm.DeltaKind, piece string) {
		if kind == llm.DeltaReasoning {
			thoughts.Append(piece)
		} else {
			words.Append(piece)
		}
	}
	var s ThinkSplitter
	s.Write(text, collect)
	s.Flush(collect)
	return strings.Trim(thoughts.String(), spaces), words.String()
}

// partialTag returns how many of text's last bytes could be the start of tag.
func partialTag(text, tag string) int {
	for n := min(len(text), len(tag)-1); n > 0; n-- {
		if strings.HasSuffix(text, tag[:n]) {
			return n
		}
	}
	return 0
}
