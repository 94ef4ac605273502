package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/mcphub"
)

func (c *chat) showPrompts(ctx context.Context, _ string) error {
	s := c.rig.servers
	return printEach(ctx, c.app, s, nil, s.prompts, []string{"PROMPT", "DESCRIPTION"}, func(p promptJSON) []string {
		usage := []string{"/" + p.Server + ":" + p.Name}
		for _, argument := range p.Arguments {
			if argument.Required {
				usage = append(usage, argument.Name+"=")
			} else {
				usage = append(usage, "["+argument.Name+"=]")
			}
		}
		return []string{strings.Join(usage, " "), oneLine(p.Description)}
	})
}

// promptNames serves completion, so it starts no server and does not wait long.
func (c *chat) promptNames(ctx context.Context) (names []string) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	for _, status := range c.rig.servers.Statuses() {
		if status.State == mcphub.Ready {
			prompts, _ := c.rig.servers.Prompts(ctx, status.Name)
			for _, p := range prompts {
				names = append(names, "/"+status.Name+":"+p.Name)
			}
		}
	}
	return names
}

func (c *chat) sendPrompt(ctx context.Context, server, name, typed string) error {
	prompts, err := c.rig.servers.Prompts(ctx, server)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(prompts, func(p mcphub.Prompt) bool { return p.Name == name })
	if i < 0 {
		return usagef("%s has no prompt %q; /prompts lists them", server, name)
	}
	arguments, err := promptArguments(prompts[i], typed)
	if err != nil {
		return err
	}
	for _, argument := range prompts[i].Arguments {
		for argument.Required && arguments[argument.Name] == "" {
			if c.term.Piped() {
				return usagef("%s needs %s=VALUE", promptSignature(prompts[i]), argument.Name)
			}
			if argument.Description != "" {
				c.hint(oneLine(argument.Description))
			}
			if arguments[argument.Name], err = c.term.ReadLine(ctx, argument.Name+": "); err != nil {
				return err
			}
		}
	}
	messages, err := c.rig.servers.GetPrompt(ctx, server, name, arguments)
	if err != nil {
		return err
	}
	in := promptInput(messages)
	if in.Prompt == "" && len(in.Files)+len(in.Messages) == 0 {
		return usagef("the prompt %q is empty", name)
	}
	if in.Prompt != "" {
		c.hint(indent(in.Prompt, "  ") + "\n")
	}
	return c.send(ctx, in)
}

// promptArguments reads KEY=VALUE words. A value runs up to the next of the
// prompt's keys, so it needs no quotes; text before any key is the first argument.
func promptArguments(p mcphub.Prompt, typed string) (map[string]string, error) {
	values := map[string]string{}
	switch {
	case typed == "":
		return values, nil
	case len(p.Arguments) == 0:
		return nil, usagef("the prompt %q takes no arguments", p.Name)
	}
	key := p.Arguments[0].Name
	words := map[string][]string{}
	for word := range strings.SplitSeq(typed, " ") {
		name, value, ok := strings.Cut(word, "=")
		if ok && slices.ContainsFunc(p.Arguments, func(a mcphub.PromptArgument) bool { return a.Name == name }) {
			key, word = name, value
		}
		words[key] = append(words[key], word)
	}
	for key := range words {
		values[key] = unquote(strings.TrimSpace(strings.Join(words[key], " ")))
	}
	return values, nil
}

// unquote removes a pair of quotes around the whole of text.
func unquote(text string) string {
	for _, quote := range []string{`"`, "'"} {
		if parts := strings.Split(text, quote); len(parts) == 3 && parts[0] == "" && parts[2] == "" {
			return parts[1]
		}
	}
	return text
}

// promptInput makes one message of the user's closing words and files. What
// comes before them is earlier conversation.
func promptInput(messages []mcphub.PromptMessage) (in agent.Input) {
	closing := len(messages)
	for closing > 0 && messages[closing-1].Role != "assistant" {
		closing--
	}
	var words []string
	for i, m := range messages {
		role, part := llm.RoleUser, llm.Part{Kind: llm.PartText, Text: m.Content.Text}
		switch file := m.Content.File; {
		case i >= closing && file != nil:
			in.Files = append(in.Files, *file)
			continue
		case i >= closing:
			words = append(words, m.Content.Text)
			continue
		case file != nil:
			part = llm.Part{Kind: llm.PartFile, File: file}
		case m.Role == "assistant":
			role = llm.RoleAssistant
		}
		in.Messages = append(in.Messages, &llm.Message{Role: role, Parts: []llm.Part{part}})
	}
	if in.Prompt = strings.Join(words, "\n\n"); closing > 0 && closing == len(messages) {
		in.Prompt = "Go on." // a model answers only the user
	}
	return in
}
