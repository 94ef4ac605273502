package agent_test

import (
	"os"
	"strings"
	"testing"

	"github.com/belay-go/belay/agent"
	at "github.com/belay-go/belay/agenttest"
	"github.com/belay-go/belay/internal/archive"
)

func TestALongAnswerComesBackWhole(t *testing.T) {
	answer := strings.Repeat("Crème \"fraîche\".\n", 40_000)
	store := agent.NewMemoryStore()
	a := mustNew(t, agent.Config{Model: at.NewModel(at.Say(answer)), Store: store})
	var turn *agent.Turn
	for ev, err := range a.Stream(t.Context(), agent.Input{Session: "s", Prompt: "go"}) {
		if err != nil {
			t.Fatal(err)
		}
		if ev.Kind == agent.EventTurnEnd {
			turn = ev.Turn
		}
	}
	if turn == nil || turn.Message.Text() != answer {
		t.Error("the turn's event lacks the answer")
	}

	if _, err := archive.Fork(t.Context(), store, "s", "fork"); err != nil {
		t.Fatal(err)
	}
	for _, id := range []string{"s", "fork"} {
		if res := mustRun(t, a, agent.Input{Session: id}, agent.StatusDone); res.Output != answer {
			t.Errorf("session %s has %d bytes of %d", id, len(res.Output), len(answer))
		}
		entries, _ := store.Read(t.Context(), id)
		listed, _ := store.List(t.Context(), agent.Filter{AllOwners: true, ID: id})
		if listed[0].Entries != len(entries) {
			t.Errorf("session %s lists %d entries of %d", id, listed[0].Entries, len(entries))
		}
	}
}

// The fixture has each field that can be in pieces, with short pieces. It is never rewritten.
func TestPiecesOfFormat2Open(t *testing.T) {
	lines, err := os.ReadFile("testdata/journal-v2-pieces.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	model := at.NewModel(at.Say("done"))
	mustRun(t, mustNew(t, agent.Config{Model: model, Store: storeOf(t, lines)}), agent.Input{Session: "s"}, agent.StatusDone)

	m := model.Requests()[0].Messages[1]
	got := m.Text() + string(m.Parts[2].Call.Arguments) + string(m.Replay.Data)
	const want = `There are nine crates of crème fraîche.{"goods":"crème fraîche","crates":9}[{"signature":"c2lnbmVkIGJ5IHRoZSBtb2RlbA=="}]`
	if got != want {
		t.Errorf("the turn has %s", got)
	}
}
