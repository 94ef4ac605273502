// Package follow tells the streams of sessions that run elsewhere, or not at
// all, whether their journals have grown. One query serves them all.
package follow

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/belay-go/belay/agent"
)

const queryTimeout = 10 * time.Second

// A measurer is a store that can give the lengths of many journals at once.
type measurer interface {
	Lengths(ctx context.Context, sessions []string) (map[string]int, error)
}

// Lengths knows how long the followed journals lately were. It is safe for concurrent use.
type Lengths struct {
	store  measurer // nil if the store is none
	maxAge time.Duration

	mu        sync.Mutex
	followers map[string]int // by session

	reading sync.Mutex
	known   map[string]int
	read    time.Time
}

// New returns lengths that are read again once they are older than maxAge.
func New(store agent.Store, maxAge time.Duration) *Lengths {
	l := &Lengths{maxAge: maxAge, followers: map[string]int{}}
	l.store, _ = store.(measurer)
	return l
}

// Follow adds the session to those that are asked about, until [Lengths.Unfollow].
func (l *Lengths) Follow(session string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.followers[session]++
}

// Unfollow undoes one [Lengths.Follow].
func (l *Lengths) Unfollow(session string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.followers[session]--
	if l.followers[session] == 0 {
		delete(l.followers, session)
	}
}

// Unchanged reports whether the session is known to have had this length lately.
func (l *Lengths) Unchanged(session string, length int) bool {
	if l.store == nil {
		return false
	}
	l.reading.Lock()
	defer l.reading.Unlock()
	if time.Since(l.read) > l.maxAge {
		ctx, cancel := context.WithTimeout(context.Background(), queryTimeout) // it is for every client, not one
		defer cancel()
		l.known, _ = l.store.Lengths(ctx, l.sessions()) // with none known, each stream reads for itself and meets the error
		l.read = time.Now()
	}
	known, ok := l.known[session]
	return ok && known == length
}

func (l *Lengths) sessions() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Collect(maps.Keys(l.followers))
}
