package agenthttp

import (
	"bytes"
	"encoding/json"
	"net/http"
	"sync"
	"time"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/agenthttp/internal/aisdk"
	"github.com/belay-go/belay/agenthttp/internal/runs"
	"github.com/belay-go/belay/agenthttp/internal/transcript"
)

const (
	pollInterval      = 500 * time.Millisecond // for a session that this replica is not running
	heartbeatInterval = 15 * time.Second       // keeps proxies from closing a quiet stream
	writeTimeout      = 30 * time.Second
	maxStreamTime     = 30 * time.Minute // so that the user's right to it is checked again
)

// A stream follows one session for one client. It holds no queue: each time it
// wakes it sends how the session differs from what the client has, so a slow
// client costs no memory and never holds up the run.
type stream struct {
	session       *session
	protocol      transcript.Protocol
	message       string   // the id of the user's message whose reply it follows
	items         []string // those that the client has just decided
	throughPauses bool

	run     *runs.Run          // nil unless this replica has the session
	version int                // of the run, when the journal was last read
	cursor  *transcript.Cursor // nil until the message is in the journal

	buffer    bytes.Buffer
	lastWrite time.Time
}

func (s *stream) serve() {
	q := s.session.request
	header := q.w.Header()
	header.Set("Content-Type", "text/event-stream")
	header.Set("X-Accel-Buffering", "no")
	_, isAISDK := s.protocol.(*aisdk.Stream)
	if isAISDK {
		header.Set("X-Vercel-AI-UI-Message-Stream", "v1")
	}
	s.add(s.protocol.Start())
	if err := s.follow(); err != nil {
		q.log(err)
		s.add(s.protocol.Fail("reconnect", "the session cannot be read now"))
	}
	if isAISDK {
		s.buffer.WriteString("data: [DONE]\n\n")
	}
	s.flush()
}

func (s *stream) follow() error {
	q := s.session.request
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	tooLong := time.NewTimer(maxStreamTime)
	defer tooLong.Stop()
	q.handler.lengths.Follow(s.session.id)
	defer q.handler.lengths.Unfollow(s.session.id)
	for leaving := false; ; {
		view, err := s.look()
		if err != nil {
			return err
		}
		over, err := s.send(view)
		switch {
		case over || err != nil:
			return err
		case view.Failed:
			s.add(s.protocol.Fail("failed", "the run could not go on; it will be tried again"))
			return nil
		case leaving:
			s.add(s.protocol.Fail("reconnect", "this stream has ended, and the run goes on"))
			return nil
		case !s.flush():
			return nil
		}
		select {
		case <-view.Changed:
		case <-poll.C:
		case <-tooLong.C:
			leaving = true
		case <-q.handler.drained:
			leaving = true
		case <-q.r.Context().Done():
			return nil
		}
	}
}

// look returns the run as it stands, after which it reads the journal if that
// may have grown. In this order, the journal is never behind the draft.
func (s *stream) look() (runs.View, error) {
	q := s.session.request
	if s.run == nil {
		s.run = q.handler.runner.Find(s.session.id, q.user)
		s.version = -1
	}
	if s.run == nil {
		if q.handler.lengths.Unchanged(s.session.id, s.session.transcript.State.Len) {
			return runs.View{}, nil
		}
		return runs.View{}, s.session.refresh()
	}
	view := s.run.View()
	if view.Over {
		s.run = nil
	}
	if view.Over || view.Version != s.version {
		s.version = view.Version
		return view, s.session.refresh()
	}
	return view, nil
}

// send adds what the client lacks, and reports whether that was the end.
func (s *stream) send(view runs.View) (over bool, err error) {
	t := s.session.transcript
	status := s.restingStatus()
	if status != "" && s.cursor != nil {
		queued, err := s.session.queued()
		if err != nil {
			return false, err
		}
		status = s.restingStatus()
		if len(queued) > 0 {
			status = ""
		}
	}
	if s.cursor == nil {
		at := t.Message(s.message)
		if at < 0 {
			return false, nil
		}
		var events []transcript.Event
		s.cursor, events = s.protocol.Follow(t, at, s.items)
		s.add(events)
		return s.send(view)
	}

	if status != "" {
		view.Draft = transcript.Draft{}
	}
	for _, change := range s.cursor.Advance(view.Draft) {
		s.add(s.protocol.Change(change))
	}
	switch {
	case s.cursor.Overtaken() && status == "":
		return true, s.finish(agent.StatusRunning)
	case s.cursor.Overtaken():
		return true, s.finish(status)
	case status == agent.StatusFailed:
		s.add(s.protocol.Fail("failed", "the run has failed; send a message to go on"))
	case status == agent.StatusLimit:
		s.add(s.protocol.Fail("limit", "the run has reached a limit"))
	case status != "":
		return true, s.finish(status)
	}
	return status != "", nil
}

// restingStatus returns the status of a session in which nothing more will happen by itself, or "".
func (s *stream) restingStatus() agent.Status {
	end := s.session.transcript.State.End
	if end == nil {
		return ""
	}
	status := agent.Status(end.Status)
	if status == agent.StatusInterrupted || status == agent.StatusPaused && s.throughPauses {
		return ""
	}
	return status
}

func (s *stream) finish(status agent.Status) error {
	pending, err := s.session.pending()
	if err == nil {
		s.add(s.protocol.Finish(transcript.Outcome{Status: status, Pending: pending}))
	}
	return err
}

func (s *stream) add(events []transcript.Event) {
	for _, ev := range events {
		data, err := json.Marshal(ev) // on one line
		if err != nil {
			s.session.request.log(err)
			continue
		}
		s.buffer.WriteString("data: ")
		s.buffer.Write(data)
		s.buffer.WriteString("\n\n")
	}
}

// flush sends what was added, and reports whether the client is still there.
func (s *stream) flush() bool {
	if s.buffer.Len() == 0 {
		if time.Since(s.lastWrite) < heartbeatInterval {
			return true
		}
		s.buffer.WriteString(":\n\n")
	}
	w := s.session.request.w
	control := http.NewResponseController(w)
	s.lastWrite = time.Now()
	_ = control.SetWriteDeadline(s.lastWrite.Add(writeTimeout)) // not every writer has deadlines
	_, err := w.Write(s.buffer.Bytes())
	s.buffer = bytes.Buffer{} // a snapshot may have made it large
	_ = control.Flush()       // a failure also ends the request's context
	return err == nil
}

// A streamCount holds the open streams to their limits.
type streamCount struct {
	mu      sync.Mutex
	all     int
	byOwner map[string]int
}

func (c *streamCount) open(owner string, cfg *Config) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.byOwner[owner] >= cfg.MaxOwnerStreams:
		return &statusError{http.StatusTooManyRequests, "you have too many open streams"}
	case c.all >= cfg.MaxStreams:
		return &statusError{http.StatusServiceUnavailable, "the server has too many open streams"}
	case c.byOwner == nil:
		c.byOwner = map[string]int{}
	}
	c.all++
	c.byOwner[owner]++
	return nil
}

func (c *streamCount) close(owner string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.all--
	c.byOwner[owner]--
	if c.byOwner[owner] == 0 {
		delete(c.byOwner, owner)
	}
}
