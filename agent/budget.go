package agent

import (
	"context"
	"fmt"
	"strconv"
	"sync"

	"github.com/belay-go/belay/llm"
)

// minOutput is the fewest tokens in which a turn can be of use.
const minOutput = 256

// A budget shares a run's turns and money among its threads. A request reserves
// the most that it can cost, so requests in parallel stay under the ceiling together.
type budget struct {
	maxTurns int
	maxCost  float64 // zero for no ceiling

	mu       sync.Mutex
	turns    int
	spent    float64
	reserved float64
	inFlight int
	settled  chan struct{} // closed when a request ends, if anybody waits
}

func (b *budget) takeTurn() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.turns >= b.maxTurns {
		return fmt.Errorf("%w after %d; continue the session, or raise the limit", ErrMaxTurns, b.turns)
	}
	b.turns++
	return nil
}

// reserve returns how many of the wanted output tokens a request can afford,
// and the function to call with what it cost in the end.
func (b *budget) reserve(ctx context.Context, price *llm.Price, input, want int) (int, func(usd float64), error) {
	if b.maxCost == 0 {
		return want, func(float64) {}, nil
	}
	// Whether the cache is hit or written is not known beforehand.
	inputCost := max(price.Cost(llm.Usage{Input: input}).USD, price.Cost(llm.Usage{CacheWrite: input}).USD)
	outputCost := price.Cost(llm.Usage{Input: input, Output: want}).USD - price.Cost(llm.Usage{Input: input}).USD

	b.mu.Lock()
	defer b.mu.Unlock()
	for b.inFlight > 0 && b.spent+b.reserved+inputCost+outputCost > b.maxCost {
		if err := b.awaitSettled(ctx); err != nil {
			return 0, nil, err
		}
	}
	output := want
	if left := b.maxCost - b.spent - b.reserved - inputCost; left < outputCost {
		if output = 0; left > 0 {
			output, outputCost = int(float64(want)*left/outputCost), left
		}
		if output < min(want, minOutput) {
			return 0, nil, fmt.Errorf("%w: $%.4f of $%s is spent, and another turn could pass it; continue the session, or raise the limit",
				ErrMaxCost, b.spent, strconv.FormatFloat(b.maxCost, 'f', -1, 64))
		}
	}
	b.reserved += inputCost + outputCost
	b.inFlight++
	return output, func(usd float64) {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.spent, b.reserved = b.spent+usd, b.reserved-inputCost-outputCost
		if b.inFlight--; b.settled != nil {
			close(b.settled)
			b.settled = nil
		}
	}, nil
}

// awaitSettled gives up the lock until some request has ended.
func (b *budget) awaitSettled(ctx context.Context) error {
	if b.settled == nil {
		b.settled = make(chan struct{})
	}
	settled := b.settled
	b.mu.Unlock()
	defer b.mu.Lock()
	select {
	case <-settled:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
