// Package calls takes the calls of a gateway's clients through the gate.
//
// A call that may run goes into its client's current session. One that must
// wait for a person gets a session of its own, which nobody holds meanwhile, so
// that any process can decide it and any replica can take it on.
package calls

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/belay-go/belay/internal/clientsession"
	"github.com/belay-go/belay/internal/gate"
	"github.com/belay-go/belay/internal/journal"
	"github.com/belay-go/belay/internal/ledger"
	"github.com/belay-go/belay/internal/toolset"
)

// IDPrefix starts the id of every session that a gateway makes.
const IDPrefix = "mcp-"

const (
	// A session is held in memory, so a client moves on to a new one past these.
	sessionCalls = 1000
	sessionBytes = 2 << 20

	// After this long without a call, a session's lease is given up: before
	// sqlstore would renew it, since that is one more wait for the disk.
	idleLease = 1500 * time.Millisecond
)

// A Client is one MCP client, whose model knows all that its calls have returned.
type Client struct {
	cfg    *clientsession.Config
	title  string
	shared bool // it stands for all stateless requests of its user, on every replica

	mu      sync.Mutex
	current *segment
	private string // a private tool that it has read
}

// A segment is one of a client's sessions.
type segment struct {
	session *clientsession.Session
	private bool // its journal knows that the client has read something private
	calls   int
	active  int
	idle    *time.Timer
}

// NewClient returns a client whose sessions have the given title.
func NewClient(cfg *clientsession.Config, title string, shared bool) *Client {
	return &Client{cfg: cfg, title: title, shared: shared}
}

// A Call is a client's call, with what it is judged against.
type Call struct {
	gate.Admitted
	Tools    *toolset.Set
	Cap      *gate.Cap // nil if there is none
	Identity string    // of the tool's server
}

// ErrAsks says that a call has not been made, and is one for [Client.Hold].
var ErrAsks = errors.New("the call needs a person's yes")

// Do makes a call that needs nobody's yes.
func (c *Client) Do(ctx context.Context, call *Call) (gate.Reply, error) {
	if call.Tool != nil && call.Tool.Binding.Resumable {
		return gate.Reply{}, ErrAsks // one of its own calls may
	}
	seg, err := c.acquire(ctx)
	if err != nil {
		return gate.Reply{}, err
	}
	defer c.release(seg)
	s := seg.session
	if s.Gate.WouldAsk(call.Admitted) {
		return gate.Reply{}, ErrAsks
	}

	made, err := s.Gate.Add(call.Admitted)
	if err != nil {
		return gate.Reply{}, c.abandon(seg, err)
	}
	reply, err := s.Gate.Do(ctx, made, call.offer(s))
	switch {
	case errors.Is(err, gate.ErrWaiting): // what the client has read changed the verdict meanwhile
		return gate.Reply{}, errors.Join(ErrAsks, s.Refuse(ctx, made, "it has to wait for a person, in a session of its own"))
	case err != nil:
		return gate.Reply{}, c.abandon(seg, errors.Join(err, s.Refuse(ctx, made, "it was cancelled")))
	}
	return reply, c.notePrivate(ctx, seg, made)
}

func (call *Call) offer(s *clientsession.Session) *gate.Offer {
	offer := &gate.Offer{Tools: call.Tools, Client: true}
	if call.Cap != nil {
		limit := *call.Cap
		limit.IDPrefix = s.BlobPrefix()
		offer.Cap = &limit
	}
	return offer
}

// acquire returns the current session, under lease.
func (c *Client) acquire(ctx context.Context) (*segment, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	seg := c.current
	if seg == nil || seg.isFull() || c.private != "" && !seg.private || seg.session.Resume(ctx) != nil {
		c.retire()
		s, err := clientsession.Create(ctx, c.cfg, clientsession.NewID(IDPrefix), c.title, c.private)
		if err != nil {
			return nil, err
		}
		seg = &segment{session: s, private: c.private != ""}
		seg.idle = time.AfterFunc(idleLease, func() { c.rest(seg) })
		c.current = seg
	}
	seg.calls++
	seg.active++
	return seg, nil
}

func (seg *segment) isFull() bool {
	return seg.calls >= sessionCalls || seg.session.Size() >= sessionBytes
}

func (c *Client) release(seg *segment) {
	c.mu.Lock()
	defer c.mu.Unlock()
	seg.active--
	if seg == c.current {
		seg.idle.Reset(idleLease)
	} else if seg.active == 0 {
		seg.session.Release()
	}
}

func (c *Client) rest(seg *segment) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if seg.active == 0 {
		seg.session.Release()
	}
}

// retire lets the current session end with its last call. The caller holds c.mu.
func (c *Client) retire() {
	seg := c.current
	if seg == nil {
		return
	}
	c.current = nil
	seg.idle.Stop()
	if seg.active == 0 {
		seg.session.Release()
	}
}

// abandon gives up a session that cannot be written to, so that the next call has a new one.
func (c *Client) abandon(seg *segment, err error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, broken := errors.AsType[*ledger.WriteError](err); broken && seg == c.current {
		c.retire()
	}
	return err
}

// Close gives up the client's session.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.retire()
}

// notePrivate makes the client's other sessions know that one of calls has read
// something private. seg is nil if they are in a session of their own.
func (c *Client) notePrivate(ctx context.Context, seg *segment, calls ...*journal.Call) error {
	for _, call := range calls {
		if !call.Labels.Private {
			continue
		}
		c.mu.Lock()
		c.private = call.Binding.Name
		if seg != nil {
			seg.private = true
		}
		c.mu.Unlock()
		if c.shared {
			return c.storePrivate(ctx, call.Binding.Name)
		}
	}
	return nil
}
