package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"syscall"

	xterm "golang.org/x/term"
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

// writer returns o, or the bare file if it is a terminal, whose end is a SIGHUP.
func (o *output) writer() io.Writer {
	if xterm.IsTerminal(int(o.file.Fd())) {
		return o.file
	}
	return o
}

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
