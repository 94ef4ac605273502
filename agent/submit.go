package agent

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/belay-go/belay/agent/internal/guardrail"
	"github.com/belay-go/belay/agent/internal/message"
	"github.com/belay-go/belay/internal/inbox"
	"github.com/belay-go/belay/internal/journal"
	"github.com/belay-go/belay/internal/stored"
	"github.com/belay-go/belay/tool"
)

// Submit records a message, decisions or notes without running anything, as a
// web handler would. The session's next run, in any process, takes them up, and
// shows the message to its [Middleware.WrapRun] first. Submit fails with
// [ErrBusy] while the session runs.
//
// It masks the credentials of this process's agents that use store, and those
// that ctx has from [secret.NewContext]. Any other is stored as it is, and masked
// by the run that knows it, before a model or a tool gets it.
func Submit(ctx context.Context, store Store, in Input) (SessionInfo, error) {
	forRun := len(in.Tools) > 0 || in.Spent != 0 || in.hasSettings() || in.Budget != nil || in.Validate != nil || in.Compact
	if forRun || slices.ContainsFunc(in.Decisions, func(d Decision) bool { return d.ThisRun }) {
		return SessionInfo{}, invalid("Tools, Spent, settings, Budget, Validate, Compact and a decision with ThisRun cannot be stored; give them to the run")
	}
	if err := errors.Join(in.assignSession(), in.check()); err != nil {
		return SessionInfo{}, err
	}
	masker := storeMasker(ctx, store)
	lease, err := openLease(ctx, store, in.Session, in.Owner, masker, idleStatus)
	if err != nil {
		return SessionInfo{}, err
	}
	defer lease.release()

	err = lease.ledger.Update(ctx, func(s *journal.State) ([]*journal.Entry, error) {
		entries, err := in.entries(s)
		if words := guardrail.DeferWords(s, entries); words != nil {
			first := slices.IndexFunc(entries, func(e *journal.Entry) bool { return e.Message != nil })
			entries = slices.Insert(entries, first, &journal.Entry{Kind: journal.KindHistory, Message: words})
		}
		for _, e := range entries {
			e.Submitted = e.Message != nil
		}
		message.MaskEntries(masker, entries)
		return entries, err
	})
	if err != nil {
		return SessionInfo{}, masker.Error(err)
	}
	var info SessionInfo
	lease.ledger.Read(func(s *journal.State) { info = infoOf(in.Session, s, idleStatus(s)) })
	return info, nil
}

// A submission is the messages that Submit stored, on their way through WrapRun.
type submission struct {
	entries int   // the journal's length when they were read
	shown   Input // what the middleware was given: they, and the run's own message
	own     Input // the run's own input
	present bool  // there are any
	steered bool  // they were refused, and a message of Steer waits to take their place
	letIn   bool  // the middleware called the next handler
}

// runWrapped runs the middleware, with any submitted messages in its input.
func (a *Agent) runWrapped(ctx context.Context, in Input, opts *runOptions) (*Result, error) {
	sub, err := a.readSubmission(ctx, in)
	if err != nil {
		return nil, err
	}
	opts.submitted = sub
	shown := sub.shown
	shown.Files = slices.Clone(shown.Files)
	shown.Messages = slices.Clone(shown.Messages)
	res, err := a.runHandler(ctx, shown)
	if sub.present && !sub.letIn && ctx.Err() == nil {
		why := cmp.Or(err, errors.New("middleware did not let the prompt in"))
		err = cmp.Or(a.recordRefusal(ctx, opts, why), err)
	}
	return res, err
}

func (a *Agent) readSubmission(ctx context.Context, in Input) (*submission, error) {
	sub := &submission{shown: in, own: in}
	state, err := readState(ctx, a.cfg.Store, in.Session, nil)
	if errors.Is(err, ErrNotFound) {
		return sub, nil
	}
	if err != nil {
		return nil, err
	}
	entries := awaitingMiddleware(state, &in)
	if state.Owner != in.Owner || len(entries) == 0 || len(in.Decisions) > 0 {
		return sub, nil
	}

	sub.entries = state.Len
	if _, refused := state.Submitted(); refused {
		posts, err := inbox.Read(ctx, a.inbox, in.Session)
		if err != nil {
			return nil, err
		}
		sub.steered = slices.ContainsFunc(posts, func(p *inbox.Post) bool { return p.Message != nil && p.Live(state) })
		if sub.steered {
			return sub, nil
		}
	}

	sub.present = true
	var earlier Input
	for _, e := range entries {
		if e.Kind == journal.KindHistory {
			earlier.Messages = append(earlier.Messages, e.Message)
			continue
		}
		earlier.Prompt = stored.Paragraphs(earlier.Prompt, e.Message.Text())
		earlier.Schema = e.Schema
		sub.shown.Untrusted = sub.shown.Untrusted || e.Untrusted
		for _, p := range e.Message.Parts {
			if p.File != nil {
				earlier.Files = append(earlier.Files, *p.File)
			}
		}
	}
	sub.shown.Prompt = stored.Paragraphs(earlier.Prompt, in.Prompt)
	sub.shown.Files = slices.Concat(earlier.Files, in.Files)
	sub.shown.Messages = slices.Concat(earlier.Messages, in.Messages)
	if !in.hasMessage() {
		sub.shown.Schema = earlier.Schema
	}
	return sub, nil
}

// awaitingMiddleware returns the submitted messages that a run with this input would give the model.
func awaitingMiddleware(s *journal.State, in *Input) []*journal.Entry {
	entries, refused := s.Submitted()
	if refused && in.speaks() {
		return nil
	}
	return entries
}

// reconcile compares the input that came through the middleware with what is
// stored. If the submitted messages are unchanged it takes them out of in.
// Otherwise it returns the entry that retracts them, so that in replaces them.
func (sub *submission) reconcile(s *journal.State, in *Input) ([]*journal.Entry, error) {
	switch {
	case sub == nil:
		return nil, nil
	case sub.steered && sub.entries == s.Len:
		return []*journal.Entry{{Kind: journal.KindRetract}}, nil
	case !sub.present && len(awaitingMiddleware(s, in)) == 0:
		return nil, nil
	case !sub.present && len(in.Decisions) > 0:
		return nil, nil // a submitted message leaves nothing to decide, so they are refused
	case !sub.present || sub.entries != s.Len:
		return nil, stored.InSession(in.Session, ErrBusy) // more was submitted meanwhile
	case sameMessages(in, &sub.shown):
		in.Prompt = sub.own.Prompt
		in.Untrusted = sub.own.Untrusted
		in.Files = sub.own.Files
		in.Messages = sub.own.Messages
		in.Schema = sub.own.Schema
		return nil, nil
	case !in.speaks():
		return nil, invalid("middleware left nothing of the submitted prompt")
	}
	return []*journal.Entry{{Kind: journal.KindRetract}}, nil
}

func sameMessages(a, b *Input) bool {
	return a.Prompt == b.Prompt && bytes.Equal(a.Schema, b.Schema) &&
		slices.EqualFunc(a.Files, b.Files, func(x, y tool.File) bool { return reflect.DeepEqual(x, y) }) &&
		slices.Equal(a.Messages, b.Messages)
}

// recordRefusal ends a session whose submitted messages the middleware kept
// out. A later run shows them to it again, unless a new message replaces them.
func (a *Agent) recordRefusal(ctx context.Context, opts *runOptions, why error) error {
	sub := opts.submitted
	lease, err := openLease(ctx, a.cfg.Store, sub.own.Session, sub.own.Owner, opts.masker, runStatus)
	if err != nil {
		return err
	}
	defer lease.release()
	var unchanged bool
	lease.ledger.Read(func(s *journal.State) { unchanged = s.Len == sub.entries })
	if !unchanged {
		return nil
	}
	return recordEnd(ctx, lease.ledger, refusalEntry(errorText(opts.masker, why)))
}

// checkSubmitted returns the entry that refuses the submitted messages, if they are blocked.
func (r *run) checkSubmitted(ctx context.Context, s *journal.State) []*journal.Entry {
	entries, _ := s.Submitted()
	r.blocked = r.checkInput.Entries(ctx, entries)
	if r.blocked == nil {
		return nil
	}
	return []*journal.Entry{refusalEntry(errorText(r.masker, r.blocked))}
}

// checkDecisions checks the decisions of all threads, none of which is being driven.
func (r *run) checkDecisions(ctx context.Context) error {
	return r.checkInput.Decisions(ctx, r.ledger, nil, map[*journal.Decision]bool{})
}

// keepsSubmitted reports whether no newer message has taken the place of the submitted ones.
func (r *run) keepsSubmitted() bool {
	var entries []*journal.Entry
	r.ledger.Read(func(s *journal.State) { entries, _ = s.Submitted() })
	return len(entries) > 0
}

func refusalEntry(why string) *journal.Entry {
	return &journal.Entry{Kind: journal.KindEnd, Status: string(StatusFailed), Text: why, Cause: journal.CauseRefused}
}
