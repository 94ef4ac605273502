package inbox

import (
	"context"
	"maps"
	"slices"
	"sync"
)

// MemoryBox is a [Box] within one process. The zero value is empty.
type MemoryBox struct {
	mu    sync.Mutex
	posts map[string][]memoryPost
}

type memoryPost struct {
	key  string
	data []byte
}

// Post adds a post, unless the session has one with that key or is at the limit.
func (m *MemoryBox) Post(_ context.Context, session, key string, data []byte, limit int) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.posts == nil {
		m.posts = map[string][]memoryPost{}
	}
	if slices.ContainsFunc(m.posts[session], func(p memoryPost) bool { return p.key == key }) {
		return nil
	}
	if len(m.posts[session]) >= limit {
		return ErrFull
	}
	m.posts[session] = append(m.posts[session], memoryPost{key: key, data: data})
	return nil
}

// Posts returns the session's posts, oldest first.
func (m *MemoryBox) Posts(_ context.Context, session string) ([][]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var posts [][]byte
	for _, p := range m.posts[session] {
		posts = append(posts, p.data)
	}
	return posts, nil
}

// RemovePost removes a post, if it is there.
func (m *MemoryBox) RemovePost(_ context.Context, session, key string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	rest := slices.DeleteFunc(m.posts[session], func(p memoryPost) bool { return p.key == key })
	if len(rest) == 0 {
		delete(m.posts, session)
	} else {
		m.posts[session] = rest
	}
	return nil
}

// Posted returns the sessions that have posts.
func (m *MemoryBox) Posted(context.Context) ([]string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Sorted(maps.Keys(m.posts)), nil
}

// Clear removes all of a session's posts.
func (m *MemoryBox) Clear(session string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.posts, session)
}
