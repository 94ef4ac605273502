package agenthttp

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/agenthttp/internal/transcript"
	"github.com/belay-go/belay/tool"
)

// decisionWait is how long a decision waits for a run to let go of its session.
const decisionWait = 15 * time.Second

// mayDecide reports whether the user may make any decision on an item of owner's.
func (q *request) mayDecide(owner string, item agent.Pending) bool {
	if item.Kind != tool.PauseApproval {
		return owner == q.user
	}
	mayApprove := q.handler.cfg.MayApprove
	return mayApprove != nil && mayApprove(q.r, owner, item)
}

func (q *request) permits(owner string, item agent.Pending, d agent.Decision) bool {
	if d.Action == agent.Reject && owner == q.user {
		return true
	}
	edited := item
	edited.Arguments = d.Arguments
	return q.mayDecide(owner, item) && (d.Action != agent.Edit || q.mayDecide(owner, edited))
}

// decisions is the one route that reaches into another owner's session.
func (q *request) decisions() error {
	var posted struct {
		ID, Text  string
		Action    agent.Action
		Arguments json.RawMessage
	}
	if err := json.Unmarshal(q.body, &posted); err != nil {
		return badRequest(err)
	}
	s, err := agent.Load(q.r.Context(), q.handler.store, q.r.PathValue("id"))
	if err != nil {
		return err
	}
	if findItem(s, posted.ID) == nil {
		decided := func(d agent.Decision) bool { return d.ID == posted.ID && (s.Owner == q.user || d.By == q.user) }
		if slices.ContainsFunc(s.Decisions, decided) {
			return fmt.Errorf("item %s: %w", posted.ID, agent.ErrDecided)
		}
		return agent.ErrNotFound
	}
	d := agent.Decision{ID: posted.ID, Action: posted.Action, Text: posted.Text, Arguments: posted.Arguments}
	if err := q.submit(s, []agent.Decision{d}); err != nil {
		return err
	}
	q.handler.runner.Start(s.ID, s.Owner)
	q.w.WriteHeader(http.StatusAccepted)
	return nil
}

// answer records the answers that a chat's client gives in its own session. It
// skips those whose items are settled, since a client repeats them with its history.
func (q *request) answer(id string, answers []transcript.Answer) error {
	s, err := agent.Load(q.r.Context(), agent.ForOwner(q.handler.store, q.user), id)
	if err != nil {
		return err
	}
	var decisions []agent.Decision
	for _, answer := range answers {
		item := findItem(s, answer.Item)
		if item == nil {
			continue
		}
		d, err := answer.Decide(*item)
		if err != nil {
			return badRequest(err)
		}
		d.ID = item.ID
		decisions = append(decisions, d)
	}
	if len(decisions) == 0 {
		return nil
	}
	return q.submit(s, decisions)
}

func findItem(s *agent.Session, id string) *agent.Pending {
	at := slices.IndexFunc(s.Pending, func(item agent.Pending) bool { return item.ID == id })
	if at < 0 {
		return nil
	}
	return &s.Pending[at]
}

// submit records decisions on pending items of s, all or none, in the user's name.
func (q *request) submit(s *agent.Session, decisions []agent.Decision) error {
	for i, d := range decisions {
		permitted := q.permits(s.Owner, *findItem(s, d.ID), d)
		switch {
		case !permitted && s.Owner != q.user:
			return agent.ErrNotFound
		case !permitted:
			return &statusError{http.StatusForbidden, "you may not make this decision on item " + d.ID}
		}
		decisions[i].By = q.user
	}
	ctx := q.r.Context()
	var err error
	if slices.ContainsFunc(decisions, func(d agent.Decision) bool { return d.Text != "" || d.Arguments != nil }) {
		ctx, err = q.withCredentials(s.ID, s.Owner)
	}
	if err != nil {
		return err
	}
	try := func() (agent.SessionInfo, error) {
		info, err := agent.Submit(ctx, q.handler.store, agent.Input{Session: s.ID, Owner: s.Owner, Decisions: decisions})
		if err != nil && !errors.Is(err, agent.ErrBusy) {
			return info, backoff.Permanent(err)
		}
		return info, err
	}
	pauses := &backoff.ExponentialBackOff{InitialInterval: 10 * time.Millisecond, MaxInterval: pollInterval, Multiplier: 2}
	_, err = backoff.Retry(ctx, try, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(decisionWait))
	return err
}

// An approval is a pending item in the list of somebody who may decide it.
type approval struct {
	agent.Pending
	Session string `json:"session"`
	Owner   string `json:"owner"`
}

// An approvalCache has the items of the paused sessions, so that a listing reads only those that have changed.
type approvalCache struct {
	mu    sync.Mutex
	items map[sessionVersion][]agent.Pending // replaced, and never changed
}

type sessionVersion struct {
	id      string
	created int64
	entries int
}

func (q *request) listApprovals() error {
	const maxListed = 200
	ctx := q.r.Context()
	h := q.handler
	paused, err := h.store.List(ctx, agent.Filter{AllOwners: true, Status: agent.StatusPaused})
	if err != nil {
		return err
	}
	h.approvals.mu.Lock()
	known := h.approvals.items
	h.approvals.mu.Unlock()

	current := make(map[sessionVersion][]agent.Pending, len(paused))
	approvals := []approval{}
	for _, info := range slices.Backward(paused) {
		version := sessionVersion{id: info.ID, created: info.Created.UnixMilli(), entries: info.Entries}
		items, ok := known[version]
		if !ok {
			s, err := agent.Load(ctx, h.store, info.ID)
			if err != nil && !errors.Is(err, agent.ErrNotFound) {
				q.log(err) // one damaged session must not hide the others
			}
			if err != nil || s.Owner != info.Owner {
				continue
			}
			items = s.Pending
		}
		current[version] = items
		for _, item := range items {
			if len(approvals) < maxListed && item.Kind == tool.PauseApproval && q.mayDecide(info.Owner, item) {
				approvals = append(approvals, approval{Pending: item, Session: info.ID, Owner: info.Owner})
			}
		}
	}
	h.approvals.mu.Lock()
	h.approvals.items = current
	h.approvals.mu.Unlock()
	return q.reply(http.StatusOK, approvals)
}
