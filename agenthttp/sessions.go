package agenthttp

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/agenthttp/internal/aisdk"
	"github.com/belay-go/belay/agenthttp/internal/transcript"
	"github.com/belay-go/belay/internal/declared"
	"github.com/belay-go/belay/internal/inbox"
	"github.com/belay-go/belay/secret"
)

// A summary is what a user sees of a session's listing: not its model or cost.
type summary struct {
	ID      string       `json:"id"`
	Title   string       `json:"title"`
	Status  agent.Status `json:"status"`
	Created time.Time    `json:"created"`
	Updated time.Time    `json:"updated"`
}

func summaryOf(info agent.SessionInfo) summary {
	return summary{ID: info.ID, Title: info.Title, Status: info.Status, Created: info.Created, Updated: info.Updated}
}

func (q *request) list() error {
	const maxLimit = 200
	query := q.r.URL.Query()
	limit, err := strconv.Atoi(cmp.Or(query.Get("limit"), "50"))
	if err != nil || limit < 1 || limit > maxLimit {
		return badRequest(errors.New("limit must be from 1 to 200"))
	}
	filter := agent.Filter{Owner: q.user, Status: agent.Status(query.Get("status")), Limit: limit}
	if before := query.Get("before"); before != "" {
		if err := filter.Before.UnmarshalText([]byte(before)); err != nil {
			return badRequest(errors.New("before must be a time such as 2026-01-31T09:00:00Z"))
		}
	}
	listed, err := q.handler.store.List(q.r.Context(), filter)
	if err != nil {
		return err
	}
	summaries := []summary{}
	for _, info := range listed {
		summaries = append(summaries, summaryOf(info))
	}
	return q.reply(http.StatusOK, summaries)
}

func (q *request) history() error {
	s := q.session(q.r.PathValue("id"))
	queued, err := s.queued()
	if err != nil {
		return err
	}
	pending, err := s.pending()
	if err != nil {
		return err
	}
	return q.reply(http.StatusOK, struct {
		summary
		Messages []*aisdk.UIMessage `json:"messages"`
		Pending  []transcript.Item  `json:"pending"`
	}{summaryOf(s.info), aisdk.History(append(s.transcript.Parts, queued...), pending), pending})
}

func (q *request) steer() error {
	var message struct{ ID, Text string }
	if err := json.Unmarshal(q.body, &message); err != nil {
		return badRequest(err)
	}
	in := agent.Input{Session: q.r.PathValue("id"), MessageID: message.ID, Prompt: message.Text}
	if err := q.queue(&in); err != nil {
		return err
	}
	q.handler.runner.Start(in.Session, q.user)
	return q.reply(http.StatusAccepted, map[string]string{"id": in.MessageID})
}

// queue stores the user's message, and gives it an id if it has none.
func (q *request) queue(in *agent.Input) error {
	in.Owner = q.user
	in.MessageID = cmp.Or(in.MessageID, rand.Text())
	ctx, err := q.withCredentials(in.Session, in.Owner)
	if err != nil {
		return err
	}
	return q.handler.cfg.Agent.Steer(ctx, *in)
}

// withCredentials returns the request's context, which also knows the credentials
// that [Config.Prepare] brings to a session's runs. Words are stored only under it.
func (q *request) withCredentials(session, owner string) (context.Context, error) {
	ctx := q.r.Context()
	prepare := q.handler.cfg.Prepare
	if prepare == nil {
		return ctx, nil
	}
	in := agent.Input{Session: session, Owner: owner}
	if err := prepare(ctx, &in); err != nil {
		q.log(fmt.Errorf("prepare: %w", err))
		return nil, &statusError{http.StatusServiceUnavailable, "the session cannot be prepared now"}
	}
	masker := new(secret.Masker)
	if outer := secret.FromContext(ctx); outer != nil {
		masker.Include(outer)
	}
	declared.AddModel(masker, in.Model)
	declared.AddSets(ctx, masker, in.Tools)
	return secret.NewContext(ctx, masker), nil
}

func (q *request) stop() error {
	id := q.r.PathValue("id")
	if err := q.handler.cfg.Agent.Stop(q.r.Context(), id, q.user); err != nil {
		return err
	}
	q.w.WriteHeader(http.StatusAccepted)
	return nil
}

// A session is one of the user's own, as far as it has been read.
type session struct {
	request    *request
	id         string
	info       agent.SessionInfo
	transcript *transcript.Transcript
}

func (q *request) session(id string) *session {
	return &session{request: q, id: id, transcript: transcript.New()}
}

// refresh reads what the journal has gained. Another owner's session is not found.
func (s *session) refresh() error {
	ctx := s.request.r.Context()
	store := s.request.handler.store
	listed, err := store.List(ctx, agent.Filter{Owner: s.request.user, ID: s.id, Limit: 1})
	if err != nil {
		return err
	}
	have := s.transcript.State.Len
	if len(listed) == 0 || listed[0].ID != s.id || have > 0 && !listed[0].Created.Equal(s.info.Created) {
		return agent.ErrNotFound
	}
	s.info = listed[0]
	if s.info.Entries <= have {
		return nil
	}

	var entries [][]byte
	if tail, ok := store.(tailReader); ok && have > 0 {
		entries, err = tail.ReadFrom(ctx, s.id, have)
	} else {
		entries, err = store.Read(ctx, s.id)
		entries = entries[min(have, len(entries)):]
	}
	if err != nil {
		return err
	}
	if err := s.transcript.Apply(entries); err != nil {
		return err
	}
	if s.transcript.State.Owner != s.request.user {
		return agent.ErrNotFound
	}
	return nil
}

// queued refreshes the session, and returns the messages that no run has taken yet.
func (s *session) queued() ([]*transcript.Part, error) {
	// In this order, a message that a run takes meanwhile is in one or the other.
	posts, err := inbox.Read(s.request.r.Context(), s.request.handler.inbox, s.id)
	if err != nil {
		return nil, err
	}
	if err := s.refresh(); err != nil {
		return nil, err
	}
	var parts []*transcript.Part
	for _, p := range posts {
		if p.Message != nil && p.Live(s.transcript.State) {
			parts = append(parts, transcript.UserPart(p.ID, p.Message))
		}
	}
	return parts, nil
}

// pending returns the items that wait in the part of the session that has been read.
func (s *session) pending() ([]transcript.Item, error) {
	q := s.request
	items := []transcript.Item{}
	if len(s.transcript.State.Pending()) == 0 {
		return items, nil
	}
	loaded, err := agent.Load(q.r.Context(), agent.ForOwner(q.handler.store, q.user), s.id)
	if err != nil {
		return nil, err
	}
	for _, item := range loaded.Pending {
		if part, _ := s.transcript.Asking(item.ID); part != nil {
			yours := q.mayDecide(q.user, item)
			item.Reason = "" // the service's rules are not its users' business
			items = append(items, transcript.Item{Pending: item, ToolCallID: part.ID, Yours: yours})
		}
	}
	return items, nil
}
