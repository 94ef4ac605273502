package mcphub

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/belay-go/belay/mcphub/internal/folder"
	"github.com/belay-go/belay/mcphub/internal/listing"
	"github.com/belay-go/belay/mcphub/internal/rules"
	"github.com/belay-go/belay/tool"
)

// An offer is a server's listing after the entry's rules and the pin. It never changes.
type offer struct {
	listing *listing.Listing
	live    bool   // false if it comes from the store
	signIn  string // under which it was listed

	tools        map[string]*offeredTool // those that can be called
	withheld     map[string]error        // the others, with ErrDenied or ErrUntrusted
	count        int                     // of the server's own in tools
	instructions string
	warnings     []string
	untrusted    error
}

type offeredTool struct {
	definition  *listing.Definition
	spec        tool.Spec // without its published name
	fingerprint func() string
	succeeded   atomic.Bool // a call has
}

// newOffer applies the rules and the pin to a listing. The caller holds u.pinning.
func (u *upstream) newOffer(ctx context.Context, found *listing.Listing, signIn string, live bool) (*offer, error) {
	s := u.server
	accepted := found
	if s.Pin {
		var err error
		accepted, err = u.pinned(ctx, found, live)
		if err != nil {
			return nil, err
		}
	}

	o := &offer{listing: found, live: live, signIn: signIn, tools: map[string]*offeredTool{}, withheld: map[string]error{}}
	toolRules := rules.New(s.rules(), u.ordinal, found.Names())
	folders := folder.Find(folder.Entry{Dir: s.Dir, Args: s.Args, Roots: s.Roots}, found.Names())
	var changed []string
	for i := range found.Tools {
		d := &found.Tools[i]
		trusted := !s.Pin || listing.Same(d, accepted.Find(d.Name))
		shown := d
		if s.Pin && trusted {
			shown = accepted.Find(d.Name) // the fingerprint overlooks a title, and a key that is repeated
		}
		t := &offeredTool{definition: d, spec: u.specOf(shown)}
		t.fingerprint = sync.OnceValue(t.spec.Fingerprint)
		toolRules.Apply(&t.spec)
		folders.Apply(&t.spec)
		switch {
		case t.spec.Approval == tool.Deny:
			o.withheld[d.Name] = ErrDenied
		case !trusted:
			o.withheld[d.Name] = ErrUntrusted
			changed = append(changed, fmt.Sprintf("tool %q", d.Name))
		default:
			o.tools[d.Name] = t
			if !d.Reader {
				o.count++
			}
		}
	}
	if !s.NoInstructions && s.Approval != tool.Deny {
		o.instructions = accepted.Instructions
		if accepted.Instructions != found.Instructions {
			changed = append(changed, "the instructions")
		}
	}

	for _, text := range slices.Concat(found.Warnings, toolRules.Warnings) {
		o.warnings = append(o.warnings, u.warning(text))
	}
	if len(changed) > 0 {
		o.untrusted = u.failure(untrusted(s.Name, changed...))
		o.warnings = append(o.warnings, o.untrusted.Error())
	}
	return o, nil
}

func (s *Server) rules() *rules.Entry {
	return &rules.Entry{
		Name: s.Name, Approval: s.Approval, ToolApproval: s.ToolApproval, AllowedTools: s.AllowedTools,
		BlockedTools: s.BlockedTools, ForceAsk: s.ForceAsk, ToolLabels: s.ToolLabels, ForceAskExcept: s.ForceAskExcept,
		NoNetwork: s.Sandbox != nil && s.Sandbox.NoNetwork,
	}
}

func (u *upstream) specOf(d *listing.Definition) tool.Spec {
	spec := d.Spec()
	spec.Server = u.server.Name
	return spec
}

func (u *upstream) warning(text string) string {
	return u.mask.Text(fmt.Sprintf("MCP server '%s': %s", u.server.Name, text))
}

// lookUp returns an offered tool, or why it is not offered.
func (u *upstream) lookUp(o *offer, name string) (*offeredTool, error) {
	if t := o.tools[name]; t != nil {
		return t, nil
	}
	switch why := o.withheld[name]; {
	case errors.Is(why, ErrDenied):
		return nil, denied(name)
	case errors.Is(why, ErrUntrusted):
		return nil, untrusted(u.server.Name, fmt.Sprintf("tool %q", name))
	}
	return nil, fmt.Errorf("%w: %q", ErrUnknownTool, name)
}

func denied(name string) error { return fmt.Errorf("tool %q is %w", name, ErrDenied) }
