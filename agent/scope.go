package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/belay-go/belay/internal/journal"
	"github.com/belay-go/belay/internal/stored"
	"github.com/belay-go/belay/llm"
)

// A Scope says where a model request or a tool call belongs, and keeps the
// session's notes: JSON values by key that survive a resume. Sub-agents share them.
type Scope struct {
	Session string
	Owner   string
	Agent   string // the sub-agent's name; empty for the main agent
	Thread  int    // tells one task from another; zero for the main agent
	Model   llm.Info

	ctx    context.Context // as it was before any middleware
	loop   *loop
	inTool bool
}

type scopeKey struct{}

// ScopeOf returns the scope inside a tool, WrapTool or WrapModel, and nil elsewhere.
func ScopeOf(ctx context.Context) *Scope {
	s, _ := ctx.Value(scopeKey{}).(*Scope)
	return s
}

func (l *loop) withScope(ctx context.Context, inTool bool) context.Context {
	return context.WithValue(ctx, scopeKey{}, &Scope{
		Session: l.run.ledger.ID(),
		Owner:   l.run.owner,
		Agent:   l.thread.Agent,
		Thread:  l.thread.ID,
		Model:   l.turns.Model(),
		ctx:     ctx,
		loop:    l,
		inTool:  inTool,
	})
}

// Note returns a note's value, which must not be changed, or nil.
func (s *Scope) Note(key string) json.RawMessage {
	var value json.RawMessage
	s.loop.run.ledger.Read(func(state *journal.State) { value = state.Notes[key] })
	return value
}

// NoteKeys returns the keys that start with prefix, sorted.
func (s *Scope) NoteKeys(prefix string) []string {
	var keys []string
	s.loop.run.ledger.Read(func(state *journal.State) {
		for key := range state.Notes {
			if strings.HasPrefix(key, prefix) {
				keys = append(keys, key)
			}
		}
	})
	slices.Sort(keys)
	return keys
}

// SetNote stores a note, with any credential masked, and reports it as an event. A nil value deletes it.
func (s *Scope) SetNote(key string, value json.RawMessage) error {
	if err := stored.CheckJSON(value); err != nil {
		return fmt.Errorf("note %q: %w", key, err)
	}
	note := &journal.Entry{Kind: journal.KindNote, Key: stored.Text(key), Value: s.loop.run.masker.JSON(stored.Compact(value))}
	if err := s.loop.run.ledger.Append(s.ctx, note); err != nil {
		return err
	}
	s.loop.emit(Event{Kind: EventNote, Name: note.Key, Value: note.Value})
	return nil
}
