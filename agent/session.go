package agent

import (
	"context"
	"encoding/json"

	"github.com/belay-go/belay/agent/internal/answer"
	"github.com/belay-go/belay/internal/stored"
	"github.com/belay-go/belay/llm"
)

// A Session is a stored conversation.
type Session struct {
	SessionInfo

	// Client marks the record of an MCP client's calls, or of "belay call". No agent can go on with it.
	Client bool `json:"client,omitempty"`

	Messages  []*llm.Message `json:"messages"` // as in [Result.Messages]
	Pending   []Pending      `json:"pending"`
	Due       []Pending      `json:"due,omitempty"` // as in [Result.Due]
	Decisions []Decision     `json:"decisions"`

	Output string          `json:"output"` // the latest answer, if the session is done
	Data   json.RawMessage `json:"data,omitempty"`
	Error  string          `json:"error,omitempty"` // why the latest run ended early

	Usage         llm.Usage                  `json:"usage"`
	CostEstimated bool                       `json:"costEstimated,omitempty"` // Cost.Estimated, for JSON
	Notes         map[string]json.RawMessage `json:"notes,omitempty"`
}

// Load reads a session, even while it runs. To read only one owner's, give it [ForOwner].
func Load(ctx context.Context, store Store, id string) (*Session, error) {
	state, err := readState(ctx, store, id, nil)
	if err != nil {
		return nil, err
	}
	s := &Session{
		SessionInfo:   infoOf(id, state, idleStatus(state)),
		Client:        state.Client,
		Messages:      state.Main.Conversation(),
		Pending:       pendingOf(state),
		Due:           dueOf(state),
		Decisions:     []Decision{},
		Usage:         state.Usage,
		CostEstimated: state.Cost.Estimated,
		Notes:         state.Notes,
	}
	for _, d := range state.Decisions {
		s.Decisions = append(s.Decisions, decisionOf(d))
	}
	if state.End != nil {
		s.Error = state.End.Text
		if s.Status == StatusDone {
			s.Output, s.Data = answer.Of(state.Main)
		}
		return s, nil
	}

	// Only the store knows whether somebody holds the lease.
	listed, err := store.List(ctx, Filter{AllOwners: true, ID: id})
	if err != nil {
		return nil, stored.InSession(id, err)
	}
	if len(listed) == 0 {
		return s, nil
	}
	s.Status = listed[0].Status
	if listed[0].Entries != s.Entries {
		s.Status = StatusRunning // it moved on while it was read
	}
	return s, nil
}
