package mcphub

import (
	"errors"
	"slices"
	"time"
)

// A State says how a server is doing. Later releases may add more.
type State string

// The states of a server.
const (
	Idle       State = "idle" // not started yet
	Connecting State = "connecting"
	Ready      State = "ready"
	Failed     State = "failed"
	NeedsLogin State = "needs-login"
	Untrusted  State = "untrusted" // a pinned server still offers the tools that did not change
	Disabled   State = "disabled"
)

// A Status describes one server at one moment.
type Status struct {
	Name  string
	State State
	Err   error // an [*Error], when the state is Failed, NeedsLogin or Untrusted
	Tools int   // how many of the server's own tools are offered

	// These describe the latest connection.
	Transport      Transport
	ConnectTime    time.Duration // up to the tool list
	Revision       string        // of the protocol, such as "2025-11-25"
	Implementation string        // the name and version that the server gives
	Capabilities   []string      // such as "prompts" and "tools", sorted
	Instructions   string
}

// Statuses returns every server's status, in the configured order. It starts nothing.
func (h *Hub) Statuses() []Status {
	members := h.pool.Load().members
	statuses := make([]Status, len(members))
	for i, m := range members {
		statuses[i] = m.status()
	}
	return statuses
}

func (m *member) status() Status {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.details
	s.Name, s.Err, s.Capabilities = m.Name, m.err, slices.Clone(s.Capabilities)
	if m.offer != nil {
		s.Tools = m.offer.count
		if s.Err == nil && m.session != nil {
			s.Err = m.offer.untrusted
		}
	}
	switch {
	case m.Disabled:
		s.State, s.Err = Disabled, nil
	case s.Err != nil:
		s.State = stateOf(s.Err)
	case m.session != nil:
		s.State = Ready
	case m.attempt != nil:
		s.State = Connecting
	default:
		s.State = Idle
	}
	return s
}

func stateOf(err error) State {
	switch {
	case errors.Is(err, ErrNeedsLogin):
		return NeedsLogin
	case errors.Is(err, ErrUntrusted):
		return Untrusted
	}
	return Failed
}

// report tells the caller of the member's status, if that has changed.
func (m *member) report() {
	m.pool.reporting.Lock()
	defer m.pool.reporting.Unlock()
	s := m.status()
	if m.pool.ctx.Err() != nil || s.State == m.reported.State && s.Tools == m.reported.Tools {
		return
	}
	m.reported = s
	if s.Err != nil {
		m.log.Warn("MCP server is not ready", "state", s.State, "error", s.Err)
	}
	if onStatus := m.pool.cfg.OnStatus; onStatus != nil {
		onStatus(s)
	}
}
