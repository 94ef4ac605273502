package cli

import (
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"syscall"
)

// An output is standard output. Its first failed write stops the command, so
// commands need not check each one.
type output struct {
	file   *os.File
	failed func()
	err    atomic.Pointer[error]
}

func (o *output) Write(p []byte) (int, error) {
	n, err := o.file.Write(p)
	if err != nil {
		o.err.CompareAndSwap(nil, &err)
		o.failed()
	}
	return n, err
}

// Fd lets callers ask whether the output is a terminal.
func (o *output) Fd() uintptr { return o.file.Fd() }

// writeError returns how the command ends if a write has failed.
func (o *output) writeError() error {
	switch err := o.err.Load(); {
	case err == nil:
		return nil
	case errors.Is(*err, syscall.EPIPE): // the reader has seen enough
		return exitQuietly(exitInterrupted)
	default:
		return fmt.Errorf("cannot write the output: %w", *err)
	}
}
