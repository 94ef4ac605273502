package runner

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/internal/cli/cmdutil"
	"github.com/belay-go/belay/internal/cli/term/view"
	"github.com/belay-go/belay/mcphub"
)

func (r *Runner) approve(ctx context.Context, item agent.Pending) (agent.Decision, error) {
	if r.factory.Term.Interactive() {
		return r.Settings.Decide(ctx, item, r.View.Approve)
	}
	return r.Settings.Decide(ctx, item, nil)
}

func (r *Runner) offer(ctx context.Context, item agent.Pending) view.Offer {
	offer := r.Hub.Offer(ctx, r.policy, item)
	if save := offer.Save; save != nil {
		offer.Save = func(rule string, everywhere bool) error {
			r.grantsChanged = true
			return save(rule, everywhere)
		}
	}
	return offer
}

// applyGrants builds the agent anew if a grant was saved, so that it holds in the next session too.
func (r *Runner) applyGrants(ctx context.Context) {
	if !r.grantsChanged {
		return
	}
	r.grantsChanged = false
	if err := r.build(ctx, r.Model, r.Settings); err != nil {
		r.factory.Print.Warnf("the saved grant holds for other sessions once belay starts again: %v", err)
	}
}

func (r *Runner) inputSchema(ctx context.Context, item agent.Pending) json.RawMessage {
	spec, err := r.Hub.SpecOf(ctx, item)
	if err != nil {
		return nil
	}
	return spec.InputSchema
}

func (r *Runner) login(ctx context.Context, name string) error {
	server := r.Hub.Config.Server(name)
	if server == nil {
		return fmt.Errorf("%w: %s", mcphub.ErrUnknownServer, name)
	}
	return r.factory.Authorizer(r.Hub.Config, r.factory.Prompts(cmdutil.SignInPrompts{})).Login(ctx, server)
}
