package cmdutil

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay-go/belay/internal/cli/exit"
	"github.com/belay-go/belay/internal/cli/signature"
	"github.com/belay-go/belay/internal/schema"
	"github.com/belay-go/belay/internal/textfile"
	"github.com/belay-go/belay/internal/workspace"
	"github.com/belay-go/belay/tool"
)

// A TypedCall is a call as a command line gives it: TOOL, and KEY=VALUE words or --args.
type TypedCall struct {
	Name string

	flag   *string // --args, if it is given
	words  []string
	object json.RawMessage
}

// AddTypedCall makes cmd take a call. Its code must start with [TypedCall.Read].
func AddTypedCall(cmd *cobra.Command, f *Factory, call *TypedCall, src *workspace.Sources) {
	cmd.Flags().Func("args", "all arguments as `JSON`, @FILE, or - for stdin", func(text string) error {
		call.flag = &text
		return nil
	})
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) > 1 && call.flag != nil {
			return errors.New("give --args or KEY=VALUE arguments, not both")
		}
		return ExactArgs("TOOL")(cmd, args[:min(len(args), 1)])
	}
	cmd.ValidArgsFunction = completeCall(f, src)
}

// Read takes the command's arguments, and reads the file that they name.
func (c *TypedCall) Read(ctx context.Context, f *Factory, args []string) error {
	c.Name = args[0]
	c.words = args[1:]
	if len(c.words) == 1 && strings.HasPrefix(c.words[0], "@") && !strings.Contains(c.words[0], "=") {
		c.flag = &c.words[0]
	}
	if c.flag == nil {
		return nil
	}
	// A read of a pipe cannot be interrupted, so it is left behind.
	done := make(chan error, 1)
	go func() { done <- c.readObject(f) }()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case err := <-done:
		if err != nil {
			return exit.Usagef("--args: %w", err)
		}
		return nil
	}
}

func (c *TypedCall) readObject(f *Factory) error {
	var err error
	switch path, isFile := strings.CutPrefix(*c.flag, "@"); {
	case path == "-":
		c.object, err = textfile.DecodeJSON("standard input", f.Stdin)
	case isFile:
		c.object, err = textfile.ReadJSON(path)
	default:
		c.object = json.RawMessage(*c.flag)
	}
	if err != nil {
		return err
	}
	return checkObject(c.object)
}

// Arguments returns the call's arguments, typed by the tool's schema and not yet validated.
func (c *TypedCall) Arguments(spec tool.Spec) (json.RawMessage, error) {
	if c.object != nil {
		return c.object, nil
	}
	arguments, err := signature.Arguments(spec.InputSchema, c.words)
	if err != nil {
		return nil, err
	}
	return arguments, checkObject(arguments)
}

func checkObject(arguments json.RawMessage) error {
	if err := schema.CheckDepth(arguments, schema.DefaultMaxDepth); err != nil {
		return err
	}
	if err := schema.CheckItems(arguments); err != nil {
		return err
	}
	var object map[string]json.RawMessage
	err := json.Unmarshal(arguments, &object)
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("not valid JSON: %w", err)
	}
	if object == nil {
		return errors.New(`want a JSON object, such as {"path": "a.txt"}`)
	}
	return nil
}

// completeCall offers the tools of the stored lists, and then their arguments.
func completeCall(f *Factory, src *workspace.Sources) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		// Cobra parses the flags twice when it completes, which repeats each --server.
		sources := *src
		sources.Servers = slices.Compact(slices.Sorted(slices.Values(src.Servers)))
		hub, err := f.Silent().Hub(sources, HubOptions{})
		if err != nil {
			return Completions(typed, nil)
		}
		specs := hub.Stored(cmd.Context()).Tools
		if len(args) == 0 {
			return Completions(typed, toolNames(specs))
		}
		keys, directive := Completions(typed, argumentKeys(specs, args[0]))
		return keys, directive | cobra.ShellCompDirectiveNoSpace
	}
}

// CompleteServersAndTools offers the servers and, once one is typed, its tools.
func CompleteServersAndTools(f *Factory, src *workspace.Sources) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if strings.Contains(typed, "__") {
			return completeCall(f, src)(cmd, args, typed)
		}
		return CompleteServers(src)(cmd, args, typed)
	}
}

func toolNames(specs []tool.Spec) []string {
	names := make([]string, len(specs))
	for i, spec := range specs {
		names[i] = spec.Name
	}
	return names
}

// argumentKeys returns "KEY=" for each parameter of the named tool.
func argumentKeys(specs []tool.Spec, name string) []string {
	i := slices.IndexFunc(specs, func(spec tool.Spec) bool { return spec.Name == name })
	if i < 0 {
		return nil
	}
	var keys []string
	for _, key := range signature.Names(specs[i].InputSchema) {
		keys = append(keys, key+"=")
	}
	return keys
}
