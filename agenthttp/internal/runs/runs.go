// Package runs drives one replica's sessions, apart from any request.
package runs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/belay-go/belay/agent"
)

// retryAfter is how long the sweep leaves alone a session that could not be run.
const retryAfter = 30 * time.Second

// Config describes a [Runner].
type Config struct {
	Agent   *agent.Agent
	Inbox   agent.Inbox
	Prepare func(context.Context, *agent.Input) error
	Logger  *slog.Logger

	MaxRuns      int
	MaxOwnerRuns int
}

// A Runner is safe for concurrent use.
type Runner struct {
	cfg    Config
	ctx    context.Context // of every run
	cancel context.CancelFunc
	drain  chan struct{}
	wg     sync.WaitGroup

	mu     sync.Mutex
	runs   map[string]*Run
	owned  map[string]int // how many of them each owner has
	failed map[string]time.Time
}

// New returns a runner with no runs.
func New(cfg Config) *Runner {
	ctx, cancel := context.WithCancel(context.Background())
	return &Runner{
		cfg:    cfg,
		ctx:    ctx,
		cancel: cancel,
		drain:  make(chan struct{}),
		runs:   map[string]*Run{},
		owned:  map[string]int{},
		failed: map[string]time.Time{},
	}
}

// Find returns the session's run in this process, or nil.
func (r *Runner) Find(session, owner string) *Run {
	r.mu.Lock()
	defer r.mu.Unlock()
	if run := r.runs[session]; run != nil && run.owner == owner {
		return run
	}
	return nil
}

// Start runs a session of this owner if anything is due in it. It returns nil
// if this replica takes no more runs, and so leaves the session to a sweep.
func (r *Runner) Start(session, owner string) *Run {
	r.mu.Lock()
	defer r.mu.Unlock()
	run := r.runs[session]
	switch {
	case run != nil && run.owner == owner:
		run.again = true
		return run
	case run != nil || r.isDraining() || len(r.runs) >= r.cfg.MaxRuns || r.owned[owner] >= r.cfg.MaxOwnerRuns:
		return nil
	}
	run = &Run{session: session, owner: owner}
	r.runs[session] = run
	r.owned[owner]++
	r.wg.Go(func() { r.drive(run) })
	return run
}

func (r *Runner) drive(run *Run) {
	var oldest []byte // of the posts that the last run left
	for {
		err := r.runOnce(run)
		// A replica that posted as the run ended found the session busy, and left it to this one.
		var more bool
		if err == nil {
			posts, _ := r.cfg.Inbox.Posts(r.ctx, run.session) // if that fails, a sweep finds them
			more = len(posts) > 0
			if more && bytes.Equal(posts[0], oldest) && !r.isDraining() {
				err = errors.New("its runs end without taking its input")
			}
			if more {
				oldest = posts[0]
			}
		}
		if errors.Is(err, agent.ErrBusy) {
			err = nil
		}
		if err != nil {
			r.cfg.Logger.Error("cannot run the session", "session", run.session, "error", err)
		}
		if r.end(run, more, err) {
			return
		}
	}
}

func (r *Runner) isDraining() bool {
	select {
	case <-r.drain:
		return true
	default:
		return false
	}
}

// end reports whether the run is over.
func (r *Runner) end(run *Run, more bool, err error) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if (more || run.again) && err == nil && !r.isDraining() {
		run.again = false
		return false
	}
	delete(r.runs, run.session)
	r.owned[run.owner]--
	if r.owned[run.owner] == 0 {
		delete(r.owned, run.owner)
	}
	if err != nil {
		r.failed[run.session] = time.Now()
	}
	run.finish(err != nil)
	return true
}

// runOnce returns an error only if the journal does not say how the run ended.
func (r *Runner) runOnce(run *Run) (err error) {
	defer func() {
		if v := recover(); v != nil {
			err = fmt.Errorf("panic: %v", v)
		}
	}()
	in := agent.Input{Session: run.session, Owner: run.owner}
	if r.cfg.Prepare != nil {
		if err := r.cfg.Prepare(r.ctx, &in); err != nil {
			return fmt.Errorf("prepare: %w", err)
		}
	}
	in.IfDue = true
	in.Drain = r.drain
	for ev, runErr := range r.cfg.Agent.Stream(r.ctx, in) {
		run.add(ev)
		if runErr == nil {
			continue
		}
		if !r.recorded(run.session, runErr) {
			return runErr
		}
		if status := ev.Result.Status; status == agent.StatusFailed || status == agent.StatusLimit {
			r.cfg.Logger.Warn("a run ended early", "session", run.session, "status", status, "error", runErr)
		}
	}
	return nil
}

// recorded reports whether the session has ended with this error.
func (r *Runner) recorded(session string, runErr error) bool {
	if errors.Is(runErr, agent.ErrBusy) {
		return false
	}
	s, err := agent.Load(r.ctx, r.cfg.Agent.Store(), session)
	return r.ctx.Err() != nil || err == nil && s.Error != ""
}

// Sweep starts the sessions that nobody runs: those of a replica that died or
// was drained, and those with input that no run has taken.
func (r *Runner) Sweep(ctx context.Context) error {
	store := r.cfg.Agent.Store()
	filters := []agent.Filter{{Status: agent.StatusInterrupted}, {Status: agent.StatusReady}}
	posted, err := r.cfg.Inbox.Posted(ctx)
	if err != nil {
		return err
	}
	for _, id := range posted {
		if !r.has(id) { // otherwise its run takes the post
			filters = append(filters, agent.Filter{ID: id})
		}
	}
	r.forgetFailures()
	for _, filter := range filters {
		filter.AllOwners = true
		listed, err := store.List(ctx, filter)
		if err != nil {
			return err
		}
		for _, info := range listed {
			empty := info.Entries == 1 && filter.ID == ""
			if info.Status != agent.StatusRunning && !empty && !r.failedLately(info.ID) {
				r.Start(info.ID, info.Owner)
			}
		}
	}
	return nil
}

func (r *Runner) has(session string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.runs[session] != nil
}

func (r *Runner) forgetFailures() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for session, when := range r.failed {
		if time.Since(when) > retryAfter {
			delete(r.failed, session)
		}
	}
}

func (r *Runner) failedLately(session string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, failed := r.failed[session]
	return failed
}

// Drain ends every run at its next step, or cancels it after the timeout, and waits.
func (r *Runner) Drain(timeout time.Duration) {
	r.mu.Lock()
	if !r.isDraining() {
		close(r.drain)
	}
	r.mu.Unlock()
	deadline := time.AfterFunc(timeout, r.cancel)
	defer deadline.Stop()
	r.wg.Wait()
	r.cancel()
}
