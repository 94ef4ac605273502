package session

import (
	"time"

	"github.com/belay-go/belay/mcphub/internal/clock"
	"github.com/belay-go/belay/mcphub/internal/remote"
)

const (
	// The first request waits this long for the stream on which the server may ask or announce things.
	listenTimeout = 250 * time.Millisecond

	// However soon a server wants its stream opened again, it is no tight loop.
	leastRetry = 250 * time.Millisecond

	// However soon a server lets its tool list expire, it is kept this long.
	leastTTL = 30 * time.Second
)

// listen opens the stream on which the server speaks unasked, if it has one.
// For a stateless server, the SDK has begun to.
func (s *Session) listen() {
	hasGET := s.Transport == "http" && !s.stateless()
	if hasGET {
		s.spawn(s.listenByGET)
	}
	if hasGET || s.AnnouncesChanges && s.stateless() {
		clock.Wait(s.listening, listenTimeout)
	}
}

func (s *Session) listenByGET() {
	var opened bool
	stream := &remote.Stream{Transport: s.http, SessionID: s.conn.SessionID(), Deliver: s.receiveAside, Opened: func() {
		if opened = true; s.AnnouncesChanges {
			s.cfg.ToolsChanged() // nobody was listening until now
		}
		s.markListening()
	}}
	s.keepListening(func() (bool, time.Duration) { return stream.Listen(s.ctx) })
	if opened && s.AnnouncesChanges && s.ctx.Err() == nil {
		s.cfg.ToolsChanged() // listing finds out whether the server has forgotten the session
	}
}

// keepListening opens a stream again whenever it ends: when the server asks for
// it, or else more slowly if it ends soon.
func (s *Session) keepListening(listen func() (again bool, wait time.Duration)) {
	for n := 0; ; n++ {
		opened := time.Now()
		again, wait := listen()
		s.markListening()
		if wait > 0 || time.Since(opened) > 10*time.Second {
			n = 0
		}
		if wait == 0 {
			wait = clock.Backoff(n, 500*time.Millisecond, 30*time.Second)
		}
		if !again || clock.Sleep(s.ctx, max(wait, leastRetry)) != nil {
			return
		}
	}
}

// expireIn treats the tools as changed after ttl, which is all that a server that announces nothing can tell us.
func (s *Session) expireIn(ttl time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopExpiry()
	if ttl > 0 && !s.AnnouncesChanges && s.ctx.Err() == nil {
		s.stopExpiry = time.AfterFunc(max(ttl, leastTTL), s.cfg.ToolsChanged).Stop
	}
}
