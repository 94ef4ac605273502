// Package gate is the one way that every tool call takes, whether a model's
// turn, a script or an MCP client made it:
//
//	resolve, repair → validate → policy → (ask) → journal: start → middleware → tool → mask → label, cap → journal: result
//
// [Gate.Admit] does the first step, [Gate.Check] goes as far as the question,
// and [Gate.Run] does the rest. All state is in the journal, so any process can
// take a call on from where another left it.
package gate

import (
	"context"
	"encoding/json"
	"log/slog"

	"github.com/belay-go/belay/internal/inbox"
	"github.com/belay-go/belay/internal/journal"
	"github.com/belay-go/belay/internal/ledger"
	"github.com/belay-go/belay/internal/toolset"
	"github.com/belay-go/belay/policy"
	"github.com/belay-go/belay/secret"
	"github.com/belay-go/belay/tool"
)

// Config is what a gate needs for one run of a session.
type Config struct {
	Ledger   *ledger.Ledger
	Policy   *policy.Policy                       // nil judges by modes alone
	PolicyOf func(subagent string) *policy.Policy // if set, takes the place of Policy; the main thread is ""
	Masker   *secret.Masker
	Inbox    *inbox.Reader // tells of a stop, after which no call starts; it may be nil
	Observer Observer
	Logger   *slog.Logger

	// Handler is the middleware, with [Send] innermost. Nil is Send alone.
	Handler tool.Handler

	MaxParallel int // calls in flight at once
}

// An Observer is told what happens to calls. Its texts are masked.
type Observer interface {
	Started(c *journal.Call, arguments json.RawMessage)
	Progressed(c *journal.Call, progress tool.Progress)
	Answered(c *journal.Call, res *tool.Result, sent bool)
	Warn(c *journal.Call, text string)
}

// A Gate takes the calls of one run of a session. It is safe for concurrent use.
type Gate struct {
	cfg   Config
	slots chan struct{}
	since int // the journal's length before this run
}

// New returns the gate of a run. Call it before the run's input is recorded, so
// that it can tell this run's decisions from earlier ones.
func New(cfg Config) *Gate {
	g := &Gate{cfg: cfg, slots: make(chan struct{}, cfg.MaxParallel)}
	cfg.Ledger.Read(func(s *journal.State) { g.since = s.Len })
	return g
}

// Session returns the id of the session.
func (g *Gate) Session() string { return g.cfg.Ledger.ID() }

// UntilStop returns a context that ends when the user stops the run, with [inbox.ErrStopped] as its cause.
func (g *Gate) UntilStop(ctx context.Context) (context.Context, context.CancelFunc) {
	return g.cfg.Inbox.UntilStop(ctx)
}

// An Offer is what a caller can use now, and how much of a result it takes.
type Offer struct {
	Tools *toolset.Set
	Cap   *Cap // nil gives results whole

	// Client says that no later step needs a result from the journal, which
	// therefore keeps only its start.
	Client bool
}
