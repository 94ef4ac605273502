package sandbox

import (
	"fmt"
	"os/exec"
	"slices"
)

// Config is what a server's entry says about its sandbox. Relative paths start
// at the server's folder.
type Config struct {
	Read      []string
	Write     []string
	Deny      []string // nothing in these is granted, nor anything that contains them
	Protect   []string // no derived grant may write these
	ReadOnly  bool     // no derived grant may write, but for the private folders
	NoNetwork bool

	Home  string            // the server's private home folder
	Env   map[string]string // the variables that the entry itself sets
	Roots []string          // the folders that the server is offered
}

// Access is what a grant allows at its path and below it.
type Access int

// Each access includes those before it.
const (
	List      Access = iota // see the names in a folder
	Read                    // read and run
	WriteData               // all that Write allows, but for making symbolic links
	Write
)

func (a Access) String() string { return [...]string{"list", "read", "write", "write"}[a] }

// A Grant opens a path, which has no symbolic link in it, to the server.
type Grant struct {
	Path   string
	Access Access
	Reason string
}

// A Policy is all that a server may reach.
type Policy struct {
	Grants  []Grant
	Notes   []string // on what the entry names and does not get
	Network bool

	env    []string
	system []Grant // the parts of the system's folders that are safe to grant
}

// SystemPaths returns those of the system's folders and files that every server may read.
func SystemPaths() []string {
	return slices.DeleteFunc(slices.Concat(systemFolders(), systemFiles()), func(path string) bool { return !exists(path) })
}

// Apply changes cmd, from which p was derived, to start in the sandbox. The
// process keeps its ID when it becomes the server. Call release when it has
// ended, or has failed to start.
func (p *Policy) Apply(cmd *exec.Cmd) (release func(), err error) {
	abi, err := kernelABI()
	if err != nil {
		return nil, err
	}
	return p.apply(cmd, abi)
}

func (p *Policy) apply(cmd *exec.Cmd, abi int) (release func(), err error) {
	temp, removeTemp, err := makeTemp()
	if err != nil {
		return nil, fmt.Errorf("cannot make the sandbox's temporary folder: %w", err)
	}
	release = func() {
		for _, f := range cmd.ExtraFiles {
			_ = f.Close()
		}
		removeTemp()
	}
	cmd.Env = append(slices.Clone(p.env), "TMPDIR="+temp, "TMP="+temp, "TEMP="+temp, "XDG_RUNTIME_DIR="+temp)
	grants := slices.Concat(p.system, p.Grants, []Grant{{Path: resolver{}.realPath(temp), Access: Write}})
	if err := confine(cmd, grants, p.Network, abi); err != nil {
		release()
		return nil, fmt.Errorf("cannot set up the sandbox: %w", err)
	}
	return release, nil
}

// Check returns why this system cannot enforce a sandbox, or nil if it can.
func Check() error {
	_, err := kernelABI()
	return err
}
