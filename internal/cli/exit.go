package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/mcphub"
)

// Scripts depend on these numbers.
const (
	exitOK          = 0
	exitFailed      = 1
	exitUsage       = 2
	exitPaused      = 3
	exitNeedsUser   = 4 // a server needs sign-in or trust
	exitLimit       = 5
	exitInterrupted = 130
)

// errTimeLimit is --timeout's own, to tell it from a server's or a provider's.
var errTimeLimit = timeLimitError{}

type timeLimitError struct{}

func (timeLimitError) Error() string { return "time limit reached (--timeout)" }
func (timeLimitError) Unwrap() error { return context.DeadlineExceeded }

// A usageError is a fault in the command line or the config.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// exitQuietly ends a command that has already said what happened.
type exitQuietly int

func (e exitQuietly) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

func exitCode(err error) int {
	if code, ok := errors.AsType[exitQuietly](err); ok {
		return int(code)
	}
	_, usage := errors.AsType[usageError](err)
	switch {
	case err == nil:
		return exitOK
	case errors.Is(err, context.Canceled):
		return exitInterrupted
	case isAny(err, mcphub.ErrNeedsLogin, mcphub.ErrUntrusted):
		return exitNeedsUser
	case usage, isAny(err, agent.ErrInvalidInput, agent.ErrDecided, agent.ErrNotFound),
		isAny(err, mcphub.ErrUnknownServer, mcphub.ErrUnknownTool, mcphub.ErrDenied):
		return exitUsage
	case errors.Is(err, agent.ErrPaused):
		return exitPaused
	case isAny(err, agent.ErrMaxTurns, agent.ErrMaxCost, agent.ErrCutOff, llm.ErrContextWindow, errTimeLimit):
		return exitLimit
	}
	return exitFailed
}

func isAny(err error, targets ...error) bool {
	for _, target := range targets {
		if errors.Is(err, target) {
			return true
		}
	}
	return false
}

// report tells the user why the command failed, and what to do next.
func (a *app) report(err error) {
	_, quiet := errors.AsType[exitQuietly](err)
	switch {
	case err == nil || quiet:
	case errors.Is(err, context.Canceled):
		a.notef("belay: interrupted")
	default:
		a.complainf("belay: %v", err)
	}
	for _, line := range a.advice {
		a.notef("%s", line)
	}
}
