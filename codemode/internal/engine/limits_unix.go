//go:build unix

package engine

import (
	"errors"
	"syscall"
	"time"
)

// childAttributes keeps Ctrl-C from the child, whose death would count as the script's failure.
func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// confine has the kernel back up the engine's own limits. A script has no
// function for files or sockets; from here on the process cannot open any either.
func confine(limits Limits) error {
	time.Sleep(time.Nanosecond) // the runtime opens a descriptor for its first timer

	var inherited syscall.Rlimit // which cannot be raised
	if err := syscall.Getrlimit(syscall.RLIMIT_CPU, &inherited); err != nil {
		return err
	}
	// The kernel counts in ticks, which run a fifth ahead on a busy virtual machine,
	// and its kill looks like one for want of memory. So watchCPU must come first.
	seconds := min(2*uint64(limits.CPU/time.Second)+2, inherited.Max)
	return errors.Join(
		syscall.Setrlimit(syscall.RLIMIT_CPU, &syscall.Rlimit{Cur: seconds, Max: seconds}),
		syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{}),
		syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{}),
		syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{}),
	)
}

func cpuTime() (time.Duration, error) {
	var usage syscall.Rusage
	err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), err
}
