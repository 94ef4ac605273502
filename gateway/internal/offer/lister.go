package offer

import (
	"context"
	"sync"
	"time"

	"github.com/belay-go/belay/internal/relay"
	"github.com/belay-go/belay/tool"
)

// A Lister lists one set, and keeps a server that is slow to start from holding up the others.
type Lister struct {
	Set   tool.Set
	Fixed bool
	Relay relay.Servers // nil if it has none

	once    sync.Once
	began   time.Time
	started chan struct{} // closed when the first list has come
}

// A storer knows some tools without waiting for any server.
type storer interface {
	Stored(ctx context.Context) *tool.List
}

// NewLister returns the lister of a set.
func NewLister(set tool.Set, fixed bool) *Lister {
	l := &Lister{Set: set, Fixed: fixed, started: make(chan struct{})}
	if source, ok := set.(relay.Source); ok {
		l.Relay = source.Relay()
	}
	return l
}

// A Patience is how long after its start a set is waited for.
type Patience struct {
	Wait      time.Duration // then what is known so far will do
	EvenEmpty bool          // even if that is no tool at all
	Unlimited bool          // every server is waited for
}

// List returns what the set offers. life bounds the start of its servers.
func (l *Lister) List(ctx, life context.Context, p Patience) (*tool.List, error) {
	partial, ok := l.Set.(storer)
	if !ok || p.Unlimited {
		return l.Set.List(ctx)
	}
	l.once.Do(func() {
		l.began = time.Now()
		go func() {
			defer close(l.started)
			_, _ = l.Set.List(life) // the next List gives the same error
		}()
	})

	const poll = 250 * time.Millisecond
	for wait := time.Until(l.began.Add(p.Wait)); ; wait = poll {
		if l.awaitStart(ctx, wait) {
			return l.Set.List(ctx)
		}
		list := partial.Stored(ctx)
		if len(list.Tools) > 0 || p.EvenEmpty || ctx.Err() != nil {
			return list, ctx.Err()
		}
	}
}

// Wait returns once the first list has come or was given up, if one was asked for.
func (l *Lister) Wait() {
	l.once.Do(func() { close(l.started) })
	<-l.started
}

func (l *Lister) awaitStart(ctx context.Context, wait time.Duration) (started bool) {
	select {
	case <-l.started:
		return true
	default:
	}
	select {
	case <-l.started:
		return true
	case <-ctx.Done():
	case <-time.After(wait):
	}
	return false
}
