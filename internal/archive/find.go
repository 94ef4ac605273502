// Package archive works on stored sessions with no model and no server: it
// finds, searches, forks and exports them, and adds up what they cost.
package archive

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/internal/blob"
	"github.com/belay-go/belay/internal/journal"
	"github.com/belay-go/belay/tool"
)

const (
	// nameNote holds a session's id, if a person chose that.
	nameNote = "cli/name"

	generatedLength = 16 // of an id that belay makes
	minPrefix       = 4  // of such an id
)

// Read returns the state of a stored session.
func Read(ctx context.Context, store agent.Store, id string) (*journal.State, error) {
	session, err := readCopy(ctx, store, id)
	if err != nil {
		return nil, err
	}
	return session.state, nil
}

// Info returns what a store lists of a session in that state.
func Info(id string, state *journal.State, status agent.Status) agent.SessionInfo {
	return agent.SessionInfo{
		ID:      id,
		Owner:   state.Owner,
		Status:  status,
		Title:   state.Title(),
		Model:   state.Model,
		Cost:    state.Cost,
		Entries: state.Len,
		Created: time.UnixMilli(state.Created).UTC(),
		Updated: time.UnixMilli(state.Updated).UTC(),
	}
}

// Matches returns the session with this id or, if there is none, those whose ids start with it.
func Matches(ctx context.Context, store agent.Store, typed string) ([]string, error) {
	if typed == "" {
		return nil, nil
	}
	exact, err := store.List(ctx, agent.Filter{AllOwners: true, ID: typed})
	if err != nil {
		return nil, err
	}
	if len(exact) > 0 {
		return []string{typed}, nil
	}
	all, err := store.List(ctx, agent.Filter{AllOwners: true})
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, s := range all {
		if strings.HasPrefix(s.ID, typed) {
			ids = append(ids, s.ID)
		}
	}
	return ids, nil
}

// Abbreviates reports whether prefix may stand for id in a command that changes
// the session. A chosen name must be whole: "job-1" is not short for "job-10".
func Abbreviates(ctx context.Context, store agent.Store, prefix, id string) bool {
	if len(prefix) < minPrefix || !looksGenerated(id) {
		return false
	}
	state, err := Read(ctx, store, id)
	if err != nil {
		return false
	}
	var name string
	_ = json.Unmarshal(state.Notes[nameNote], &name) // with no note, it has no name
	return name != id
}

// NewID returns an id for a session, like those that an agent makes.
func NewID() string { return strings.ToLower(rand.Text()[:generatedLength]) }

func looksGenerated(id string) bool {
	return len(id) == generatedLength && strings.Trim(id, "abcdefghijklmnopqrstuvwxyz234567") == ""
}

// NameNotes returns the notes that mark id as chosen by a person. Most names need none.
func NameNotes(id string) map[string]json.RawMessage {
	if !looksGenerated(id) {
		return nil
	}
	name, _ := json.Marshal(id) // a string always marshals
	return map[string]json.RawMessage{nameNote: name}
}

// Note returns one note of a session, or nil. It decodes no other entry, so it
// suits a search through many sessions.
func Note(ctx context.Context, store agent.Store, id, key string) (json.RawMessage, error) {
	entries, err := store.Read(ctx, id)
	if err != nil {
		return nil, err
	}
	for _, data := range slices.Backward(entries) {
		if !bytes.Contains(data, []byte(key)) {
			continue
		}
		var e journal.Entry
		if json.Unmarshal(data, &e) == nil && e.Kind == journal.KindNote && e.Key == key {
			return e.Value, nil
		}
	}
	return nil, nil
}

// ResultText returns the whole text of a call's result, with what was cut from it for the model.
func ResultText(ctx context.Context, store agent.Store, id string, c *journal.Call) (string, error) {
	session, err := store.Open(ctx, id)
	if err != nil {
		return "", err
	}
	defer session.Close()
	whole, err := blob.Text(ctx, session, c.Key)
	if errors.Is(err, agent.ErrNotFound) {
		return contentText(c.Result.Content), nil
	}
	return whole, err
}

func contentText(content []tool.Content) string {
	blocks := make([]string, len(content))
	for i, c := range content {
		blocks[i] = c.Text
		if c.File != nil {
			blocks[i] = describeFile(c.File)
		}
	}
	return strings.Join(blocks, "\n")
}

func describeFile(f *tool.File) string {
	return fmt.Sprintf("[%s, %d bytes]", strings.TrimSpace(f.Name+" "+f.MediaType), len(f.Data))
}
