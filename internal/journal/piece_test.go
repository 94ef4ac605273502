package journal

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/belay-go/belay/llm"
)

// longText takes two pieces, and the first would end inside a character.
var longText = "\"<\n" + strings.Repeat("é", pieceBytes/2)

func longTurn() *Entry {
	arguments := `{"text":"` + strings.Repeat(`<\n`, pieceBytes/2) + `"}`
	return &Entry{Kind: KindTurn, Names: []string{"put"}, Message: &llm.Message{
		Role: llm.RoleAssistant,
		Parts: []llm.Part{
			{Kind: llm.PartReasoning, Text: longText},
			{Kind: llm.PartText, Text: "short"},
			{Kind: llm.PartText, Text: longText + "."},
			{Kind: llm.PartCall, Call: &llm.Call{ID: "c", Name: "put", Arguments: []byte(arguments)}},
		},
		Replay: &llm.Replay{Format: "f", Data: []byte("[" + arguments + "]")},
	}}
}

func TestLongFieldsAreStoredInPieces(t *testing.T) {
	s := newSession(t)
	s.add(&Entry{Kind: KindSpent, Text: longText})
	if s.reopen().Main.Partial != longText {
		t.Error("the text of a turn that broke off came back changed")
	}
	s.add(longTurn())
	ask := s.ask(s.state.Main.Calls[0], nil)

	for i, line := range s.stored {
		if len(line) > 3*pieceBytes/2 {
			t.Errorf("entry %d has %d bytes", i+1, len(line))
		}
	}
	for _, state := range []*State{s.state, s.reopen()} {
		if !reflect.DeepEqual(state.Main.View[1], longTurn().Message) {
			t.Error("the turn has changed")
		}
		if state.Len != len(s.stored) || state.Pending()[0].ID != ask {
			t.Errorf("of %d entries the state counts %d, and the ask is at %d", len(s.stored), state.Len, state.Pending()[0].ID)
		}
	}
}

// A credential may span two pieces, so an edit that masks must see them joined.
func TestAnEditSeesAWholeEntry(t *testing.T) {
	s := newSession(t)
	s.add(&Entry{Kind: KindSpent, Text: longText})
	state, err := FoldEdited(s.stored, func(e *Entry) { e.Text = strings.Replace(e.Text, longText, "edited", 1) })
	if err != nil || state.Main.Partial != "edited" {
		t.Errorf("the text was not edited; the error is %v", err)
	}
}

func TestALongFieldThatIsNotValidIsTreatedAsAShortOne(t *testing.T) {
	s := newSession(t)
	s.add(&Entry{Kind: KindSpent, Text: strings.Repeat("\x80", pieceBytes+1)})
	if s.reopen().Main.Partial != strings.Repeat("\uFFFD", pieceBytes+1) {
		t.Error("bytes that are not UTF-8 were not replaced")
	}
	e := longTurn()
	e.Message.Replay.Data[0] = '?'
	if _, err := e.Encode(); err == nil {
		t.Error("a replay that is not JSON was encoded")
	}
}

func TestPiecesThatDoNotFitAreDamage(t *testing.T) {
	s := newSession(t)
	first := len(s.stored)
	s.add(longTurn())
	last := len(s.stored) - 1
	replaced := func(at int, line string) [][]byte {
		return slices.Replace(slices.Clone(s.stored), at, at+1, []byte(line))
	}
	for what, stored := range map[string][][]byte{
		"one is missing":       slices.Concat(s.stored[:first], s.stored[first+1:]),
		"all are missing":      slices.Concat(s.stored[:first], s.stored[last:]),
		"the entry is missing": s.stored[:last],
		"no such field":        replaced(first, `{"v":2,"kind":"piece","key":"message/parts/9/text","text":"x"}`),
		"not JSON":             replaced(last-1, `{"v":2,"kind":"piece","key":"message/replay/data","text":"x"}`),
	} {
		if _, err := Fold(stored); !errors.Is(err, errDamaged) {
			t.Errorf("%s: the error is %v", what, err)
		}
	}
}
