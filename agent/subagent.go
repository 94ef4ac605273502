package agent

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/belay-go/belay/agent/internal/budget"
	"github.com/belay-go/belay/agent/internal/role"
	"github.com/belay-go/belay/agent/internal/turn"
	"github.com/belay-go/belay/internal/gate"
	"github.com/belay-go/belay/internal/journal"
	"github.com/belay-go/belay/internal/toolset"
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/tool"
)

type taskInput struct {
	Agent  string `json:"agent" jsonschema:"the sub-agent's name"`
	Prompt string `json:"prompt" jsonschema:"the whole task, and what to report back; the sub-agent sees nothing else"`
}

func taskTool(subagents []*role.Role) *toolset.Tool {
	var description strings.Builder
	description.WriteString("Hands a self-contained task to a sub-agent, which returns one report. " +
		"Several calls in one turn run in parallel. The sub-agents:")
	for _, r := range subagents {
		fmt.Fprintf(&description, "\n- %s: %s", r.Name, r.Description)
	}
	t := toolset.Builtin(tool.Func("task", description.String(), runTask))
	t.Binding.Resumable = true
	return t
}

// runTask drives the call's thread, from its start or from where it stopped.
func runTask(ctx context.Context, in taskInput) (string, error) {
	r := ScopeOf(ctx).loop.run
	attempt := gate.FromContext(ctx)
	call := attempt.Call()
	subagent := r.agent.team.Subagent(in.Agent)
	if subagent == nil || strings.TrimSpace(in.Prompt) == "" {
		return "", errors.New("give a prompt, and the name of a sub-agent from the tool's description")
	}
	if call.Task == nil {
		task := call.Entry(journal.KindTask)
		task.Agent = subagent.Name
		task.Message = llm.TextMessage(llm.RoleUser, in.Prompt)
		if err := r.ledger.Append(ctx, task); err != nil {
			return "", err
		}
	}

	var share *budget.Budget
	r.ledger.Read(func(*journal.State) { share = r.budget.ForTask(subagent.MaxTurns, subagent.MaxCost, call.Task) })
	err := r.newLoop(subagent, call.Task, share).drive(ctx)
	stoppedByMiddleware := ctx.Err() != nil && !attempt.Interrupted()
	switch {
	case err == nil:
		return call.Task.Answer(), nil
	case stoppedByMiddleware:
		return "", fmt.Errorf("the sub-agent was stopped, and part of its work may have taken effect: %w", ctx.Err())
	case isOwnFailure(subagent, err):
		return "", fmt.Errorf("the sub-agent could not finish: %w", err)
	}
	// What stopped the sub-agent stops its parent too, and a later run takes both up.
	return "", gate.Halt(err)
}

// isOwnFailure reports whether err concerns the sub-agent alone, so that its parent can go on.
func isOwnFailure(r *role.Role, err error) bool {
	switch {
	case errors.Is(err, budget.ErrTaskLimit):
		return true
	case errors.Is(err, turn.ErrCutByCeiling):
		return r.MaxCost > 0 // if it was the parent's ceiling, that stops the parent next
	case errors.Is(err, ErrMaxCost):
		return false
	}
	return errors.Is(err, ErrCutOff) || errors.Is(err, ErrRefused) || errors.Is(err, llm.ErrContextWindow)
}
