package gate

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/belay-go/belay/internal/journal"
	"github.com/belay-go/belay/internal/toolset"
	"github.com/belay-go/belay/policy"
	"github.com/belay-go/belay/secret"
	"github.com/belay-go/belay/tool"
)

// A DueError says that an approved call cannot be sent now. It stays due.
type DueError struct {
	name  string
	cause error
}

func (e *DueError) Error() string {
	return fmt.Sprintf("the approved call of %s could not be sent, and stays due: %v", e.name, e.cause)
}

// Cause returns why the call could not be sent.
func (e *DueError) Cause() error { return e.cause }

func (e *DueError) Unwrap() []error { return []error{tool.ErrNotSent, e.cause} }

// Check returns the attempt to give to [Gate.Run] if c may start. Otherwise it
// records c's result or its question, or leaves it waiting, and returns nil.
func (g *Gate) Check(ctx context.Context, c *journal.Call, offer *Offer) (*Attempt, error) {
	ready, err := g.CheckAll(ctx, []*journal.Call{c}, offer)
	if len(ready) == 0 {
		return nil, err
	}
	return ready[0], nil
}

// CheckAll is [Gate.Check] for the calls of a turn, whose approvals it asks for
// in one write. A [DueError] holds up only its own call, so it comes with the others' attempts.
func (g *Gate) CheckAll(ctx context.Context, calls []*journal.Call, offer *Offer) ([]*Attempt, error) {
	var ready []*Attempt
	var asks []*journal.Entry
	var stuck error
	for _, c := range calls {
		a := &Attempt{gate: g, call: c, offer: offer}
		verdict, err := a.check(ctx)
		switch _, due := errors.AsType[*DueError](err); {
		case due:
			stuck = err
		case err != nil:
			return nil, err
		case verdict == nil:
		case a.permits(verdict):
			ready = append(ready, a)
		default:
			asks = append(asks, a.askEntry(verdict))
		}
	}
	if err := g.cfg.Ledger.Append(ctx, asks...); err != nil {
		return nil, err
	}
	return ready, stuck
}

// check returns the verdict on a call that may start, at once or when it is
// approved. It settles any other, or leaves it waiting, and returns nil.
func (a *Attempt) check(ctx context.Context) (*journal.Verdict, error) {
	g := a.gate
	c := a.call
	var settled *journal.Entry
	var waiting bool
	var offered []journal.Binding
	g.cfg.Ledger.Read(func(s *journal.State) {
		settled = journal.Settled(c)
		waiting = s.Waiting(c)
		offered = c.Thread.Tools
	})
	switch {
	case settled != nil:
		// It may quote a person's words, stored by a process that knew fewer credentials.
		settled.Result.Content = maskResult(g.cfg.Masker, &tool.Result{Content: settled.Result.Content}).Content
		return nil, a.record(ctx, settled)
	case c.Hosted && waiting:
		return nil, nil
	case c.Hosted:
		return nil, a.checkHosted(ctx)
	}

	var missing error
	a.tool, missing = a.offer.Tools.Find(c.Binding, offered)
	if waiting {
		released, err := a.releaseByRule(ctx)
		if !released || err != nil {
			return nil, err
		}
	}
	if missing != nil {
		return nil, a.recordMissing(ctx, missing)
	}
	if err := a.checkArguments(c.Arguments); err != nil {
		return nil, a.record(ctx, journal.Refuse(c, err.Error()))
	}
	verdict := a.decide(c.Arguments)
	if verdict.Decision != policy.Allow && verdict.Decision != policy.Ask {
		return nil, a.recordVerdict(ctx, verdict)
	}
	return verdict, nil
}

// checkHosted answers a provider's request for leave to make a call, or asks a person.
func (a *Attempt) checkHosted(ctx context.Context) error {
	c := a.call
	var granted bool
	a.gate.cfg.Ledger.Read(func(s *journal.State) { granted = s.Grant(c, "").Whole })
	if granted || a.approved("") {
		return a.gate.cfg.Ledger.Append(ctx, c.ResultEntry(&tool.Result{}, journal.OutcomeOK))
	}
	ask := c.Entry(journal.KindAsk)
	ask.Pause = &tool.Pause{Kind: tool.PauseApproval}
	ask.Verdict = &journal.Verdict{Decision: policy.Ask, By: policy.ByMode, Reason: "the provider asks before it makes this call"}
	return a.gate.cfg.Ledger.Append(ctx, ask)
}

// releaseByRule approves a waiting call if a rule or a grant that came since covers it.
func (a *Attempt) releaseByRule(ctx context.Context) (bool, error) {
	ask := a.call.Approval
	if a.tool == nil || !ask.Open() || ask.Fingerprint != a.tool.Binding.Fingerprint {
		return false, nil
	}
	verdict := a.decide(a.call.Arguments)
	if verdict.Decision != policy.Allow || verdict.By != policy.ByGrant && verdict.By != policy.ByRule {
		return false, nil
	}
	// The yes is the rule's, so it must not outlast the run that has the rule.
	decision := &journal.Decision{Ask: ask.ID, Action: journal.Approve, By: verdict.Rule, ThisRun: true}
	return true, a.gate.cfg.Ledger.Append(ctx, &journal.Entry{Kind: journal.KindDecision, Decision: decision})
}

// recordMissing deals with a call whose tool is not offered now. What a person
// has approved is given up only when a live list says that the tool is gone.
func (a *Attempt) recordMissing(ctx context.Context, why error) error {
	c := a.call
	if errors.Is(why, toolset.ErrGone) || !a.worthKeeping() {
		return a.record(ctx, journal.Refuse(c, a.gate.cfg.Masker.Text(why.Error())))
	}
	if login, ok := errors.AsType[*tool.Pause](why); ok && isUsable(login) {
		return a.recordPause(ctx, login)
	}
	return &DueError{name: c.Binding.Name, cause: why}
}

// worthKeeping reports whether a person has put something into the call.
func (a *Attempt) worthKeeping() bool { return a.call.Approval != nil || a.call.Pause != nil }

// checkArguments returns why the tool must not be given these arguments.
func (a *Attempt) checkArguments(arguments json.RawMessage) error {
	cfg := &a.gate.cfg
	var masked bool
	cfg.Ledger.Read(func(s *journal.State) { masked = s.Masked })
	if masked && holdsMask(arguments) || cfg.Masker.HoldsJSON(arguments) {
		cfg.Observer.Warn(a.call, fmt.Sprintf("a call of %s did not run, because it held a credential or the mask for one", a.call.Binding.Name))
		return errors.New("its arguments hold a credential, or the " + secret.Redacted +
			" that stands for one. Leave that text out, or change only the parts around it")
	}

	unchecked, invalid := a.tool.Validate(arguments)
	if unchecked != nil {
		cfg.Observer.Warn(a.call, fmt.Sprintf("the arguments of %s are not checked: its schema is %v", a.tool.Binding.Name, unchecked))
	}
	if invalid != nil {
		return fmt.Errorf("its arguments are invalid: %w", invalid)
	}
	return nil
}

// holdsMask also finds the mask where it was escaped for a URL or for JSON.
func holdsMask(arguments json.RawMessage) bool {
	var mask secret.Masker
	mask.Add(secret.New(secret.Redacted))
	if bytes.Contains(arguments, []byte(secret.Redacted)) || mask.Holds(string(arguments)) {
		return true
	}
	var decoded any
	return json.Unmarshal(arguments, &decoded) == nil && bytes.Contains(fmt.Append(nil, decoded), []byte(secret.Redacted))
}

// decide asks the policy. Of the mode that the tool was offered with and the
// present one, the stricter applies.
func (a *Attempt) decide(arguments json.RawMessage) *journal.Verdict {
	c := a.call
	live := a.tool.Binding
	call := policy.Call{Name: c.Binding.Name, Server: live.Server, Tool: live.Tool, Arguments: arguments, Session: a.gate.cfg.Ledger.ID()}
	facts := policy.Facts{Spec: a.tool.Spec, Mode: a.tool.Mode}
	if stricter := cmp.Or(c.Binding.Mode, tool.Ask).Stricter(live.Mode); stricter != live.Mode {
		facts.Mode = stricter
	}
	a.gate.cfg.Ledger.Read(func(s *journal.State) {
		grant := s.Grant(c, live.Fingerprint)
		call.Owner = s.Owner
		facts.Granted = grant.Whole
		facts.Grants = grant.Rules
		facts.History = &s.History
	})
	rules := a.gate.cfg.Policy
	if a.gate.cfg.PolicyOf != nil {
		rules = a.gate.cfg.PolicyOf(c.Thread.Agent)
	}
	v := rules.Decide(call, facts)
	if a.tool.NeverAsks && v.Decision == policy.Ask {
		v = policy.Verdict{Decision: policy.Allow, By: policy.ByMode, Reason: "only the calls that it makes are asked about"}
	}
	reason := a.gate.cfg.Masker.Mask(v.Reason)
	return &journal.Verdict{Decision: v.Decision, By: v.By, Rule: v.Rule, Reason: reason, Firm: v.Firm, ReadOnly: a.tool.Spec.IsReadOnly()}
}

// permits reports whether the call may start under verdict.
func (a *Attempt) permits(verdict *journal.Verdict) bool {
	return verdict.Decision == policy.Allow || verdict.Decision == policy.Ask && a.approved(a.tool.Binding.Fingerprint)
}

// approved reports whether a person's yes holds for this definition, in this run.
func (a *Attempt) approved(fingerprint string) bool {
	c := a.call
	if !c.Approved() || c.Approval.Fingerprint != fingerprint {
		return false
	}
	d := c.Approval.Decision
	lapsed := d.ThisRun && d.At <= a.gate.since && !c.Begun()
	return !lapsed
}

// recordVerdict records the question or the refusal for a call that may not start.
func (a *Attempt) recordVerdict(ctx context.Context, verdict *journal.Verdict) error {
	if verdict.Decision != policy.Ask {
		refusal := journal.Refuse(a.call, "it is not permitted: "+verdict.Reason)
		refusal.Verdict = verdict
		return a.record(ctx, refusal)
	}
	return a.gate.cfg.Ledger.Append(ctx, a.askEntry(verdict))
}

func (a *Attempt) askEntry(verdict *journal.Verdict) *journal.Entry {
	ask := a.call.Entry(journal.KindAsk)
	ask.Verdict = verdict
	ask.Fingerprint = a.tool.Binding.Fingerprint
	// The schema lets an edit be checked where no server is connected.
	ask.Pause = &tool.Pause{Kind: tool.PauseApproval, Schema: a.tool.Spec.InputSchema}
	return ask
}
