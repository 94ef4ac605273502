package codemode

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/belay-go/belay/codemode/internal/engine"
	"github.com/belay-go/belay/internal/gate"
	"github.com/belay-go/belay/internal/journal"
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/tool"
)

// A script is one attempt at a call of run_code. It always starts from the
// top: a call that an earlier attempt made gets its recorded result. Results
// are given to the script in the order that the journal has them, so a replay
// sees what the first attempt saw.
type script struct {
	gate    *gate.Gate
	parent  *journal.Call
	offer   *gate.Offer
	process *engine.Process

	made        []*journal.Call
	outstanding []*journal.Call // made, and not yet given to the script
	now         int64
	output      strings.Builder

	running  int
	finished chan error   // once for each call that was set running
	alone    sync.RWMutex // held for writing by a tool that runs apart from others
	halt     error        // why the run cannot go on, once the running calls have ended
}

func runScript(ctx context.Context, code string, limits engine.Limits) (*tool.Result, error) {
	attempt := gate.FromContext(ctx)
	untilStop, cancel := attempt.Gate().UntilStop(ctx) // a stop ends the script, and lets its calls in flight finish
	defer cancel()
	process, err := engine.Start(untilStop, limits)
	if err != nil && ctx.Err() == nil && untilStop.Err() != nil {
		return nil, gate.Halt(context.Cause(untilStop))
	}
	if err != nil {
		return nil, stop(attempt, fmt.Errorf("start the script engine: %w", err))
	}
	defer process.Close()
	s := &script{
		gate:     attempt.Gate(),
		parent:   attempt.Call(),
		offer:    &gate.Offer{Tools: attempt.Offer().Tools.Driven()},
		process:  process,
		now:      attempt.Call().Time,
		finished: make(chan error),
	}
	end := s.run(ctx, code)
	for s.running > 0 {
		s.awaitCall()
	}

	switch {
	case ctx.Err() != nil && !attempt.Interrupted():
		end = engine.Step{Error: "the script was stopped: " + ctx.Err().Error()}
	case ctx.Err() != nil:
		return nil, gate.Halt(ctx.Err())
	case s.halt != nil:
		return nil, gate.Halt(s.halt)
	case untilStop.Err() != nil && end.Error != "":
		return nil, gate.Halt(context.Cause(untilStop))
	case end.Error == "" && (!end.Done || s.anyUnanswered()):
		return nil, gate.Halt(gate.ErrWaiting)
	}
	return report(end, s.output.String(), s.parent.Children), nil
}

// stop fails a script that has done nothing. One that has made calls is left for a later run.
func stop(attempt *gate.Attempt, err error) error {
	if attempt.Interrupted() || len(attempt.Call().Children) > 0 {
		return gate.Halt(err)
	}
	return err
}

// run takes the script as far as it can go, and returns its last step.
func (s *script) run(ctx context.Context, code string) engine.Step {
	step := s.process.Run(engine.Script{Code: code, Tools: s.offer.Tools.Names(), Seed: s.seed(), Now: s.now})
	for {
		s.output.WriteString(step.Output)
		for _, call := range step.Calls {
			if err := s.start(ctx, call); err != nil {
				return engine.Step{Error: err.Error()}
			}
		}
		if step.Done {
			return s.checkComplete(step)
		}
		if len(s.outstanding) == 0 {
			return engine.Step{Error: "the script waits for a promise that can never settle"}
		}
		next := s.nextResult()
		if next == nil || ctx.Err() != nil {
			return step
		}
		s.now = max(s.now, next.Finished)
		step = s.process.Settle(resultFor(next, s.now))
	}
}

// seed differs between scripts, and is the same in each replay of one.
func (s *script) seed() [4]uint32 {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %s %d", s.gate.Session(), s.parent.Key, s.parent.Time))
	var seed [4]uint32
	for i := range seed {
		seed[i] = binary.BigEndian.Uint32(sum[4*i:])
	}
	return seed
}

// start records one of the script's calls, and sets it running if the gate lets
// it through. It returns an error only if the script must fail.
func (s *script) start(ctx context.Context, call engine.Call) error {
	if s.halt != nil {
		return nil
	}
	seq := len(s.made) + 1
	request := llm.Call{ID: fmt.Sprintf("%s.%d", s.parent.ID, seq), Name: call.Name, Arguments: []byte(call.Arguments)}
	child, err := s.gate.AddChild(s.parent, seq, request, s.offer)
	if errors.Is(err, gate.ErrDiverged) {
		return err
	}
	if err != nil {
		s.halt = err
		return nil
	}
	s.made = append(s.made, child)
	s.outstanding = append(s.outstanding, child)
	if child.Result != nil {
		return nil
	}

	attempt, err := s.gate.Check(ctx, child, s.offer)
	s.halt = err
	if attempt != nil {
		s.running++
		go func() { s.finished <- s.send(ctx, attempt) }()
	}
	return nil
}

func (s *script) send(ctx context.Context, attempt *gate.Attempt) error {
	if attempt.Alone() {
		s.alone.Lock()
		defer s.alone.Unlock()
	} else {
		s.alone.RLock()
		defer s.alone.RUnlock()
	}
	return s.gate.Run(ctx, attempt)
}

func (s *script) awaitCall() {
	err := <-s.finished
	s.running--
	s.halt = cmp.Or(s.halt, err)
}

// nextResult waits for the outstanding call that finished first. It returns nil
// if none can finish in this attempt.
func (s *script) nextResult() *journal.Call {
	for s.halt == nil {
		if first := s.gate.FirstAnswered(s.outstanding); first != nil {
			s.outstanding = slices.DeleteFunc(s.outstanding, func(c *journal.Call) bool { return c == first })
			return first
		}
		if s.running == 0 {
			break
		}
		s.awaitCall()
	}
	return nil
}

// checkComplete fails a replay that ended before it had made all of its earlier calls.
func (s *script) checkComplete(end engine.Step) engine.Step {
	if end.Error == "" && len(s.made) < len(s.parent.Children) {
		end.Error = fmt.Sprintf("%v: it ended after %d of its %d calls", gate.ErrDiverged, len(s.made), len(s.parent.Children))
	}
	return end
}

// anyUnanswered reports whether a call that the script did not await still waits for a person.
func (s *script) anyUnanswered() bool {
	return slices.ContainsFunc(s.made, func(c *journal.Call) bool { return c.Result == nil })
}
