package agenttest

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"sync"

	"github.com/belay-go/belay/agent"
)

func (t storeTest) inbox() {
	box, ok := t.store.(agent.Inbox)
	if !ok {
		t.Skip("the store is not an agent.Inbox")
	}
	want := func(posts string, sessions ...string) {
		t.Helper()
		got, err := box.Posts(t.ctx, "s%")
		t.must(err)
		posted, err := box.Posted(t.ctx)
		t.must(err)
		if string(bytes.Join(got, nil)) != posts || !slices.Equal(posted, sessions) {
			t.Fatalf("the posts are %q in sessions %q, want %q in %q", got, posted, posts, sessions)
		}
	}
	j := t.open("s%")
	t.must(j.Append(t.ctx, sampleInfo("s%", 1), []byte("entry")))
	for _, key := range []string{"z", "y", "z", "x"} {
		t.must(box.Post(t.ctx, "s%", key, []byte(key), 3))
	}
	want("zyx", "s%")
	t.must(box.RemovePost(t.ctx, "s%", "z"))
	t.must(box.RemovePost(t.ctx, "s%", "z"))
	t.must(box.Post(t.ctx, "s%", "a", []byte("a"), 3))
	t.must(box.Post(t.ctx, "s%", "a", []byte("a"), 3)) // a repeat needs no room
	want("yxa", "s%")

	// Of those who race for the last two places, two get one.
	var racers sync.WaitGroup
	for i := range 12 {
		racers.Go(func() {
			if err := box.Post(t.ctx, "s%", strconv.Itoa(i), []byte("+"), 5); err != nil && !errors.Is(err, agent.ErrQueueFull) {
				t.Errorf("a post to a full inbox got %v, want agent.ErrQueueFull", err)
			}
		})
	}
	racers.Wait()
	want("yxa++", "s%")
	t.must(j.Close())
	t.must(t.store.Delete(t.ctx, "s%"))
	want("")
}
