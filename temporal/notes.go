package temporal

import (
	"encoding/json"
	"maps"
	"strconv"
	"time"

	"github.com/belay-go/belay/agent"
)

// The session notes through which clients and workers tell each other things.
const (
	decideWithinNote = "temporal/decideWithin" // [ClientConfig.DecideWithin], in nanoseconds
	costBeforeNote   = "temporal/costBefore"   // the session's cost when its ceiling began to count
)

// clientNotes adds ours to the notes of a client's input. A nil value removes an earlier one.
func clientNotes(in agent.Input, decideWithin time.Duration) map[string]json.RawMessage {
	notes := map[string]json.RawMessage{}
	if len(in.Decisions) == 0 {
		notes[costBeforeNote] = nil
	}
	if in.Prompt != "" || len(in.Files) > 0 || len(in.Messages) > 0 {
		notes[decideWithinNote] = nil
		if decideWithin > 0 {
			notes[decideWithinNote] = strconv.AppendInt(nil, int64(decideWithin), 10)
		}
	}
	maps.Copy(notes, in.Notes)
	return notes
}

// continuation is the input with which a worker takes up a session. It carries
// what was spent since the client's Send, since to the agent each pause,
// handover and crash starts a new run.
func continuation(session *agent.Session) agent.Input {
	in := agent.Input{Session: session.ID, Owner: session.Owner}
	var before float64
	if json.Unmarshal(session.Notes[costBeforeNote], &before) == nil {
		in.Spent = max(session.Cost.USD-before, 0)
	} else {
		in.Notes = map[string]json.RawMessage{costBeforeNote: strconv.AppendFloat(nil, session.Cost.USD, 'f', -1, 64)}
	}
	return in
}
