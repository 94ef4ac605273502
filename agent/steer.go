package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/belay-go/belay/agent/internal/guardrail"
	"github.com/belay-go/belay/agent/internal/message"
	"github.com/belay-go/belay/internal/inbox"
	"github.com/belay-go/belay/internal/journal"
	"github.com/belay-go/belay/internal/stored"
)

// ErrQueueFull is the error of [Agent.Steer] when 32 messages are waiting already.
var ErrQueueFull = inbox.ErrFull

var (
	errNoInbox = fmt.Errorf("the store is not an agent.Inbox: %w", errors.ErrUnsupported)
	errDrained = errors.New("the run was drained; run the session again to go on")
)

// Steer queues a message for the session's next step, whichever process runs
// it. It uses the input's Session, Owner, MessageID, Prompt, Untrusted and Files,
// and starts the session if there is none. It runs nothing: a message that no run
// has taken waits for the next, such as one with [Input.IfDue].
//
// Unlike a prompt, the message rejects nothing that is pending. The model
// replies to it, with no tools, and the session stays paused.
// It passes this agent's [Middleware.WrapRun] and [Config.CheckInput] before it is stored.
// Give it the Tools and Model that the run will have, so that their credentials are masked too.
func (a *Agent) Steer(ctx context.Context, in Input) error {
	switch {
	case a.inbox == nil:
		return errNoInbox
	case in.Session == "" || !in.hasMessage():
		return invalid("steering needs a session and a message")
	case len(in.Messages)+len(in.Decisions)+len(in.Notes)+len(in.Schema) > 0:
		return invalid("only a prompt and files can be queued")
	}
	in.MessageID = cmp.Or(in.MessageID, rand.Text())
	steering := &steering{messageID: in.MessageID}
	if _, err := a.start(ctx, in, &runOptions{steering: steering}); err != nil {
		return err
	}
	if !steering.queued {
		return fmt.Errorf("%w: middleware did not let the message in", ErrBlocked)
	}
	return nil
}

// A steering is a message of [Agent.Steer] on its way through WrapRun.
type steering struct {
	messageID string
	queued    bool
}

// Steering reports whether a [Middleware.WrapRun] has a message of
// [Agent.Steer], and not a run. The next handler then only queues it.
func Steering(ctx context.Context) bool {
	opts, _ := ctx.Value(runOptionsKey{}).(*runOptions)
	return opts != nil && opts.steering != nil
}

// queue takes the place of the run for a message of [Agent.Steer].
func (a *Agent) queue(ctx context.Context, in Input, opts *runOptions) (*Result, error) {
	if in.Session == "" || !in.hasMessage() {
		return nil, invalid("middleware left no session or no message to queue")
	}
	tainted, _ := opts.outer.hasRead() // the outer run's model may have written the message
	// A schema can come from middleware.
	e := &journal.Entry{Kind: journal.KindQueued, Message: in.message(), Schema: stored.Compact(in.Schema)}
	message.MaskInput(opts.masker, e)
	post := &inbox.Post{
		Owner: in.Owner, ID: cmp.Or(in.MessageID, opts.steering.messageID),
		Message: e.Message, Schema: e.Schema, Masked: e.Masked, Untrusted: in.Untrusted || tainted,
	}
	if err := guardrail.Check(a.cfg.CheckInput).Message(ctx, post.Message); err != nil {
		return nil, err
	}
	if err := a.ensureSession(ctx, in.Session, in.Owner); err != nil {
		return nil, err
	}
	if err := inbox.Send(ctx, a.inbox, in.Session, post); err != nil {
		return nil, stored.InSession(in.Session, err)
	}
	opts.steering.queued = true
	res := a.newResult(in.Session)
	res.Status = StatusReady
	return res, nil
}

// ensureSession starts the session, unless the owner has it already.
func (a *Agent) ensureSession(ctx context.Context, id, owner string) error {
	const pause = 20 * time.Millisecond
	for {
		_, err := a.lookUp(ctx, id, owner)
		if !errors.Is(err, ErrNotFound) {
			return err
		}
		// Even a moment's lease on another owner's session could turn its run away.
		foreign, err := ownedByAnother(ctx, a.cfg.Store, id, owner)
		if err != nil {
			return err
		}
		if foreign {
			return stored.InSession(id, ErrNotFound)
		}
		lease, err := openLease(ctx, a.cfg.Store, id, owner, nil, idleStatus)
		if errors.Is(err, ErrBusy) { // somebody is about to write the first entry
			time.Sleep(pause)
			err = ctx.Err()
			if err == nil {
				continue
			}
		}
		if err != nil {
			return err
		}
		err = lease.ledger.Update(ctx, func(s *journal.State) ([]*journal.Entry, error) {
			if s.Len > 0 {
				return nil, nil
			}
			return []*journal.Entry{{Kind: journal.KindSession, Owner: owner}}, nil
		})
		lease.release()
		return err
	}
}

// lookUp returns the listing of a session that is the owner's. It needs no lease.
func (a *Agent) lookUp(ctx context.Context, id, owner string) (SessionInfo, error) {
	listed, err := a.cfg.Store.List(ctx, Filter{AllOwners: true, ID: id, Limit: 1})
	if err != nil {
		return SessionInfo{}, err
	}
	if len(listed) == 0 || listed[0].ID != id || listed[0].Owner != owner {
		return SessionInfo{}, stored.InSession(id, ErrNotFound)
	}
	return listed[0], nil
}

// Stop asks the session's run, in whichever process, to end with [ErrStopped].
// A model request, a script, an [Approver] and an agent inside a tool are cut
// short. Calls in flight finish, as does a request with hosted servers, and calls
// that have not started are refused. Pending items stay, and with them the status is paused.
// Stop does not wait, and does nothing to a session at rest.
func (a *Agent) Stop(ctx context.Context, session, owner string) error {
	if a.inbox == nil {
		return errNoInbox
	}
	// In this order, a message that a run takes meanwhile is seen in one or the other.
	waiting, err := a.inbox.Posts(ctx, session)
	if err != nil {
		return err
	}
	info, err := a.lookUp(ctx, session, owner)
	if err != nil {
		return err
	}
	if len(waiting) == 0 && info.Status != StatusRunning && info.Status != StatusReady && info.Status != StatusInterrupted {
		return nil
	}
	if err := inbox.Send(ctx, a.inbox, session, &inbox.Post{Owner: owner, Entries: info.Entries}); err != nil {
		return err
	}
	return a.watcher.Peek(ctx, session)
}

// readInbox looks for a stop. The main thread also takes the messages.
func (l *loop) readInbox(ctx context.Context) error {
	if ctx.Err() != nil {
		return nil
	}
	if l.thread.ID != 0 {
		return l.run.inbox.Peek(ctx)
	}
	return l.run.takeMessages(ctx)
}

func (r *run) takeMessages(ctx context.Context) error {
	taken, err := r.inbox.Take(ctx, func(e *journal.Entry) { message.MaskInput(r.masker, e) })
	for _, e := range taken {
		if e.Masked {
			r.report.Warned(nil, maskedInput)
		}
		r.report.emit(nil, Event{Kind: EventMessage, MessageID: e.Key, Text: e.Message.Text()})
	}
	return err
}

// halted returns why no further step may start, or nil.
func (r *run) halted(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if r.inbox.Stopped() {
		return ErrStopped
	}
	select {
	case <-r.drain:
		return errDrained
	default:
		return nil
	}
}

// obeyStop leaves nothing due, and returns the error that the run ends with.
func (r *run) obeyStop(ctx context.Context) error {
	if err := r.takeMessages(ctx); err != nil {
		return err
	}
	if err := r.checkDecisions(ctx); err != nil {
		return err
	}
	if err := r.inbox.RefuseDue(ctx); err != nil {
		return err
	}
	outcome := ErrStopped
	r.ledger.Read(func(s *journal.State) {
		if len(s.Pending()) > 0 {
			outcome = ErrPaused
		}
	})
	return outcome
}

// replyAside has the model reply to the messages that came while its calls wait
// for a person. It returns ErrPaused if there are none, or it gives no reply.
func (l *loop) replyAside(ctx context.Context) error {
	aside := l.thread.Aside()
	if aside == nil {
		return ErrPaused
	}
	reply, err := l.turns.RequestAside(ctx, aside)
	if err != nil && l.run.halted(ctx) != nil {
		return err
	}
	if err != nil {
		l.warn("a message got no reply while the session waits: " + err.Error())
		return ErrPaused
	}
	return l.turns.RecordAside(ctx, reply)
}
