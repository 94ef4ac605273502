package cmdutil

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/belay-go/belay/internal/cli/exit"
	"github.com/belay-go/belay/internal/cli/term/view"
	"github.com/belay-go/belay/internal/workspace"
	"github.com/belay-go/belay/mcphub"
	"github.com/belay-go/belay/oauth"
	"github.com/belay-go/belay/tool"
)

// HubOptions adapt a hub to a command. All are optional.
type HubOptions struct {
	// View shows the servers' progress and asks their questions.
	View *view.View

	// SignIn lets a server start a sign-in, if there is a terminal. Otherwise a
	// server that needs one is only reported.
	SignIn bool

	// SkipUntrusted leaves out the servers of an untrusted project, unless they
	// are required. The config's one warning speaks for all of them.
	SkipUntrusted bool

	// Adapt changes the servers before the hub is made.
	Adapt func([]mcphub.Server) []mcphub.Server
}

// Hub returns the hub for src. It starts no server.
func (f *Factory) Hub(src workspace.Sources, opts HubOptions) (*Hub, error) {
	cfg, err := hubConfig(f.Config, src, opts)
	if err != nil {
		return nil, err
	}
	listsDir, err := workspace.ListsPath()
	if err != nil {
		return nil, err
	}
	var prompts oauth.Config
	if opts.SignIn && f.Term.Interactive() {
		prompts = f.Prompts(SignInPrompts{})
	}
	authorizer := f.Authorizer(cfg, prompts)
	hub, err := f.NewHub(mcphub.Config{
		Servers:    cfg.Servers,
		Store:      mcphub.NewFileStore(listsDir),
		Authorizer: authorizer,
	}, opts.View)
	if err != nil {
		return nil, err
	}
	load := func() (*workspace.Config, error) { return hubConfig(f.reloadConfig, src, opts) }
	return &Hub{Hub: hub, Config: cfg, print: f.Print, named: src.Named(), load: load, authorizer: authorizer}, nil
}

func hubConfig(load func(workspace.Sources) (*workspace.Config, error), src workspace.Sources, opts HubOptions) (*workspace.Config, error) {
	cfg, err := load(src)
	if err != nil {
		return nil, err
	}
	if err := addFilesServer(cfg, src); err != nil {
		return nil, err
	}
	if opts.SkipUntrusted {
		cfg.Servers = slices.DeleteFunc(cfg.Servers, func(s mcphub.Server) bool {
			return workspace.AwaitsTrust(s.Unusable) && !s.Required
		})
	}
	if opts.Adapt != nil {
		cfg.Servers = opts.Adapt(cfg.Servers)
	}
	return cfg, nil
}

// NewHub connects cfg to the terminal, the log and the masker. The hub's servers
// are stopped when the process ends. v may be nil.
func (f *Factory) NewHub(cfg mcphub.Config, v *view.View) (*mcphub.Hub, error) {
	if v == nil {
		v = f.NewView(view.Options{})
	}
	logger, err := f.hubLogger()
	if err != nil {
		return nil, err
	}
	cfg.Logger = logger
	cfg.Secrets = f.Secrets
	cfg.OnStatus = showStarting(v)
	if f.Term.Interactive() {
		cfg.Elicit = func(ctx context.Context, server string, request *tool.Pause) (tool.Answer, error) {
			answer, err := v.Elicit(ctx, server, request)
			if err != nil {
				return tool.Answer{}, err
			}
			return *answer, nil
		}
	}
	hub, err := mcphub.New(cfg)
	if err != nil {
		return nil, exit.UsageError(err)
	}
	f.Process.AtExit(func() { hub.Close() })
	return hub, nil
}

// NewView returns a view on the terminal that can open a browser.
func (f *Factory) NewView(opts view.Options) *view.View {
	opts.OpenURL = openBrowser
	return view.New(f.Term, opts)
}

// showStarting keeps v told of the servers that are connecting.
func showStarting(v *view.View) func(mcphub.Status) {
	var starting []string
	return func(status mcphub.Status) {
		starting = slices.DeleteFunc(starting, func(name string) bool { return name == status.Name })
		if status.State == mcphub.Connecting {
			starting = append(starting, status.Name)
		}
		v.Servers(slices.Clone(starting))
	}
}

// HubFlags are the flags of a command that needs servers and no model.
type HubFlags struct {
	Sources workspace.Sources
	JSON    bool
	Timeout time.Duration
}

// AddHubFlags adds the flags that fill flags.
func AddHubFlags(cmd *cobra.Command, flags *HubFlags) {
	AddSourceFlags(cmd, &flags.Sources)
	AddJSONFlag(cmd, &flags.JSON)
	AddTimeoutFlag(cmd, &flags.Timeout)
}

// WithHub calls run with the hub that flags describe, under their timeout.
func (f *Factory) WithHub(ctx context.Context, flags HubFlags, opts HubOptions, run func(context.Context, *Hub) error) error {
	ctx, cancel := f.Process.WithTimeout(ctx, flags.Timeout)
	defer cancel()
	hub, err := f.Hub(flags.Sources, opts)
	if err != nil {
		return err
	}
	err = run(ctx, hub)
	for _, status := range hub.Statuses() {
		if status.Unanswered {
			f.Print.Warnf("server %q asked a question, which was cancelled; to answer it, run this at a terminal", status.Name)
		}
	}
	return hub.Explain(ctx, err)
}
