package calls

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/internal/clientsession"
	"github.com/belay-go/belay/internal/gate"
	"github.com/belay-go/belay/internal/journal"
	"github.com/belay-go/belay/internal/stored"
	"github.com/belay-go/belay/tool"
)

// ApprovalTTL is how long a question waits for its answer, and a yes for its call.
const ApprovalTTL = time.Hour

// pollInterval is how often a waiting call looks for a decision.
const pollInterval = 200 * time.Millisecond

// Unfinished are the statuses of a session that may have a call to take on.
var Unfinished = []agent.Status{agent.StatusReady, agent.StatusPaused, agent.StatusRunning, agent.StatusInterrupted}

// A Held call has a session of its own. The session's id starts with a hash of
// the call, so that the same call, sent again, finds it and runs at most once.
type Held struct {
	client  *Client
	call    *Call
	prefix  string
	id      string // empty until there is a session
	entries int    // its length after the latest step
}

// A Step is how far a held call has come: to its reply, or to the asks that it waits for.
type Step struct {
	Reply   gate.Reply
	Waiting []*journal.Ask
}

// Hold finds the session in which the same call waits, if there is one.
func (c *Client) Hold(ctx context.Context, call *Call) (*Held, error) {
	owner := c.cfg.Owner
	binding := call.Tool.Binding
	h := &Held{client: c, call: call}
	arguments := string(stored.Canonical(call.Arguments()))
	h.prefix = IDPrefix + digest(owner, call.Identity, binding.Server, binding.Tool, arguments) + "-"
	for _, status := range Unfinished {
		listed, err := c.cfg.Store.List(ctx, agent.Filter{Owner: owner, AllOwners: owner == "", Status: status})
		if err != nil {
			return nil, err
		}
		at := slices.IndexFunc(listed, func(info agent.SessionInfo) bool { return strings.HasPrefix(info.ID, h.prefix) })
		if at >= 0 {
			h.id = listed[at].ID
			break
		}
	}
	return h, nil
}

func digest(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:8])
}

// Session returns the id of the call's session, or "" if it has none yet.
func (h *Held) Session() string { return h.id }

// Advance records decisions, and takes the call as far as it can go.
func (h *Held) Advance(ctx context.Context, decisions ...journal.Decision) (Step, error) {
	s, call, err := h.reopen(ctx)
	if err == nil && s == nil {
		decisions = nil // they were about the old session's items
		s, call, err = h.create(ctx)
	}
	if err != nil {
		return Step{}, err
	}
	defer s.Release()
	for _, d := range slices.Concat(decisions, retries(s)) {
		if err := s.Decide(ctx, d); err != nil {
			return Step{}, err
		}
	}

	var step Step
	step.Reply, err = s.Gate.Do(ctx, call, h.call.offer(s))
	var all []*journal.Call
	s.Ledger.Read(func(state *journal.State) {
		all = state.Calls
		h.entries = state.Len
		step.Waiting = state.Pending()
	})
	if errors.Is(err, gate.ErrWaiting) && len(step.Waiting) > 0 {
		err = nil
	}
	if call.Responded() && step.Reply.Result != nil {
		step.Reply.Result.IsError = true // a client must not take it for the tool's own result
	}
	return step, errors.Join(err, h.client.notePrivate(ctx, nil, all...))
}

// retries returns the decisions that let a call go on after its tool has paused.
// A sign-in may have come since, and an answer comes with the client's request.
func retries(s *clientsession.Session) []journal.Decision {
	var decisions []journal.Decision
	s.Ledger.Read(func(state *journal.State) {
		for _, ask := range state.Pending() {
			if ask.Kind != tool.PauseApproval {
				decisions = append(decisions, journal.Decision{Ask: ask.ID, Action: journal.Approve, By: "client"})
			}
		}
	})
	return decisions
}

// reopen returns the call's session, or nil if it has none that is still of use.
func (h *Held) reopen(ctx context.Context) (*clientsession.Session, *journal.Call, error) {
	if h.id == "" {
		return nil, nil, nil
	}
	s, err := clientsession.WhileBusy(ctx, 0, func() (*clientsession.Session, error) {
		return clientsession.Open(ctx, h.client.cfg, h.id)
	})
	if errors.Is(err, agent.ErrNotFound) {
		return nil, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	if err := expire(ctx, s); err != nil {
		s.Release()
		return nil, nil, err
	}
	var open []*journal.Call
	s.Ledger.Read(func(state *journal.State) { open = state.Unanswered() })
	if len(open) == 0 { // it has expired, or another request has made it
		s.Release()
		return nil, nil, nil
	}
	return s, open[len(open)-1], nil
}

func (h *Held) create(ctx context.Context) (*clientsession.Session, *journal.Call, error) {
	c := h.client
	c.mu.Lock()
	private := c.private
	c.mu.Unlock()
	h.id = clientsession.NewID(h.prefix)
	s, err := clientsession.Create(ctx, c.cfg, h.id, c.title+": "+h.call.Tool.Binding.Name, private)
	if err != nil {
		return nil, nil, err
	}
	call, err := s.Gate.Add(h.call.Admitted)
	if err != nil {
		s.Release()
		return nil, nil, err
	}
	return s, call, nil
}

// Expired reports whether the calls of a client's session, last written to at updated, may no longer run.
func Expired(updated time.Time) bool { return time.Since(updated) >= ApprovalTTL }

// expire gives up the calls of a session that has expired.
func expire(ctx context.Context, s *clientsession.Session) error {
	return s.Ledger.Update(ctx, func(state *journal.State) ([]*journal.Entry, error) {
		if !Expired(time.UnixMilli(state.Updated)) {
			return nil, nil
		}
		var entries []*journal.Entry
		for _, c := range state.Unanswered() {
			entry := journal.Settled(c)
			if entry == nil {
				entry = journal.Refuse(c, "it waited for so long that it expired")
			}
			entries = append(entries, entry)
		}
		return entries, nil
	})
}

// Changed gives nil once somebody else has written to the session, as a decision does, or else an error.
func (h *Held) Changed(ctx context.Context) <-chan error {
	changed := make(chan error, 1)
	go func(id string, known int) {
		ticker := time.NewTicker(pollInterval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
			case <-ctx.Done():
			}
			entries, err := clientsession.Length(ctx, h.client.cfg.Store, id)
			if err != nil || ctx.Err() != nil || entries != known {
				changed <- cmp.Or(ctx.Err(), err)
				return
			}
		}
	}(h.id, h.entries)
	return changed
}
