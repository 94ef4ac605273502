// Package turn gets a thread its next turn from a model, and records it. That
// takes the catalog of tools, room in the window, a share of the budget, and a
// fallback if the model is out.
package turn

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"

	"github.com/belay-go/belay/agent/internal/budget"
	"github.com/belay-go/belay/agent/internal/catalog"
	"github.com/belay-go/belay/agent/internal/guardrail"
	"github.com/belay-go/belay/agent/internal/role"
	"github.com/belay-go/belay/agent/internal/summary"
	"github.com/belay-go/belay/internal/gate"
	"github.com/belay-go/belay/internal/inbox"
	"github.com/belay-go/belay/internal/journal"
	"github.com/belay-go/belay/internal/ledger"
	"github.com/belay-go/belay/internal/pieces"
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/secret"
	"github.com/belay-go/belay/tool"
)

// The errors that package agent documents, and one that is both a cut-off and the ceiling's.
var (
	ErrInvalidInput = errors.New("invalid input")
	ErrCutOff       = errors.New("the answer was cut off at the output limit")
	ErrCutByCeiling = fmt.Errorf("%w: %w; raise the limit to go on", budget.ErrMaxCost, ErrCutOff)
)

// Config is what the threads of one run share.
type Config struct {
	Ledger *ledger.Ledger
	Gate   *gate.Gate
	Inbox  *inbox.Reader
	Masker *secret.Masker
	Logger *slog.Logger

	Observer Observer
	Streams  bool // the observer wants each piece as it comes

	// Handler is the middleware, with [Generate] innermost. Nil is the model alone.
	Handler     llm.Handler
	CheckOutput guardrail.Check

	Tools      []tool.Set // of this run alone
	ToolChoice string
	Summarize  bool
}

// An Observer is told what happens to a thread's requests.
type Observer interface {
	Streamed(t *journal.Thread, turnID, blockID string, d llm.Delta)
	TurnEnded(t *journal.Thread, turnID string, turn Turn)
	Summarized(t *journal.Thread, notes string)
	Billed(ctx context.Context, bill *journal.Bill)
	Warned(t *journal.Thread, warnings ...string)
}

// A Turn sums up one request. It has the fields of agent.Turn.
type Turn struct {
	Model   string
	Stop    llm.Stop
	Usage   llm.Usage
	Cost    llm.Cost
	Tokens  int
	Message *llm.Message
}

// A Taker takes the turns of one thread in one run. It is not safe for concurrent use.
type Taker struct {
	cfg    *Config
	role   *role.Role
	thread *journal.Thread
	budget *budget.Budget
	scope  func(context.Context) context.Context
	sets   []tool.Set
	window summary.Window

	modelIndex int // of role.Model in role.Models

	lists    []*tool.List
	offered  *catalog.Catalog
	recorded *catalog.Catalog // the one that the journal has
	memo     llm.Memo

	// Of the request in flight: its text so far, and whether middleware has let it go out.
	streamed     pieces.Text
	reachedModel atomic.Bool

	// The latest piece that was streamed, and how many blocks have been.
	lastDelta llm.Delta
	blocks    int

	cutOff error
}

// NewTaker returns the taker of a thread. scope derives the context that middleware and the model get.
func NewTaker(cfg *Config, r *role.Role, t *journal.Thread, b *budget.Budget, scope func(context.Context) context.Context) *Taker {
	return &Taker{cfg: cfg, role: r, thread: t, budget: b, scope: scope, sets: r.Sets(cfg.Tools), window: r.Window}
}

// Model describes the model that is in use.
func (k *Taker) Model() llm.Info { return k.role.Info }

// CutOff returns why the latest turn may have been cut off, or nil if this taker has asked for none.
func (k *Taker) CutOff() error { return k.cutOff }

// SendsSchema reports whether the next request can carry the output schema.
func (k *Taker) SendsSchema() bool {
	hasTools := len(k.thread.Tools)+len(k.role.Hosted) > 0
	return k.thread.Final || k.role.Info.SchemaWithTools || !hasTools
}

// ResultCap shares what is left of the window among the latest turn's results.
// The shares are equal, so they do not depend on which call ends first.
func (k *Taker) ResultCap() *gate.Cap {
	left := (k.window.Usable() - k.thread.Size.Tokens(journal.CautiousDensity)) * journal.CautiousDensity
	return &gate.Cap{
		Chars:     k.role.ResultChars,
		Room:      max(left/len(k.thread.Calls)-gate.NoteBytes, 0),
		ReadChars: k.role.ReadChars,
	}
}

// FollowUp adds the loop's own words to the conversation.
func (k *Taker) FollowUp(ctx context.Context, text string, final bool) error {
	return k.record(ctx, &journal.Entry{Kind: journal.KindFollowUp, Message: llm.TextMessage(llm.RoleUser, text), Final: final})
}

func (k *Taker) record(ctx context.Context, e *journal.Entry) error {
	e.Thread = k.thread.ID
	return k.cfg.Ledger.Append(ctx, e)
}

func (k *Taker) warn(warnings ...string) { k.cfg.Observer.Warned(k.thread, warnings...) }
