//go:build unix

package term

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const (
	inputDevice  = "/dev/tty"
	outputDevice = "/dev/tty"
)

func enableANSI(*os.File) bool { return true }

func muteInput(f *os.File) (restore func()) {
	fd := int(f.Fd())
	old, err := unix.IoctlGetTermios(fd, getTermios)
	if err != nil {
		return func() {}
	}
	muted := *old
	muted.Lflag &^= unix.ECHO | unix.ICANON // canonical mode would cut long lines
	muted.Cc[unix.VMIN], muted.Cc[unix.VTIME] = 1, 0
	_ = unix.IoctlSetTermios(fd, setTermios, &muted) // at worst, keys are echoed
	return func() { _ = unix.IoctlSetTermios(fd, setTermios, old) }
}

// readTerminal reads once, unless ctx ends or a non-zero wait passes first.
// It uses select because macOS cannot poll /dev/tty in any other way.
func readTerminal(ctx context.Context, f *os.File, buf []byte, wait time.Duration) (int, error) {
	const step = 50 * time.Millisecond // between looks at ctx
	fd := int(f.Fd())
	if fd >= unix.FD_SETSIZE {
		return 0, unix.EMFILE
	}
	timeout := min(cmp.Or(wait, step), step)
	for start := time.Now(); ctx.Err() == nil; {
		var ready unix.FdSet
		ready.Set(fd)
		n, err := unix.Select(fd+1, &ready, nil, nil, new(unix.NsecToTimeval(timeout.Nanoseconds())))
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return 0, err
		case n > 0:
			return f.Read(buf)
		case wait > 0 && time.Since(start) >= wait:
			return 0, os.ErrDeadlineExceeded
		}
	}
	return 0, ctx.Err()
}
