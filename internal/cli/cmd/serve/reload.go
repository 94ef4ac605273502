package serve

import (
	"fmt"

	"github.com/belay-go/belay/internal/cli/cmdutil"
	"github.com/belay-go/belay/internal/workspace"
	"github.com/belay-go/belay/policy"
)

// A liveConfig keeps a gateway's servers and rules as the files have them now.
type liveConfig struct {
	factory *cmdutil.Factory
	hub     *cmdutil.Hub
	flags   workspace.RuleFlags
	files   *workspace.Watch
	access  *workspace.Watch // pins and sign-ins

	policy *policy.Policy
	err    error
}

// reload is the gateway's Reload. While the files have a fault nothing runs,
// since the edit may have been meant to forbid something.
func (c *liveConfig) reload() (*policy.Policy, error) {
	if c.files.Changed() {
		c.err = c.load()
		if c.err != nil {
			c.err = fmt.Errorf("no call runs until belay's config is repaired: %w", c.err)
			c.factory.Print.Notef("belay: %v", c.err)
		}
	}
	if c.err == nil && c.access.Changed() {
		return c.policy, c.hub.SetServers(c.hub.Config.Servers)
	}
	return c.policy, c.err
}

func (c *liveConfig) load() error {
	if err := c.hub.Reload(); err != nil {
		return err
	}
	rules, err := c.hub.Config.Policy(c.flags)
	if err != nil {
		return err
	}
	c.policy = rules
	return nil
}
