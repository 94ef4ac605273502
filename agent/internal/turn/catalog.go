package turn

import (
	"context"
	"fmt"
	"slices"

	"github.com/belay-go/belay/agent/internal/catalog"
	"github.com/belay-go/belay/internal/journal"
	"github.com/belay-go/belay/internal/toolset"
)

// Catalog returns what is offered now. It waits for the live lists if a
// rule seems misspelt, so that no call gets past that rule while they connect.
func (k *Taker) Catalog(ctx context.Context) (*catalog.Catalog, error) {
	c, err := k.listCatalog(ctx)
	if err != nil || !c.RulesInDoubt {
		return c, err
	}
	return k.liveCatalog(ctx, c)
}

// liveCatalog waits until the lists of c are confirmed, and returns what is offered then.
func (k *Taker) liveCatalog(ctx context.Context, c *catalog.Catalog) (*catalog.Catalog, error) {
	if err := toolset.Confirm(ctx, c.Lists); err != nil {
		return nil, err
	}
	return k.listCatalog(ctx)
}

func (k *Taker) listCatalog(ctx context.Context) (*catalog.Catalog, error) {
	k.lists = k.lists[:0]
	for _, set := range k.sets {
		list, err := set.List(ctx)
		if err != nil {
			return nil, err
		}
		k.lists = append(k.lists, list)
	}
	if k.offered != nil && slices.Equal(k.offered.Lists, k.lists) {
		return k.offered, nil
	}

	for _, list := range k.lists {
		if list != nil {
			k.cfg.Masker.Include(list.Secrets)
		}
	}
	c, err := k.role.Catalogs.Catalog(k.sets, k.lists, len(k.cfg.Tools) == 0)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalidInput, err)
	}
	k.offered = c
	k.warn(c.Warnings...)
	return c, nil
}

// recordCatalog stores what is offered, if the journal has something else.
func (k *Taker) recordCatalog(ctx context.Context, c *catalog.Catalog) error {
	if c != k.recorded && !c.Recorded(k.thread) {
		if err := k.record(ctx, &journal.Entry{Kind: journal.KindTools, Tools: c.Tools.Bindings, Size: c.Size}); err != nil {
			return err
		}
	}
	k.recorded = c
	return nil
}

// ConfirmTools waits for the live lists, and reports whether they offer what
// the model saw in its latest turn.
func (k *Taker) ConfirmTools(ctx context.Context) (same bool, err error) {
	c, err := k.Catalog(ctx)
	if err != nil {
		return false, err
	}
	c, err = k.liveCatalog(ctx, c)
	if err != nil {
		return false, err
	}
	return c.Confirms(k.thread), nil
}
