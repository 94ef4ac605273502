package turn

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/belay-go/belay/llm"
)

// Take gets the next turn from the model that answered last. If that one is
// out, each of the others is tried once.
func (k *Taker) Take(ctx context.Context) error {
	if err := k.budget.TakeTurn(); err != nil {
		return err
	}
	models := k.role.Models
	for untried := len(models) - 1; ; untried-- {
		err := k.askModel(ctx)
		if untried == 0 || ctx.Err() != nil || !mayFallBack(err, len(k.role.Hosted) > 0) {
			return err
		}
		k.modelIndex = (k.modelIndex + 1) % len(models)
		next := models[k.modelIndex]
		k.emitDelta(llm.Delta{Kind: llm.DeltaRetry, Text: k.role.Info.Name() + " is unavailable"})
		k.warn(fmt.Sprintf("falling back from %s to %s: %v", k.role.Info.Name(), next.Info().Name(), err))
		k.useModel(ctx, next)
	}
}

// Discover asks the model's server, if it has to be asked, for the model's limits.
func (k *Taker) Discover(ctx context.Context) {
	if _, ok := k.role.Model.(llm.Discoverer); ok {
		k.useModel(ctx, k.role.Model)
	}
}

// useModel fits the taker to a model's window, limits and price.
func (k *Taker) useModel(ctx context.Context, model llm.Model) {
	if d, ok := model.(llm.Discoverer); ok {
		if err := d.Discover(ctx); err != nil {
			k.cfg.Logger.DebugContext(ctx, "model not described by its server", "error", err)
		}
	}
	k.role = k.role.WithModel(model)
	k.window = k.role.Window
	k.offered = nil
	k.memo = llm.Memo{}
}

const statusOverloaded = 529

// mayFallBack reports whether err is an outage or a quota. With hosted servers the
// provider must also have turned the request away, or their tools could run twice.
func mayFallBack(err error, hosted bool) bool {
	outages := []error{llm.ErrUnavailable, llm.ErrBadReply, llm.ErrRateLimit, llm.ErrQuota}
	if !slices.ContainsFunc(outages, func(kind error) bool { return errors.Is(err, kind) }) {
		return false
	}
	return !hosted || turnedAway(err)
}

func turnedAway(err error) bool {
	e, ok := errors.AsType[*llm.Error](err)
	if !ok {
		return false
	}
	outOfCredit := errors.Is(e, llm.ErrQuota) && e.Status != 0 // with no status, it came in mid-reply
	return e.Unsent || outOfCredit || e.Status == http.StatusTooManyRequests || e.Status == statusOverloaded
}
