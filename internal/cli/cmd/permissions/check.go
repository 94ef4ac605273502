package permissions

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay-go/belay/internal/cli/cmdutil"
	"github.com/belay-go/belay/internal/cli/exit"
	"github.com/belay-go/belay/internal/workspace"
	"github.com/belay-go/belay/mcphub"
	"github.com/belay-go/belay/policy"
)

type checkOptions struct {
	cmdutil.HubFlags
	call  cmdutil.TypedCall
	rules workspace.RuleFlags
}

// A checkJSON is what "permissions check --json" prints. Every key is always there.
type checkJSON struct {
	Decision policy.Decision `json:"decision"`
	Rule     string          `json:"rule"`
	By       policy.Basis    `json:"by"`
	Source   policy.Source   `json:"source"`
	Reason   string          `json:"reason"`

	// Tainted is the decision once the session has read something untrusted,
	// if nothing vouches for the arguments.
	Tainted policy.Decision `json:"tainted"`

	// otherFolder is the server's, if a rule would allow the call from the working folder.
	otherFolder string
}

func newCheckCommand(f *cmdutil.Factory) *cobra.Command {
	var opts checkOptions
	cmd := &cobra.Command{
		Use:   "check TOOL [KEY=VALUE...]",
		Short: "Say what would happen to a call, and which rule decides",
		Long: `Judges a call as a new session would, and does not make it. Only the tool's
server starts, for its schema and annotations. Arguments are given as for
"belay call", and required ones may be left out.

With --json it prints decision, rule, by, source, reason, and tainted: the
decision if the session were tainted and nothing vouched for the call.`,
		Example: `  belay permissions check files__write_file path=docs/../.env
  belay permissions check shop__refund amount=250 --json`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := opts.call.Read(cmd.Context(), f, args); err != nil {
				return err
			}
			return f.WithHub(cmd.Context(), opts.HubFlags, cmdutil.HubOptions{SignIn: true}, func(ctx context.Context, hub *cmdutil.Hub) error {
				return runCheck(ctx, f, hub, opts)
			})
		},
	}
	cmdutil.AddTypedCall(cmd, f, &opts.call, &opts.Sources)
	cmdutil.AddAgentFlag(cmd, &opts.Sources)
	cmdutil.AddRuleFlags(cmd, &opts.rules)
	cmdutil.AddHubFlags(cmd, &opts.HubFlags)
	return cmd
}

func runCheck(ctx context.Context, f *cmdutil.Factory, hub *cmdutil.Hub, opts checkOptions) error {
	result, err := judge(ctx, hub, opts)
	if err != nil {
		return err
	}
	result.Reason = f.Secrets.Text(result.Reason)
	if opts.JSON {
		return f.Print.JSON(result)
	}
	f.Print.Printf("%s: %s\n", result.Decision, result.Reason)
	for _, item := range hub.Config.Permissions(opts.rules) {
		if item.Rule == result.Rule && item.Source == result.Source && item.Decision == string(result.Decision) && item.Active {
			f.Print.Printf("Source: %s\n", describeSource(item))
			break
		}
	}
	if result.otherFolder != "" {
		f.Print.Printf("An allow rule would match from this folder, but a relative path starts at the server's: %s\n", result.otherFolder)
	}
	if result.Tainted != result.Decision {
		f.Print.Printf("After an untrusted result it would %s, unless its destinations are vouched for.\n", result.Tainted)
	}
	return nil
}

func judge(ctx context.Context, hub *cmdutil.Hub, opts checkOptions) (checkJSON, error) {
	spec, err := hub.Resolve(ctx, opts.call.Name)
	if bare, ok := strings.CutPrefix(opts.call.Name, "mcp__"); ok && errors.Is(err, mcphub.ErrUnknownTool) {
		spec, err = hub.Resolve(ctx, bare) // as a rule may spell it
	}
	if errors.Is(err, mcphub.ErrDenied) {
		const reason = "a filter or the mode deny keeps the tool from being offered"
		return checkJSON{Decision: policy.Deny, By: policy.ByMode, Reason: reason, Tainted: policy.Deny}, nil
	}
	if err != nil {
		return checkJSON{}, err
	}
	arguments, err := opts.call.Arguments(spec)
	if err != nil {
		return checkJSON{}, exit.Usagef("%s: %w", spec.Name, err)
	}
	rules, err := hub.CheckedPolicy(ctx, opts.rules, spec.Server)
	if err != nil {
		return checkJSON{}, err
	}
	call := policy.Call{Name: spec.Name, Server: spec.Server, Tool: spec.Tool, Arguments: arguments}
	v := rules.Decide(call, policy.Facts{Spec: &spec, History: new(policy.History)})
	result := checkJSON{Decision: v.Decision, Rule: v.Rule, By: v.By, Source: v.Source, Reason: v.Reason}
	result.Tainted = rules.Decide(call, policy.Facts{Spec: &spec}).Decision

	here := spec
	here.OtherDirs = nil
	here.Dir, err = os.Getwd()
	if v.Decision == policy.Ask && rules.Decide(call, policy.Facts{Spec: &here}).Decision == policy.Allow {
		result.otherFolder = spec.Dir
	}
	return result, err
}
