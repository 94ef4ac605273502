package sessions

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/internal/cli/cmdutil"
	"github.com/belay-go/belay/internal/cli/printer"
	"github.com/belay-go/belay/internal/cli/term/view"
	"github.com/belay-go/belay/llm"
)

func newExportCommand(f *cmdutil.Factory) *cobra.Command {
	var format string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "export SESSION",
		Short: "Print a conversation as Markdown or JSON",
		Long: `Print a conversation as Markdown or JSON. A message that may hold an image or
HTML goes in a code block, so that a viewer fetches nothing.`,
		Example: `  belay sessions export SESSION
  belay sessions export SESSION --format json`,
		Args:              cmdutil.ExactArgs("SESSION"),
		ValidArgsFunction: cmdutil.FirstArg(cmdutil.CompleteSessions(f)),
		RunE: func(cmd *cobra.Command, args []string) error {
			session, err := f.SessionByPrefix(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			if asJSON || format == "json" {
				session.Notes = nil // an export is passed on, and they hold this machine's paths and settings
				return f.Print.JSON(describeSession(session))
			}
			f.Print.Printf("%s", markdownOf(session))
			return nil
		},
	}
	cmdutil.AddChoiceFlag(cmd, &format, "format", "`FORMAT`: markdown (default) or json", "markdown", "md", "json")
	cmdutil.AddJSONFlag(cmd, &asJSON)
	return cmd
}

// markdownOf quotes or fences all that was said, so that no text can pass for a heading.
func markdownOf(s *agent.Session) string {
	var page strings.Builder
	section := func(title, body string) { fmt.Fprintf(&page, "\n## %s\n\n%s\n", escapeMarkdown(title), body) }

	facts := fmt.Sprintf("%s, %s, %s; %s, cost %s", s.Status, caller(s), s.Updated.Local().Format("2006-01-02 15:04"), view.Tokens(s.Usage), s.Cost)
	fmt.Fprintf(&page, "# Session %s\n\n%s\n", escapeMarkdown(s.ID), escapeMarkdown(facts))
	for _, m := range s.Messages {
		for _, part := range m.Parts {
			title, body := describePart(m, part)
			switch {
			case title == "":
			case part.Kind == llm.PartText, part.Kind == llm.PartReasoning:
				section(title, quoted(body))
			default:
				section(title, fenced(body))
			}
		}
	}
	if s.Error != "" {
		section("Stopped", fenced(s.Error))
	}
	for _, item := range s.Pending {
		section("Waiting for", fenced(strings.Join(printer.DescribePending(item, 100), "\n")))
	}
	return page.String()
}

// quoted keeps a message's own Markdown, unless that may hold an image or HTML:
// a viewer would fetch those, and their addresses can carry data away.
func quoted(text string) string {
	if strings.Contains(text, "![") || strings.Contains(text, "<") {
		return fenced(text)
	}
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimSpace(text))
	return "> " + strings.ReplaceAll(text, "\n", "\n> ")
}

// fenced returns a code block that nothing in text can close.
func fenced(text string) string {
	longest, run := 2, 0
	for _, r := range text {
		run++
		if r != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fence + "\n" + strings.TrimSuffix(text, "\n") + "\n" + fence
}

// escapeMarkdown makes a title plain text on one line.
func escapeMarkdown(text string) string {
	return strings.NewReplacer(`\`, `\\`, "<", `\<`, "[", `\[`, "`", "\\`", "*", `\*`).Replace(printer.OneLine(text))
}
