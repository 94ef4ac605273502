package agent

import (
	"context"
	"reflect"

	"github.com/belay-go/belay/agent/internal/live"
	"github.com/belay-go/belay/internal/stored"
	"github.com/belay-go/belay/secret"
)

// agents are those of this process. [Submit] is given only a store, and finds
// here whose credentials it must keep out of it.
var agents live.Set[Agent]

// newMasker returns a masker that knows the credentials of the run, if any, that ctx belongs to.
func newMasker(ctx context.Context) *secret.Masker {
	masker := new(secret.Masker)
	if outer := secret.FromContext(ctx); outer != nil {
		masker.Include(outer)
	}
	return masker
}

// storeMasker returns a masker for the credentials of ctx, and of the agents that use store.
func storeMasker(ctx context.Context, store Store) *secret.Masker {
	masker := newMasker(ctx)
	for a := range agents.All() {
		if maySame(a.cfg.Store, store) {
			a.team.Declare(ctx, masker, nil)
		}
	}
	return masker
}

// maySame reports whether two stores are, or may be, views of one.
func maySame(a, b Store) bool {
	if view, ok := a.(*ownerStore); ok {
		return maySame(view.store, b)
	}
	if view, ok := b.(*ownerStore); ok {
		return maySame(a, view.store)
	}
	return !reflect.ValueOf(a).Comparable() || a == b
}

// errorText returns what is stored of an error that ends a run.
func errorText(masker *secret.Masker, err error) string {
	return stored.Text(masker.Error(err).Error())
}
