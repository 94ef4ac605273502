// Package audit says what became of each call of a session, and on whose word.
// It reads nothing but the journal.
package audit

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/internal/archive"
	"github.com/belay-go/belay/internal/journal"
	"github.com/belay-go/belay/policy"
	"github.com/belay-go/belay/tool"
)

// The outcomes of a call that has not started, beside the journal's own.
const (
	Pending journal.Outcome = "pending" // it waits for a person
	Due     journal.Outcome = "due"     // the next run takes it up
)

// What decides a call where neither the policy nor a named approver does.
const (
	byBelay    = "belay"    // it was refused before the policy saw it
	byApprover = "approver" // a program's, which gave no name
	byProvider = "provider"
)

// A Call is one call of a tool. In JSON, every key is always there.
type Call struct {
	Time      time.Time       `json:"time"` // when it started or, if it never did, when it was made
	Session   string          `json:"session"`
	Source    journal.Source  `json:"source"`
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"` // as sent, after any repair or edit
	ReadOnly  bool            `json:"readOnly"`  // false if it is not known

	Decision policy.Decision `json:"decision"` // empty until it is judged
	Answer   string          `json:"answer"`   // a person's: approve, edit, reject or respond
	By       string          `json:"by"`       // who answered, or else what decided
	Rule     string          `json:"rule"`
	Reason   string          `json:"reason"`

	Outcome journal.Outcome `json:"outcome"`
	MS      int64           `json:"ms"` // from its start to its result

	server string
	tool   string
}

// MayHaveRun reports whether the call reached its tool, for all that is known.
func (c *Call) MayHaveRun() bool {
	return c.Outcome != journal.OutcomeNotRun && c.Outcome != Pending && c.Outcome != Due
}

// Subject returns the call as a policy takes it.
func (c *Call) Subject() policy.Call {
	return policy.Call{Name: c.Name, Server: c.server, Tool: c.tool, Arguments: c.Arguments, Session: c.Session}
}

// Read returns the calls of a stored session, the oldest first.
func Read(ctx context.Context, store agent.Store, session string) ([]Call, error) {
	state, err := archive.Read(ctx, store, session)
	if err != nil {
		return nil, err
	}
	calls := callsOf(state)
	for i := range calls {
		calls[i].Session = session
	}
	Sort(calls)
	return calls, nil
}

// Sort puts the oldest call first, and keeps the order of those of one instant.
func Sort(calls []Call) {
	slices.SortStableFunc(calls, func(a, b Call) int { return a.Time.Compare(b.Time) })
}

func callsOf(state *journal.State) []Call {
	var calls, permitted []Call
	for _, c := range state.Calls {
		if c.Inherited { // the session that this one was forked from made it
			continue
		}
		call := describe(state, c)
		if c.Hosted && c.Outcome == journal.OutcomeOK {
			call.Outcome = journal.OutcomeUnknown // the result is only leave to make the call
			permitted = append(permitted, call)
		} else {
			calls = append(calls, call)
		}
	}
	for _, c := range state.ProviderCalls {
		if c.Inherited {
			continue
		}
		call := describe(state, c)
		asked := slices.IndexFunc(permitted, func(p Call) bool {
			return p.Name == call.Name && !p.Time.After(call.Time)
		})
		if asked >= 0 {
			call = permitted[asked]
			call.Outcome = c.Outcome
			permitted = slices.Delete(permitted, asked, asked+1)
		}
		calls = append(calls, call)
	}
	return append(calls, permitted...)
}

func describe(state *journal.State, c *journal.Call) Call {
	call := Call{
		Time:      time.UnixMilli(cmp.Or(c.Started, c.Time)).UTC(),
		Source:    c.Source,
		Name:      cmp.Or(c.Binding.Name, c.Name),
		Arguments: c.Arguments,
		Outcome:   outcomeOf(state, c),
		server:    c.Binding.Server,
		tool:      c.Binding.Tool,
	}
	if c.Hosted {
		call.Source = journal.SourceProvider
	}
	if call.Source == journal.SourceProvider {
		call.Name = c.Server + "__" + c.Name
		call.server = c.Server
		call.tool = c.Name
	}
	if c.Sent != nil {
		call.Arguments = c.Sent
	}
	if c.Started != 0 && c.Finished != 0 && call.Outcome != journal.OutcomeUnknown {
		call.MS = max(c.Finished-c.Started, 0)
	}
	call.setGrounds(c)
	return call
}

func outcomeOf(state *journal.State, c *journal.Call) journal.Outcome {
	switch {
	case c.Outcome != "":
		return c.Outcome
	case c.Begun():
		return journal.OutcomeUnknown
	case journal.Settled(c) != nil:
		return journal.OutcomeNotRun
	case state.WaitsFor(c) != nil:
		return Pending
	}
	return Due
}

// setGrounds fills in who or what decided the call, and why.
func (call *Call) setGrounds(c *journal.Call) {
	verdict := c.Verdict
	answer := answerOf(c)
	if answer != nil && c.Approval != nil && c.Withdrawn == nil {
		verdict = c.Approval.Verdict // the latest may be the grant that this answer made
	}
	switch {
	case verdict != nil:
		call.Decision = verdict.Decision
		call.By = string(verdict.By)
		call.Rule = verdict.Rule
		call.Reason = verdict.Reason
		call.ReadOnly = verdict.ReadOnly
	case c.Source == journal.SourceProvider:
		call.Decision = policy.Allow
		call.By = byProvider
	case c.Approval != nil: // format 1 has no verdicts
		call.Decision = policy.Ask
		call.By = string(policy.ByMode)
	case call.MayHaveRun():
		call.Decision = policy.Allow
		call.By = string(policy.ByMode)
	case call.Outcome == journal.OutcomeNotRun:
		call.Decision = policy.Deny
		call.By = byBelay
		if c.Result != nil {
			call.Reason = (&tool.Result{Content: c.Result.Content}).Text()
		}
	}
	if answer != nil {
		call.Answer = answer.Action
		call.By = cmp.Or(answer.By, byApprover)
	}
}

// answerOf returns the answer that settled the call, or nil if the policy had the last word.
func answerOf(c *journal.Call) *journal.Decision {
	if c.Withdrawn != nil {
		return c.Withdrawn
	}
	if c.Approval == nil || c.Approval.Decision == nil {
		return nil
	}
	answer := &c.Approval.Decision.Decision
	if v := c.Verdict; v != nil && (v.Decision == policy.Deny || v.Rule != "" && v.Rule == answer.By) {
		return nil // a rule that came later denied or released it
	}
	return answer
}
