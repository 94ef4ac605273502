package inbox

import (
	"context"
	"sync"
	"time"

	"github.com/belay-go/belay/internal/ledger"
)

const (
	pollInterval = time.Second // between two looks for stops from other processes
	pollTimeout  = 10 * time.Second
)

// A Watcher brings stops to the runs of one process. However many they are, it
// asks the store once a second which sessions have posts. It is safe for concurrent use.
type Watcher struct {
	box Box

	mu      sync.Mutex
	readers map[string]*Reader // by session
	endPoll func()             // nil while there are none
}

// NewWatcher returns a watcher with no readers. The box may be nil.
func NewWatcher(box Box) *Watcher {
	return &Watcher{box: box, readers: map[string]*Reader{}}
}

// Open returns the reader of the ledger's session, which is watched until
// [Watcher.Close]. If outer is not nil, its stop is this reader's too.
func (w *Watcher) Open(l *ledger.Ledger, outer *Reader) *Reader {
	parent := context.Background()
	if outer != nil {
		parent = outer.stopped
	}
	r := &Reader{box: w.box, ledger: l}
	r.stopped, r.stop = context.WithCancel(parent)
	if w.box == nil {
		return r
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	w.readers[l.ID()] = r
	if w.endPoll == nil {
		ctx, cancel := context.WithCancel(context.Background())
		start := time.AfterFunc(pollInterval, func() { w.poll(ctx) }) // a short run needs no goroutine
		w.endPoll = func() {
			start.Stop()
			cancel()
		}
	}
	return r
}

// Close ends the watch for r.
func (w *Watcher) Close(r *Reader) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.readers[r.ledger.ID()] != r {
		return
	}
	delete(w.readers, r.ledger.ID())
	if len(w.readers) == 0 {
		w.endPoll()
		w.endPoll = nil
	}
}

// Peek has the session's reader look for a stop now, if this process has one.
func (w *Watcher) Peek(ctx context.Context, session string) error {
	w.mu.Lock()
	r := w.readers[session]
	w.mu.Unlock()
	if r == nil || r.Stopped() {
		return nil
	}
	return r.Peek(ctx)
}

func (w *Watcher) poll(ctx context.Context) {
	for ctx.Err() == nil {
		w.peekPosted(ctx)
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done():
		}
	}
}

// peekPosted drops errors: a run's next step looks again, and fails if it cannot.
func (w *Watcher) peekPosted(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	posted, _ := w.box.Posted(ctx)
	for _, session := range posted {
		_ = w.Peek(ctx, session)
	}
}
