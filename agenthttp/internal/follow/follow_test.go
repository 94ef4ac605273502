package follow

import (
	"context"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belay-go/belay/agent"
)

// In an evenStore, every session has the same length.
type evenStore struct {
	agent.Store
	length  int
	queries int
}

func (s *evenStore) Lengths(_ context.Context, sessions []string) (map[string]int, error) {
	s.queries++
	lengths := map[string]int{}
	for _, id := range sessions {
		lengths[id] = s.length
	}
	return lengths, nil
}

func TestOneQueryServesEveryFollower(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &evenStore{length: 3}
		lengths := New(store, time.Second)
		for i := range 100 {
			lengths.Follow(strconv.Itoa(i))
		}
		lengths.Follow("0")
		lengths.Unfollow("0")
		for i := range 100 {
			if !lengths.Unchanged(strconv.Itoa(i), 3) {
				t.Errorf("session %d has changed", i)
			}
		}
		if store.queries != 1 || lengths.Unchanged("not followed", 0) {
			t.Errorf("%d queries, or a session that nobody asked about is unchanged", store.queries)
		}
		store.length++
		time.Sleep(2 * time.Second)
		if lengths.Unchanged("0", 3) {
			t.Error("the new entry was missed")
		}
	})
}
