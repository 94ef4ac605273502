package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/belay-go/belay/agent/internal/budget"
	"github.com/belay-go/belay/agent/internal/guardrail"
	"github.com/belay-go/belay/agent/internal/turn"
	"github.com/belay-go/belay/internal/gate"
	"github.com/belay-go/belay/internal/inbox"
	"github.com/belay-go/belay/internal/ledger"
	"github.com/belay-go/belay/llm"
)

// The reasons for a run to end early, beside those of packages llm and context.
var (
	ErrInvalidInput  = turn.ErrInvalidInput
	ErrMaxTurns      = budget.ErrMaxTurns
	ErrMaxCost       = budget.ErrMaxCost
	ErrCutOff        = turn.ErrCutOff
	ErrRefused       = errors.New("the model refused")
	ErrInvalidAnswer = errors.New("the answer does not fit the schema or its validator")

	// ErrBlocked wraps the error of [Config.CheckInput] or [Config.CheckOutput].
	ErrBlocked = guardrail.ErrBlocked

	// ErrStopped ends a run that [Agent.Stop] has reached.
	ErrStopped = inbox.ErrStopped

	// ErrPaused comes from [Answer], and from the task tool to middleware when its
	// sub-agent pauses. For [Agent.Run] a pause is no error.
	ErrPaused = gate.ErrWaiting
)

// A Status says where a session stands.
type Status string

// The statuses. A [Result] has one of the first six.
const (
	StatusDone        Status = "done"
	StatusPaused      Status = "paused" // waiting for a person
	StatusLimit       Status = "limit"  // out of turns, money, window or time
	StatusFailed      Status = "failed"
	StatusInterrupted Status = "interrupted"
	StatusStopped     Status = "stopped" // on purpose, by [Agent.Stop]
	StatusRunning     Status = "running"
	StatusReady       Status = "ready" // has input from [Submit] that no run has taken up
)

// A Result reports one run, also one that ended early. The counts cover this
// run alone, with its sub-agents and summaries.
type Result struct {
	Session string          `json:"session"`
	Status  Status          `json:"status"`
	Output  string          `json:"output"`         // the answer; empty unless the run is done
	Data    json.RawMessage `json:"data,omitempty"` // the validated answer, if there was a schema

	// Model made the main agent's latest turn in this run, and is written PROVIDER:ID.
	Model string `json:"model,omitempty"`

	ToolsUsed   []ToolUse    `json:"toolsUsed"`
	HostedCalls []HostedCall `json:"hostedCalls"`
	Pending     []Pending    `json:"pending"`

	// Due lists the calls that have not started and wait for nobody. The next
	// run takes them up, unless a [Reject] decision refuses them.
	Due []Pending `json:"due,omitempty"`

	Usage         llm.Usage `json:"usage"`
	Cost          llm.Cost  `json:"cost"`
	CostEstimated bool      `json:"costEstimated,omitempty"` // Cost.Estimated, for JSON
	Turns         int       `json:"turns"`
	Warnings      []string  `json:"warnings"`

	// Messages is the main agent's whole conversation, also what was summarized. If
	// calls are still open, it ends with the results of the others. It must not be changed.
	Messages []*llm.Message `json:"-"`

	// Err is the error that came with this result.
	Err error `json:"-"`
}

// A ToolUse counts the calls that reached one tool.
type ToolUse struct {
	Name   string `json:"name"`
	Server string `json:"server"`
	Tool   string `json:"tool"`
	Calls  int    `json:"calls"`
	Errors int    `json:"errors"`
}

// A HostedCall is a call that the provider made.
type HostedCall struct {
	Server string `json:"server"`
	Tool   string `json:"tool"`
}

func (a *Agent) newResult(session string) *Result {
	return &Result{
		Session:     session,
		Status:      StatusFailed,
		Cost:        llm.Cost{Known: a.team.Main.Info.Price != nil},
		ToolsUsed:   []ToolUse{},
		HostedCalls: []HostedCall{},
		Pending:     []Pending{},
		Warnings:    []string{},
	}
}

func (r *Result) countCall(ev *Event) {
	at := slices.IndexFunc(r.ToolsUsed, func(use ToolUse) bool { return use.Name == ev.Name })
	if at < 0 {
		at = len(r.ToolsUsed)
		r.ToolsUsed = append(r.ToolsUsed, ToolUse{Name: ev.Name, Server: ev.Server, Tool: ev.Tool})
	}
	r.ToolsUsed[at].Calls++
	if ev.IsError {
		r.ToolsUsed[at].Errors++
	}
}

func refusal(detail string) error {
	if detail == "" {
		return ErrRefused
	}
	return fmt.Errorf("%w: %s", ErrRefused, detail)
}

// statusOf counts a timeout as a limit only if it is the run's own.
func statusOf(ctx context.Context, err error) Status {
	_, unrecorded := errors.AsType[*ledger.WriteError](err)
	switch {
	case unrecorded:
		return StatusFailed
	case errors.Is(err, ErrStopped):
		return StatusStopped
	case errors.Is(err, errDrained), ctx.Err() != nil && errors.Is(err, context.Canceled):
		return StatusInterrupted
	case ctx.Err() != nil && errors.Is(err, context.DeadlineExceeded):
		return StatusLimit
	case errors.Is(err, ErrMaxTurns), errors.Is(err, ErrMaxCost), errors.Is(err, ErrCutOff), errors.Is(err, llm.ErrContextWindow):
		return StatusLimit
	}
	return StatusFailed
}
