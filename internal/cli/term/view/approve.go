package view

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/internal/cli/term"
	"github.com/belay-go/belay/tool"
)

const byTerminal = "terminal"

// Approve is an [agent.Approver] that asks on the terminal. Ctrl-D leaves the
// item pending, and Ctrl-C also interrupts the run.
func (v *View) Approve(ctx context.Context, item agent.Pending) (agent.Decision, error) {
	v.queue.advance(item)
	if v.queue.refusal != nil && item.Kind == tool.PauseApproval {
		return agent.Decision{ID: item.ID, Action: agent.Reject, Text: v.queue.refusal.Text, By: byTerminal}, nil
	}
	decision, err := v.ask(ctx, item)
	if err != nil || decision.ForSession { // a grant may settle some of the rest
		v.queue = queue{}
	}
	if errors.Is(err, io.EOF) {
		return agent.Decision{}, nil
	}
	return decision, err
}

func (v *View) ask(ctx context.Context, item agent.Pending) (agent.Decision, error) {
	v.update(func() {
		if v.run != nil && v.run.ended != nil {
			v.run.showInterimText() // the model's reasons come before the question
		}
	})
	decision, err := v.decide(ctx, item)
	if err == nil && item.Kind == tool.PauseLogin && decision.Action == agent.Approve && v.opts.Login != nil {
		err = v.opts.Login(ctx, item.Server)
	}
	if err != nil {
		v.update(func() {
			if v.run != nil && errors.Is(err, term.ErrInterrupted) {
				v.run.interrupt()
			}
		})
		return agent.Decision{}, err
	}
	decision.ID = item.ID
	decision.By = byTerminal
	return decision, nil
}

// Elicit asks for what a server wants in the middle of a call.
func (v *View) Elicit(ctx context.Context, server string, ask *tool.Pause) (*tool.Answer, error) {
	item := agent.Pending{Kind: tool.PauseInput, Server: server, Message: ask.Message, Schema: ask.Schema, URL: ask.URL}
	decision, err := v.ask(ctx, item)
	if err != nil {
		return nil, err
	}
	return &tool.Answer{State: ask.State, Text: decision.Text, Declined: decision.Action == agent.Reject}, nil
}

func (v *View) decide(ctx context.Context, item agent.Pending) (agent.Decision, error) {
	var offer Offer
	if item.Kind == tool.PauseApproval && !item.Hosted && v.opts.Offer != nil {
		offer = v.opts.Offer(ctx, item)
	}
	var replaces *Replacement
	if item.Kind == tool.PauseApproval && !item.Hosted && v.opts.Replaces != nil {
		replaces = v.opts.Replaces(item)
	}
	dialog, err := v.term.Ask(ctx)
	if err != nil {
		return agent.Decision{}, err
	}
	defer dialog.Close()
	q := question{dialog: dialog, item: item, opts: v.opts, offer: offer, replaces: replaces, queue: &v.queue}
	switch {
	case item.Kind == tool.PauseApproval:
		return q.askApproval(ctx)
	case item.Kind == tool.PauseLogin && v.opts.Login != nil:
		return q.askLogin(ctx)
	case item.Kind == tool.PauseLogin, item.URL != "":
		return q.askVisit(ctx)
	case item.Kind == tool.PauseInput, len(item.Schema) > 0:
		return q.askForm(ctx)
	}
	return q.askText(ctx)
}

func (q question) askApproval(ctx context.Context) (agent.Decision, error) {
	item := q.item
	name := cmp.Or(item.Tool, item.Name)
	if item.Server != "" {
		name += " on " + item.Server
	}
	title := cmp.Or(q.subagent(), "The model") + " wants to run " + name
	if item.Hosted {
		title += ", through the provider"
	}
	q.heading(title + q.queue.position())
	q.showArguments(item.Arguments)
	if item.Reason != "" {
		q.printText("", "It asks because "+term.EscapeLine(item.Reason)+".")
	}
	q.showOffer()

	choices := []choice{{"y", "yes"}}
	if !q.offer.Once {
		choices = append(choices, choice{"s", "yes for this session"})
	}
	if q.offer.Save != nil {
		choices = append(choices, choice{"a", "always in this project"})
	}
	if slices.Contains(item.Actions, agent.Edit) {
		choices = append(choices, choice{"e", "edit"})
	}
	choices = append(choices, choice{"n", "no"})
	takes := map[string][]string{"s": {wordAny}, "a": {wordAny, wordEverywhere}, "n": {wordAll}}
	for {
		key, words, err := q.chooseWith(ctx, "Run "+name+"?", takes, choices...)
		switch key {
		case "y":
			return agent.Decision{Action: agent.Approve}, nil
		case "s", "a":
			if decision, ok := q.grant(key, words); ok {
				return decision, nil
			}
		case "e":
			var edited json.RawMessage
			edited, err = q.edit(ctx)
			if edited != nil {
				return agent.Decision{Action: agent.Edit, Arguments: edited}, nil
			}
		case "n":
			reason, err := q.dialog.Read(ctx, term.Prompt{Label: "Reason for the model (optional): "})
			refusal := agent.Decision{Action: agent.Reject, Text: strings.TrimSpace(reason)}
			if slices.Contains(words, wordAll) {
				q.queue.refusal = &refusal
			}
			return refusal, err
		}
		if err != nil {
			return agent.Decision{}, err
		}
	}
}

// showArguments prints them whole, and says so if their start has left the screen.
func (q question) showArguments(arguments json.RawMessage) {
	const rowsBelow = 8 // the reason, the offer, the choices and the prompt, any of which may wrap
	rows := Arguments(arguments, q.dialog.Width()-1)
	if q.replaces != nil {
		rows = append(rows, q.replaces.rows(q.dialog.Width()-1)...)
	}
	for i, row := range rows {
		rows[i] = q.dialog.Paint(diffStyle(row), row)
	}
	q.printRows("", rows)
	if len(rows)+rowsBelow > q.dialog.Height() {
		q.printRows(term.Yellow, []string{"This takes " + Count(len(rows)) + " rows. Scroll up to read it all."})
	}
}

// edit returns new arguments, or nil if the person goes back.
func (q question) edit(ctx context.Context) (json.RawMessage, error) {
	q.printText(term.Dim, "Enter runs the call with these arguments. Clear them (Ctrl-U) to go back.")
	text := member{value: q.item.Arguments}.compact()
	var schema json.RawMessage
	if q.opts.InputSchema != nil {
		schema = q.opts.InputSchema(ctx, q.item)
	}
	for {
		var err error
		text, err = q.dialog.Read(ctx, term.Prompt{Label: "Arguments: ", Text: text, Multiline: true})
		if err != nil || strings.TrimSpace(text) == "" {
			return nil, err
		}
		edited, err := parseArguments(text, schema)
		if err == nil {
			return edited, nil
		}
		q.printText(term.Red, err.Error())
	}
}

func parseArguments(text string, schema json.RawMessage) (json.RawMessage, error) {
	var arguments json.RawMessage
	if err := json.Unmarshal([]byte(text), &arguments); err != nil {
		return nil, fmt.Errorf("that is not JSON: %w", err)
	}
	if arguments[0] != '{' {
		return nil, errors.New("the arguments must be a JSON object")
	}
	return arguments, validate(schema, arguments)
}
