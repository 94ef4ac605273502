//go:build unix

package stdio

import (
	"os"
	"os/exec"
	"syscall"
)

// A group is a child with all its descendants.
type group struct{ id int }

func isolate(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return nil
}

func groupOf(p *os.Process) (*group, error) { return &group{p.Pid}, nil }

func (g *group) terminate() { _ = syscall.Kill(-g.id, syscall.SIGTERM) }

func (g *group) kill() { _ = syscall.Kill(-g.id, syscall.SIGKILL) }
