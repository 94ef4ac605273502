// Client sends a prompt to the workers, asks about each call, and prints the answer.
package main

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/temporal"
	"github.com/belay-go/belay/temporal/example/internal/backend"
)

func main() {
	user := flag.String("user", "example", "whose session it is")
	session := flag.String("session", "", "a session to continue")
	flag.Parse()
	if err := run(context.Background(), *user, *session, strings.Join(flag.Args(), " ")); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, user, id, prompt string) error {
	store, engine, err := backend.Connect(ctx)
	if err != nil {
		return err
	}
	client, err := temporal.NewClient(temporal.ClientConfig{Temporal: engine, Store: store, DecideWithin: 72 * time.Hour})
	if err != nil {
		return err
	}
	id, err = client.Send(ctx, agent.Input{Session: id, Owner: user, Prompt: prompt})
	if err != nil {
		return err
	}
	log.Printf("session %s", id)

	answers := bufio.NewScanner(os.Stdin)
	for session, err := range client.Follow(ctx, user, id) {
		if err != nil {
			return err
		}
		switch session.Status {
		case agent.StatusPaused:
			if err := client.Decide(ctx, user, id, ask(answers, user, session.Pending)...); err != nil {
				return err
			}
		case agent.StatusDone:
			fmt.Printf("%q\n", session.Output)
		case agent.StatusFailed, agent.StatusLimit:
			return fmt.Errorf("%s: %q", session.Status, session.Error)
		}
	}
	return nil
}

// ask quotes what it shows, since a model's text must not drive the terminal.
func ask(answers *bufio.Scanner, user string, pending []agent.Pending) []agent.Decision {
	var decisions []agent.Decision
	for _, item := range pending {
		fmt.Fprintf(os.Stderr, "Run %s with %#q? [y/N] ", item.Name, item.Arguments)
		decision := agent.Decision{ID: item.ID, Action: agent.Reject, By: user}
		if answers.Scan() && strings.EqualFold(strings.TrimSpace(answers.Text()), "y") {
			decision.Action = agent.Approve
		}
		decisions = append(decisions, decision)
	}
	return decisions
}
