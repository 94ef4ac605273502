package mcphub

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay-go/belay/mcphub/internal/sandbox"
	"github.com/belay-go/belay/mcphub/internal/stdio"
	"github.com/belay-go/belay/mcphub/internal/store"
)

// A Sandbox confines a stdio server and all that it starts. With no field set,
// the server reaches the network, the system's folders, its own program and
// packages, a private home, and the paths that its Args, Env, Dir and Roots name.
// Where that cannot be enforced, the server does not start; see [CheckSandbox].
//
// A relative path starts at the server's Dir. A grant that contains the user's
// home folder, or overlaps a path in Deny, is refused.
type Sandbox struct {
	Read  []string // more that it may read and run
	Write []string // more that it may read, run and write

	Deny    []string // where the program keeps its secrets; the folder of a [NewFileStore] is always denied
	Protect []string // files that only Write can make writable, such as the program's config

	ReadOnly  bool // it writes only its private folders and those in Write
	NoNetwork bool // also makes its tools closed-world, unless a label says otherwise

	// Home is the full path of the server's private home, which keeps its packages
	// and data between starts. The default is a folder under [os.UserCacheDir] for
	// this [Config.Identity], name, command and arguments.
	Home string
}

// CheckSandbox returns why this system cannot enforce a [Sandbox], or nil if it
// can. That takes Linux 6.12 or later with Landlock, on amd64 or arm64.
func CheckSandbox() error { return sandbox.Check() }

// A SandboxPolicy is what a sandboxed server may reach, beside its temporary folder.
type SandboxPolicy struct {
	Network bool           `json:"network"`
	System  []string       `json:"system"` // what every server may read
	Grants  []SandboxGrant `json:"grants"`
	Notes   []string       `json:"notes,omitempty"` // on what the entry names and does not get
}

// A SandboxGrant opens a path, and all below it, to a server.
type SandboxGrant struct {
	Path   string `json:"path"`
	Access string `json:"access"` // "list", "read" or "write"; each includes those before it
	Reason string `json:"reason"`
}

// SandboxPolicy returns the policy with which a server would start now, or nil
// if it has no sandbox. It starts nothing, but makes the private home.
func (h *Hub) SandboxPolicy(server string) (*SandboxPolicy, error) {
	u, err := h.pool.Load().upstream(server)
	if err != nil || u.server.Sandbox == nil {
		return nil, err
	}
	cfg, err := u.stdioConfig()
	if err != nil {
		return nil, u.failure(err)
	}
	derived, err := stdio.Policy(cfg)
	if err != nil {
		return nil, u.failure(err)
	}
	policy := &SandboxPolicy{Network: derived.Network, System: sandbox.SystemPaths()}
	for _, g := range derived.Grants {
		policy.Grants = append(policy.Grants, SandboxGrant{Path: u.mask.Text(g.Path), Access: g.Access.String(), Reason: g.Reason})
	}
	for _, note := range derived.Notes {
		policy.Notes = append(policy.Notes, u.mask.Text(note))
	}
	return policy, nil
}

func (s *Sandbox) clone() *Sandbox {
	if s == nil {
		return nil
	}
	c := *s
	c.Read = slices.Clone(s.Read)
	c.Write = slices.Clone(s.Write)
	c.Deny = slices.Clone(s.Deny)
	c.Protect = slices.Clone(s.Protect)
	return &c
}

// sandboxConfig returns nil for a server without a sandbox.
func (u *upstream) sandboxConfig() (*sandbox.Config, error) {
	s := u.server.Sandbox
	if s == nil {
		return nil, nil
	}
	cfg := &sandbox.Config{
		Read: s.Read, Write: s.Write, Deny: slices.Clone(s.Deny), Protect: s.Protect, ReadOnly: s.ReadOnly, NoNetwork: s.NoNetwork,
		Home: s.Home, Env: reveal(u.server.Env),
	}
	for _, root := range u.server.Roots {
		path, err := filepath.Abs(strings.TrimPrefix(root, "file://"))
		if err != nil {
			return nil, err
		}
		cfg.Roots = append(cfg.Roots, path)
	}
	if dir, ok := u.pool.cfg.Store.(store.Folder); ok {
		path, err := filepath.Abs(string(dir))
		if err != nil {
			return nil, err
		}
		cfg.Deny = append(cfg.Deny, path)
	}
	if cfg.Home != "" {
		return cfg, nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, fmt.Errorf("the sandbox needs a Home: %w", err)
	}
	homes := filepath.Join(cache, "belay", "sandbox")
	cfg.Home = filepath.Join(homes, storeKey("home", u.pool.cfg.Identity, u.server.Name, u.server.Command, u.server.Args))
	cfg.Deny = append(cfg.Deny, homes) // those of other servers
	return cfg, nil
}
