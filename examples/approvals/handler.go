package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"

	"github.com/belay-go/belay/agent"
)

// A service reads and writes sessions. It has no model, and runs nothing.
type service struct{ store agent.Store }

func newHandler(store agent.Store) http.Handler {
	s := service{store}
	mux := http.NewServeMux()
	mux.Handle("POST /sessions", endpoint(s.start))
	mux.Handle("GET /sessions/{id}", endpoint(s.show))
	mux.Handle("POST /sessions/{id}/decisions", endpoint(s.decide))
	mux.Handle("GET /pending", endpoint(s.pending))
	return http.MaxBytesHandler(mux, 1<<20)
}

func (s service) start(r *http.Request, user string) (any, error) {
	var body struct{ Prompt string }
	if err := decode(r, &body); err != nil {
		return nil, err
	}
	return agent.Submit(r.Context(), s.store, agent.Input{Owner: user, Prompt: body.Prompt})
}

func (s service) show(r *http.Request, user string) (any, error) {
	session, err := agent.Load(r.Context(), s.store, r.PathValue("id"))
	if errors.Is(err, agent.ErrNotFound) || err == nil && session.Owner != user {
		return nil, agent.ErrNotFound
	}
	return session, err
}

// pending returns the user's pending items, by session.
func (s service) pending(r *http.Request, user string) (any, error) {
	paused, err := s.store.List(r.Context(), agent.Filter{Owner: user, Status: agent.StatusPaused})
	if err != nil {
		return nil, err
	}
	items := map[string][]agent.Pending{}
	for _, info := range paused {
		session, err := agent.Load(r.Context(), s.store, info.ID)
		if err != nil {
			return nil, err
		}
		items[info.ID] = session.Pending
	}
	return items, nil
}

func (s service) decide(r *http.Request, user string) (any, error) {
	var decision agent.Decision
	if err := decode(r, &decision); err != nil {
		return nil, err
	}
	decision.By = user
	return agent.Submit(r.Context(), s.store, agent.Input{
		Session: r.PathValue("id"), Owner: user, Decisions: []agent.Decision{decision},
	})
}

func decode(r *http.Request, into any) error {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return fmt.Errorf("%w: %w", agent.ErrInvalidInput, err)
	}
	return nil
}

// An endpoint answers a user's request with JSON.
type endpoint func(r *http.Request, user string) (any, error)

func (e endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	user := r.Header.Get("X-User")
	if user == "" { // to a filter, no owner means any
		http.Error(w, "the X-User header is missing", http.StatusUnauthorized)
		return
	}
	switch answer, err := e(r, user); {
	case err == nil:
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(answer)
	case errors.Is(err, agent.ErrNotFound):
		http.Error(w, err.Error(), http.StatusNotFound)
	case errors.Is(err, agent.ErrDecided):
		http.Error(w, err.Error(), http.StatusConflict)
	case errors.Is(err, agent.ErrBusy):
		w.Header().Set("Retry-After", "1")
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	case errors.Is(err, agent.ErrInvalidInput):
		http.Error(w, err.Error(), http.StatusBadRequest)
	default:
		log.Print(err)
		http.Error(w, "the store has failed", http.StatusInternalServerError)
	}
}
