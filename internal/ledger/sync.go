package ledger

import "context"

type unsyncedKey struct{}

// WithoutSync returns the context of an append that must survive the death of
// the process, but need not survive a power cut. A store may then return before
// its disk has the entries, if a power cut can lose only the journal's end and
// also ends this process. The next append that is synced syncs them too.
func WithoutSync(ctx context.Context) context.Context {
	return context.WithValue(ctx, unsyncedKey{}, true)
}

// NeedsSync reports whether an append under ctx must survive a power cut.
func NeedsSync(ctx context.Context) bool { return ctx.Value(unsyncedKey{}) == nil }
