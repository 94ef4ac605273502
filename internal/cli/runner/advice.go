package runner

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/internal/cli/exit"
	"github.com/belay-go/belay/internal/cli/printer"
	"github.com/belay-go/belay/tool"
)

// Advise has the command end with how to go on, if the run left its session unfinished.
func (r *Runner) Advise(ctx context.Context, res *agent.Result) {
	neverStarted := exit.IsAny(res.Err, agent.ErrInvalidInput, agent.ErrDecided, agent.ErrBusy, agent.ErrNotFound)
	if res.Status == agent.StatusDone || neverStarted || r.Status(context.WithoutCancel(ctx), res.Session) == "" {
		return
	}
	words := append([]string{"  belay resume", printer.ShellQuote(res.Session)}, r.stored.MissingFlags()...)
	resume := strings.Join(words, " ")
	width := r.factory.Term.Err.Width()
	if len(res.Pending) > 0 {
		r.factory.Print.SetAdvice(adviceForPause(res, resume, width)...)
	} else {
		r.factory.Print.SetAdvice(adviceForStop(res, resume, width)...)
	}
}

func adviceForPause(res *agent.Result, resume string, width int) []string {
	lines := []string{"Paused for a decision."}
	command := []string{resume}
	for _, item := range res.Pending {
		lines = append(lines, printer.DescribePending(item, width)...)
		if slices.Contains(item.Actions, agent.Approve) {
			command = append(command, "--approve", printer.ShellQuote(item.ID))
		} else {
			command = append(command, "--respond", printer.ShellQuote(item.ID+"=ANSWER"))
		}
	}
	lines = append(lines, describeDue(res.Due, width)...)
	return append(lines, "To go on (or use --reject ID):", strings.Join(command, " "))
}

func adviceForStop(res *agent.Result, resume string, width int) []string {
	lines := describeDue(res.Due, width)
	heading := "To go on"
	if errors.Is(res.Err, tool.ErrNotSent) {
		heading += " once the server is back"
	}
	if len(res.Due) > 0 {
		heading += " (or use --reject ID, or --reject all)"
	}
	if ceiling := neededCeiling(res.Err); ceiling != "" {
		resume += " --max-cost " + ceiling
	}
	return append(lines, heading+":", resume)
}

func describeDue(due []agent.Pending, width int) []string {
	if len(due) == 0 {
		return nil
	}
	lines := []string{"Not started yet:"}
	for _, call := range due {
		lines = append(lines, printer.DescribeDue(call, width)...)
	}
	return lines
}

// neededCeiling returns a --max-cost under which a run that stopped at its
// ceiling goes on, or "". The least that would do buys one short turn, so this
// is twice that.
func neededCeiling(err error) string {
	var limit interface{ Needed() float64 }
	if !errors.As(err, &limit) {
		return ""
	}
	return strconv.FormatFloat(2*limit.Needed(), 'f', 2, 64)
}
