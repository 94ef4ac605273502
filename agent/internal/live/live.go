// Package live remembers values for as long as something else refers to them.
package live

import (
	"iter"
	"runtime"
	"sync"
	"weak"
)

// A Set keeps none of its members alive. The zero Set is empty, and it is safe for concurrent use.
type Set[T any] struct {
	members sync.Map // keyed by weak.Pointer[T]
}

// Add makes v a member.
func (s *Set[T]) Add(v *T) {
	key := weak.Make(v)
	s.members.Store(key, nil)
	runtime.AddCleanup(v, s.members.Delete, any(key))
}

// All returns the members, in no order.
func (s *Set[T]) All() iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for key := range s.members.Range {
			if v := key.(weak.Pointer[T]).Value(); v != nil && !yield(v) {
				return
			}
		}
	}
}
