package archive

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/internal/blob"
	"github.com/belay-go/belay/internal/journal"
	"github.com/belay-go/belay/internal/stored"
)

// A Forked is the outcome of [Fork].
type Forked struct {
	agent.SessionInfo

	// LeftBehind counts the calls that had no result. Only the original can still run them.
	LeftBehind int `json:"leftBehind"`
}

// Fork copies a session under a new name, or a new id if name is empty. The
// copy has read all that the original has, and never runs a call that the
// original has made, or may yet make. A session that is running is [agent.ErrBusy].
func Fork(ctx context.Context, store agent.Store, original, name string) (*Forked, error) {
	id := name
	if name == "" {
		id = NewID()
	}
	if err := stored.CheckID(id); err != nil {
		return nil, fmt.Errorf("%w: %w", agent.ErrInvalidInput, err)
	}
	taken := fmt.Errorf("%w: there is already a session %q", agent.ErrInvalidInput, id)
	if id == original {
		return nil, taken
	}

	from, err := store.Open(ctx, original)
	if err != nil {
		return nil, err
	}
	defer from.Close()
	to, err := store.Open(ctx, id)
	if err != nil {
		return nil, err
	}
	defer to.Close()
	existing, err := store.List(ctx, agent.Filter{AllOwners: true, ID: id})
	if err != nil {
		return nil, err
	}
	if len(existing) > 0 {
		return nil, taken
	}

	c, err := readCopy(ctx, store, original)
	if err != nil {
		return nil, err
	}
	if c.state.Client {
		return nil, fmt.Errorf("%w: session %q: %w", agent.ErrInvalidInput, original, journal.ErrClientSession)
	}
	leftBehind := len(c.state.Unanswered())
	if err := c.detach(original, name); err != nil {
		return nil, err
	}
	// A session exists once it has an entry, so a crash before the last step leaves none.
	if err := copyBlobs(ctx, from, to, c.state.Calls); err != nil {
		return nil, err
	}
	info := c.info(id)
	return &Forked{SessionInfo: info, LeftBehind: leftBehind}, to.Append(ctx, info, c.entries...)
}

// A sessionCopy is a journal that is not stored yet.
type sessionCopy struct {
	entries [][]byte
	state   *journal.State
}

func readCopy(ctx context.Context, store agent.Store, id string) (*sessionCopy, error) {
	entries, err := store.Read(ctx, id)
	if err != nil {
		return nil, err
	}
	state, err := journal.Fold(entries)
	if err != nil {
		return nil, fmt.Errorf("session %q: %w", id, err)
	}
	return &sessionCopy{entries: slices.Clip(entries), state: state}, nil
}

// detach adds the entries that make the copy a session of its own.
func (c *sessionCopy) detach(original, name string) error {
	for e := c.state.Disown(); e != nil; e = c.state.Disown() {
		if err := c.add(e); err != nil {
			return err
		}
	}
	for key, value := range NameNotes(name) {
		if err := c.add(&journal.Entry{Kind: journal.KindNote, Key: key, Value: value}); err != nil {
			return err
		}
	}
	return c.add(&journal.Entry{Kind: journal.KindFork, Text: original})
}

func (c *sessionCopy) add(e *journal.Entry) error {
	e.Time = time.Now().UnixMilli()
	lines, err := e.Encode()
	if err != nil {
		return err
	}
	c.entries = append(c.entries, lines...)
	return c.state.Apply(e)
}

func (c *sessionCopy) info(id string) agent.SessionInfo {
	status := agent.StatusReady
	if c.state.End != nil {
		status = agent.Status(c.state.End.Status)
	}
	return Info(id, c.state, status)
}

// copyBlobs copies what was cut from the calls' results: the text under a
// call's key, and files under that key and a number from 1.
func copyBlobs(ctx context.Context, from, to agent.Journal, calls []*journal.Call) error {
	for _, c := range calls {
		if err := blob.Copy(ctx, from, to, c.Key); err != nil && !errors.Is(err, agent.ErrNotFound) {
			return err
		}
		for n := 1; ; n++ {
			err := blob.Copy(ctx, from, to, c.Key+"/"+strconv.Itoa(n))
			if errors.Is(err, agent.ErrNotFound) {
				break
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
