// Package approvals holds "belay approvals".
package approvals

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/gateway"
	"github.com/belay-go/belay/internal/cli/cmdutil"
	"github.com/belay-go/belay/internal/cli/exit"
	"github.com/belay-go/belay/internal/cli/printer"
	"github.com/belay-go/belay/internal/cli/term"
	"github.com/belay-go/belay/internal/cli/term/view"
	"github.com/belay-go/belay/internal/workspace"
	"github.com/belay-go/belay/mcpconfig"
	"github.com/belay-go/belay/oauth"
	"github.com/belay-go/belay/secret"
)

const by = "belay approvals"

// NewCommand returns "belay approvals".
func NewCommand(f *cmdutil.Factory) *cobra.Command {
	var asJSON, watch bool
	cmd := &cobra.Command{
		Use:   "approvals",
		Short: "List and decide the calls that wait for a yes",
		Long: `List what waits for a person, in every session: the calls that clients have made
through "belay serve", and those of paused runs.

A client's call runs as soon as it is approved if it still waits, and otherwise
when it is sent again within an hour. A run goes on with "belay resume".`,
		Example: `  belay approvals
  belay approvals --watch
  belay approvals approve ID`,
		Args: cmdutil.AtMostArgs(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if watch {
				return runWatch(cmd.Context(), f)
			}
			return runList(cmd.Context(), f, asJSON)
		},
	}
	cmdutil.AddJSONFlag(cmd, &asJSON)
	cmd.Flags().BoolVar(&watch, "watch", false, "ask about each as it comes")
	cmd.MarkFlagsMutuallyExclusive("json", "watch")
	cmd.AddCommand(newDecideCommand(f, agent.Approve, "Let one call run"), newDecideCommand(f, agent.Reject, "Refuse one call"))
	return cmd
}

func newDecideCommand(f *cmdutil.Factory, action agent.Action, short string) *cobra.Command {
	decision := agent.Decision{Action: action, By: by}
	cmd := &cobra.Command{
		Use:     string(action) + " ID",
		Short:   short,
		Example: fmt.Sprintf("  belay approvals %s ID", action),
		Args:    cmdutil.ExactArgs("ID"),
		RunE: func(cmd *cobra.Command, args []string) error {
			decision.ID = args[0]
			return runDecide(cmd.Context(), f, decision)
		},
	}
	if action == agent.Reject {
		cmd.Flags().StringVar(&decision.Text, "reason", "", "tell the model why, in `TEXT`")
	}
	return cmd
}

func list(ctx context.Context, f *cmdutil.Factory) (agent.Store, []gateway.Approval, error) {
	store, err := f.ExistingStore(ctx)
	if err != nil {
		return nil, nil, err
	}
	waiting, err := gateway.Approvals(ctx, store)
	return store, waiting, err
}

func runList(ctx context.Context, f *cmdutil.Factory, asJSON bool) error {
	_, waiting, err := list(ctx, f)
	switch {
	case err != nil:
		return err
	case asJSON:
		return f.Print.JSON(waiting)
	case len(waiting) == 0:
		f.Print.Notef("Nothing waits.")
		return nil
	}
	for _, item := range waiting {
		for _, line := range printer.DescribePending(item.Pending, f.Term.Out.Width()) {
			f.Print.Printf("%s\n", line)
		}
	}
	f.Print.Notef(`Decide with "belay approvals approve ID" or "belay approvals reject ID".`)
	return nil
}

// decide records d, without any credential that the user's config or the session's own has.
func decide(ctx context.Context, f *cmdutil.Factory, store agent.Store, session string, d agent.Decision) error {
	if d.Text != "" || d.Arguments != nil {
		declareSecrets(f, workspace.Settings{})
		if settings, ok := settingsOf(ctx, f, store, session); ok {
			declareSecrets(f, settings)
		}
	}
	return gateway.Decide(secret.NewContext(ctx, f.Secrets), store, d)
}

// declareSecrets has no error, since a broken config must not keep a person from saying no.
func declareSecrets(f *cmdutil.Factory, settings workspace.Settings) {
	if baseURL, err := mcpconfig.Expand(settings.BaseURL); err == nil && baseURL != "" {
		f.Secrets.AddURL(baseURL)
	}
	if cfg, err := workspace.Load(settings.Sources); err == nil {
		f.Secrets.Merge(cfg.Secrets)
		f.Authorizer(cfg, oauth.Config{})
	}
}

// settingsOf returns what can be read of the settings that a run was started with.
func settingsOf(ctx context.Context, f *cmdutil.Factory, store agent.Store, id string) (workspace.Settings, bool) {
	session, err := agent.Load(ctx, store, id)
	if err != nil {
		return workspace.Settings{}, false
	}
	stored, err := workspace.SettingsOf(session)
	if err != nil || stored == nil {
		return workspace.Settings{}, false
	}
	settings, err := stored.Unseal(ctx, f.Secrets)
	if err != nil {
		settings.Servers = nil // they are withheld, but the config files can still be read
	}
	return settings, true
}

func runDecide(ctx context.Context, f *cmdutil.Factory, d agent.Decision) error {
	store, waiting, err := list(ctx, f)
	if err != nil {
		return err
	}
	session := d.ID[:max(strings.LastIndex(d.ID, ":"), 0)]
	err = decide(ctx, f, store, session, d)
	if errors.Is(err, agent.ErrNotFound) {
		return fmt.Errorf(`nothing waits under the id %q; "belay approvals" lists what does`, d.ID)
	}
	if err != nil {
		return err
	}
	for _, item := range waiting {
		if item.ID == d.ID {
			report(f, item, d.Action)
		}
	}
	return nil
}

func report(f *cmdutil.Factory, item gateway.Approval, action agent.Action) {
	switch {
	case !item.Client:
		f.Print.Notef(`Recorded. "belay resume %s" goes on.`, printer.ShellQuote(item.Session))
	case action == agent.Reject:
		f.Print.Notef("Rejected %s.", item.Name)
	default:
		f.Print.Notef("Approved %s. It runs once: now, or when the client sends it again.", item.Name)
	}
}

// runWatch asks about each item once, until it is interrupted.
func runWatch(ctx context.Context, f *cmdutil.Factory) error {
	const pollInterval = 500 * time.Millisecond
	if !f.Term.Interactive() {
		return exit.Usagef(`--watch needs a terminal; a script can poll "belay approvals --json"`)
	}
	f.Print.Notef("Waiting for calls. Ctrl-C stops.")
	v := f.NewView(view.Options{Offer: func(context.Context, agent.Pending) view.Offer { return view.Offer{Once: true} }})
	asked := map[string]bool{}
	for {
		store, waiting, err := list(ctx, f)
		if err != nil {
			return err
		}
		// The list is read again after each question, since a person takes time.
		at := slices.IndexFunc(waiting, func(item gateway.Approval) bool { return !asked[item.ID] })
		if at >= 0 {
			asked[waiting[at].ID] = true
			if err := ask(ctx, f, v, store, waiting[at]); err != nil {
				return err
			}
			continue
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}

func ask(ctx context.Context, f *cmdutil.Factory, v *view.View, store agent.Store, item gateway.Approval) error {
	d, err := v.Approve(ctx, item.Pending)
	if errors.Is(err, term.ErrInterrupted) {
		return context.Canceled
	}
	if err != nil || d.Action == "" {
		return err
	}
	d.By = by
	if err := decide(ctx, f, store, item.Session, d); err != nil {
		f.Print.Errorf("%v", err) // the client may have been first
		return nil
	}
	report(f, item, d.Action)
	return nil
}
