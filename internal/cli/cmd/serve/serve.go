// Package serve holds "belay serve".
package serve

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/gateway"
	"github.com/belay-go/belay/internal/cli/cmdutil"
	"github.com/belay-go/belay/internal/cli/exit"
	"github.com/belay-go/belay/internal/cli/runner"
	"github.com/belay-go/belay/internal/workspace"
	"github.com/belay-go/belay/mcphub"
	"github.com/belay-go/belay/secret"
	"github.com/belay-go/belay/tool"
)

type options struct {
	settings    workspace.Settings
	gateway     gateway.Config
	address     string
	noAuth      bool
	printConfig string
}

// NewCommand returns "belay serve".
func NewCommand(f *cmdutil.Factory) *cobra.Command {
	var opts options
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Offer your servers to another MCP client",
		Long: `Offer the configured servers as one MCP server, on standard input and output or
on HTTP. Every call obeys your rules and is listed by "belay audit", and the
client never sees a server's credentials.

A call that needs a yes is put to the client if it can ask its user. Otherwise
it waits for "belay approvals".`,
		Example: `  belay serve --print-config claude-code
  belay serve --only github,files --deny 'files__*(*:**/.env)'
  belay serve --http 127.0.0.1:8931`,
		Args: cmdutil.AtMostArgs(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if opts.noAuth && opts.address == "" {
				return exit.Usagef("--no-auth needs --http")
			}
			if opts.printConfig != "" {
				return printConfig(f, &opts, os.Args[1:])
			}
			return runServe(cmd.Context(), f, &opts)
		},
	}
	flags := cmd.Flags()
	flags.Func("http", "serve /mcp at `ADDR`, such as 127.0.0.1:8931", parseAddress(&opts.address))
	flags.BoolVar(&opts.noAuth, "no-auth", false, "with --http on loopback, need no token")
	flags.BoolVar(&opts.gateway.NoPrefix, "no-prefix", false, "keep the servers' own tool names")
	flags.Func("approval-wait", "wait this `TIME` for a yes (default 45s)", parseWait(&opts.gateway.ApprovalWait))
	flags.BoolVar(&opts.gateway.NoClientApproval, "no-client-approval", false, `let only "belay approvals" decide`)
	flags.Func("retention", "keep calls for this `TIME` (default 30d)", cmdutil.ParseDuration(&opts.gateway.Retention))
	cmdutil.AddChoiceFlag(cmd, &opts.printConfig, "print-config", "print what points `APP` at belay", applicationNames()...)
	cmdutil.AddSourceFlags(cmd, &opts.settings.Sources)
	runner.AddCallFlags(cmd, &opts.settings)
	flags.Lookup("tool-search").Usage = "`MODE` for tools on demand: off (default), on, auto"
	return cmd
}

// parseWait turns 0 into the negative value that does not wait.
func parseWait(wait *time.Duration) func(string) error {
	return func(text string) error {
		if parsed, err := time.ParseDuration(text); err == nil && parsed == 0 {
			*wait = -1
			return nil
		}
		return cmdutil.ParseDuration(wait)(text)
	}
}

func runServe(ctx context.Context, f *cmdutil.Factory, opts *options) error {
	var server *httpServer
	if opts.address != "" {
		var err error
		server, err = listen(f, opts.address, opts.noAuth)
		if err != nil {
			return err
		}
		defer server.listener.Close()
	}
	g, err := newGateway(ctx, f, opts, server)
	if err != nil {
		return err
	}
	defer g.Close()

	// A fault of the set-up ends the command, but nothing waits for a server that is slow.
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	go func() {
		if err := g.Check(ctx); err != nil && ctx.Err() == nil {
			fail(exit.UsageError(err))
		}
	}()
	if server != nil {
		err = server.serve(ctx, g)
	} else {
		if f.Term.Interactive() {
			f.Print.Notef(`Waiting for an MCP client on standard input. "belay serve --print-config APP" sets one up.`)
		}
		err = g.Serve(ctx, f.Stdin, os.Stdout)
		if err != nil && ctx.Err() == nil {
			err = fmt.Errorf("cannot go on with the MCP client on standard input: %w", err)
		}
	}
	if errors.Is(err, context.Canceled) {
		return nil // a signal is how a server is told to stop
	}
	return err
}

func newGateway(ctx context.Context, f *cmdutil.Factory, opts *options, server *httpServer) (*gateway.Gateway, error) {
	s := &opts.settings
	access, err := workspace.WatchAccess()
	if err != nil {
		return nil, err
	}
	live := &liveConfig{factory: f, flags: s.RuleFlags, files: workspace.WatchConfig(s.Sources), access: access}
	hub, err := f.Hub(s.Sources, cmdutil.HubOptions{SkipUntrusted: true, Adapt: func(servers []mcphub.Server) []mcphub.Server {
		return withoutItself(f, servers, server)
	}})
	if err != nil {
		return nil, err
	}
	hub.HintIfEmpty()
	live.hub = hub
	live.policy, err = hub.Config.Policy(s.RuleFlags)
	if err != nil {
		return nil, exit.UsageError(err)
	}
	cfg := opts.gateway
	cfg.Reload = live.reload
	cfg.Store, err = f.Store(ctx)
	if err != nil {
		return nil, err
	}
	cfg.Tools = []tool.Set{hub.Hub}
	cfg.Middleware = hub.Config.ScriptMiddleware(s)
	cfg.ToolSearch = s.ToolSearch
	cfg.MaxResultChars = s.MaxResultChars
	cfg.ReadChars = s.ReadChars
	cfg.Secrets = f.Secrets
	cfg.Logger = slog.New(warnings{f})
	cfg.Approver = func(ctx context.Context, item agent.Pending) (agent.Decision, error) {
		return s.Decide(ctx, item, nil)
	}
	return gateway.New(cfg)
}

// nestedVariable tells a gateway that another one has started it.
const nestedVariable = "BELAY_BEHIND_GATEWAY"

// withoutItself leaves out the entries that would make the gateway its own
// upstream. A gateway with another config may stand behind it, one deep.
func withoutItself(f *cmdutil.Factory, servers []mcphub.Server, server *httpServer) []mcphub.Server {
	var kept []mcphub.Server
	for _, s := range servers {
		isGateway := workspace.StartsGateway(s.Command, s.Args)
		hasOwnConfig := slices.ContainsFunc(s.Args, func(arg string) bool { return strings.HasPrefix(arg, "--config") })
		if server.isAt(s.URL) || isGateway && (!hasOwnConfig || os.Getenv(nestedVariable) != "") {
			f.Print.Notef("The server %q is left out, since it is this gateway.", s.Name)
			continue
		}
		if isGateway {
			env := map[string]secret.Value{nestedVariable: secret.Plain("1")}
			maps.Copy(env, s.Env)
			s.Env = env
		}
		kept = append(kept, s)
	}
	return kept
}

// warnings is a log that prints the gateway's messages as the command's own.
type warnings struct{ factory *cmdutil.Factory }

func (warnings) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }
func (w warnings) WithAttrs([]slog.Attr) slog.Handler             { return w }
func (w warnings) WithGroup(string) slog.Handler                  { return w }

func (w warnings) Handle(_ context.Context, record slog.Record) error {
	parts := []string{"belay", record.Message}
	for attr := range record.Attrs {
		parts = append(parts, attr.Value.String())
	}
	// Unlike Warnf, this keeps nothing, since a gateway runs for months.
	w.factory.Print.Notef("%s", strings.Join(parts, ": "))
	return nil
}
