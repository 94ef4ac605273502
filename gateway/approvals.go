package gateway

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/gateway/internal/calls"
	"github.com/belay-go/belay/internal/archive"
	"github.com/belay-go/belay/internal/clientsession"
	"github.com/belay-go/belay/tool"
)

// ErrExpired says that a client's call has waited for more than an hour, and can no longer be approved.
var ErrExpired = errors.New("it has expired; the client must make the call again")

// An Approval is an item that waits for a person. Its ID is unique across sessions.
type Approval struct {
	agent.Pending
	Session string    `json:"session"`
	Owner   string    `json:"owner,omitempty"`
	Time    time.Time `json:"time"`   // since when its session has waited
	Client  bool      `json:"client"` // a gateway's client made the call, and not an agent
}

// Approvals returns what waits in every session of a store, oldest first. To
// list only one user's, give it [agent.ForOwner].
func Approvals(ctx context.Context, store agent.Store) ([]Approval, error) {
	paused, err := store.List(ctx, agent.Filter{AllOwners: true, Status: agent.StatusPaused})
	if err != nil {
		return nil, err
	}
	approvals := []Approval{}
	for _, info := range slices.Backward(paused) {
		waiting, err := approvalsOf(ctx, store, info.ID)
		if err != nil && !errors.Is(err, agent.ErrNotFound) { // it may have been deleted meanwhile
			return nil, err
		}
		approvals = append(approvals, waiting...)
	}
	return approvals, nil
}

func approvalsOf(ctx context.Context, store agent.Store, id string) ([]Approval, error) {
	session, err := agent.Load(ctx, store, id)
	if err != nil || session.Client && calls.Expired(session.Updated) {
		return nil, err
	}
	var approvals []Approval
	for _, item := range session.Pending {
		if session.Client && item.Kind != tool.PauseApproval {
			continue // the client answers it
		}
		item.ID = id + ":" + item.ID
		approvals = append(approvals, Approval{Pending: item, Session: id, Owner: session.Owner, Time: session.Updated, Client: session.Client})
	}
	return approvals, nil
}

// Decide settles the item whose ID [Approvals] gave. A client's call then runs
// if it still waits, or else when it is sent again. To let a user decide only
// their own, give it [agent.ForOwner].
func Decide(ctx context.Context, store agent.Store, d agent.Decision) error {
	at := strings.LastIndex(d.ID, ":")
	if at < 0 {
		return fmt.Errorf("approval %q: %w", d.ID, agent.ErrNotFound)
	}
	session := d.ID[:at]
	d.ID = d.ID[at+1:]
	_, err := clientsession.WhileBusy(ctx, clientsession.LeaseWait, func() (agent.SessionInfo, error) {
		state, err := archive.Read(ctx, store, session)
		if err != nil {
			return agent.SessionInfo{}, err
		}
		if state.Client && calls.Expired(time.UnixMilli(state.Updated)) {
			return agent.SessionInfo{}, ErrExpired
		}
		return agent.Submit(ctx, store, agent.Input{Session: session, Owner: state.Owner, Decisions: []agent.Decision{d}})
	})
	return err
}
