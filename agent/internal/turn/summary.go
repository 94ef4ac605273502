package turn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/belay-go/belay/agent/internal/summary"
	"github.com/belay-go/belay/internal/journal"
	"github.com/belay-go/belay/llm"
)

// makeRoom summarizes older turns if the window is nearly full. If the latest
// request was too long, overflow is its error, which ends the run unless a
// summary or a smaller window gives the next one a chance.
func (k *Taker) makeRoom(ctx context.Context, overflow error) error {
	for {
		shrunk := overflow != nil && k.learnWindow(overflow)
		cut := 0
		if k.cfg.Summarize {
			cut = summary.Due(k.thread, k.window, overflow != nil)
		}
		if cut == 0 && shrunk {
			return nil // the request may fit with a lower limit on its output
		}
		if cut == 0 {
			return overflow
		}
		err := k.summarize(ctx, cut)
		if !isOverflow(err) {
			return err
		}
		// The provider found the summary's own request too long.
		if !k.learnWindow(err) && !k.window.Halve(k.thread) {
			return err
		}
		overflow = err
	}
}

// Compact replaces all but the latest message with a summary. No call may be open.
func (k *Taker) Compact(ctx context.Context) error {
	cut := summary.Most(k.thread)
	if cut == 0 {
		return nil
	}
	return k.summarize(ctx, cut)
}

// isOverflow reports whether a provider refused a request as too long.
func isOverflow(err error) bool {
	return errors.Is(err, llm.ErrContextWindow) && !errors.Is(err, errNoSummary)
}

// learnWindow takes the window from a refusal that states a smaller one, and reports whether it did.
func (k *Taker) learnWindow(overflow error) bool {
	refusal, ok := errors.AsType[*llm.Error](overflow)
	if !ok || refusal.Window <= 0 || refusal.Window >= k.window.Tokens {
		return false
	}
	k.warn(fmt.Sprintf("the endpoint says that its window is %d tokens, not %d; set that to spare the refused requests", refusal.Window, k.role.Info.Window))
	k.window.Tokens = refusal.Window
	return true
}

var errNoSummary = errors.New("the model gave no summary of it")

func (k *Taker) summarize(ctx context.Context, cut int) error {
	req, bytes := summary.Request(k.thread, k.window, cut)
	size := requestSize{input: bytes / journal.CautiousDensity, mostInput: bytes, output: req.MaxOutputTokens}
	resp, bill, err := k.request(ctx, req, size)
	if err != nil {
		return fmt.Errorf("summarize earlier turns: %w", err)
	}

	notes := k.cfg.Masker.Mask(strings.TrimSpace(resp.Message.Text()))
	var unusable error
	switch {
	case resp.Stop == llm.StopLength && req.MaxOutputTokens < size.output:
		unusable = fmt.Errorf("summarize earlier turns: %w", ErrCutByCeiling)
	case notes == "" || resp.Stop == llm.StopRefusal:
		unusable = fmt.Errorf("%w, and %w; continue the session to try again", llm.ErrContextWindow, errNoSummary)
	case resp.Stop == llm.StopLength:
		k.warn("a summary of earlier turns was cut off at its output limit, so the model may have lost some of them")
	}
	if unusable != nil {
		return cmp.Or(k.record(ctx, &journal.Entry{Kind: journal.KindSpent, Bill: bill}), unusable)
	}

	entry := &journal.Entry{Kind: journal.KindSummary, Message: summary.Message(k.thread, cut, notes), Replaces: cut, Bill: bill}
	if err := k.record(ctx, entry); err != nil {
		return err
	}
	k.cfg.Observer.Summarized(k.thread, notes)
	return nil
}
