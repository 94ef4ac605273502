//go:build unix

package crashtest

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"
)

// killAt starts a session, and kills it a while after its nth request or call
// has arrived; for 0, after its start. It reports false if the run ended first.
func (f *fixture) killAt(session string, n int, delay time.Duration) bool {
	due := make(chan struct{})
	countDown := func() {
		n--
		if n == -1 {
			close(due)
		}
	}
	countDown()
	f.mu.Lock()
	f.onStep[session] = countDown
	f.mu.Unlock()

	cmd := f.run(session, "--yes")
	if err := cmd.Start(); err != nil {
		f.Error(err)
		return false
	}
	err := waitOrKill(cmd, due, delay)
	if err != nil && cmd.ProcessState.Exited() {
		f.Errorf("%s failed before its kill: %v", session, err)
	}
	return !cmd.ProcessState.Exited()
}

func TestKillAndResume(t *testing.T) {
	t.Parallel()
	kills, err := strconv.Atoi(cmp.Or(os.Getenv("BELAY_TEST_KILLS"), "12"))
	must(t, err)
	f := newFixture(t)
	random := rand.New(rand.NewPCG(1, 1))

	var mu sync.Mutex
	var finished, calls, repeats, unknown, early int
	var resuming sync.WaitGroup // each waits out a lease, so they go side by side
	slots := make(chan struct{}, 50)
	for n, killed := 0, 0; killed < kills && !t.Failed(); n++ {
		const steps = callsPerSession + 4 // with the model's turns
		session := fmt.Sprint("s", n)
		step := random.IntN(steps + 1)
		delay := time.Duration(random.IntN(4000)) * time.Microsecond
		if step == 0 {
			delay *= 10 // starting takes longer than a step
		}
		if !f.killAt(session, step, delay) {
			continue
		}
		killed++
		slots <- struct{}{}
		resuming.Go(func() {
			defer func() { <-slots }()
			before := f.entries(session)
			again := f.belay("resume", session, "--yes")
			f.wantRecorded(session, before)
			if len(before) == 0 {
				again = f.run(session, "--yes")
			}
			code, out := exit(again)
			after := f.entries(session)
			made, repeated, _ := f.callCounts(session)
			lost := occurrences(after, "outcome unknown")
			switch {
			case code != 0 || occurrences(after, `"finished"`) == 0:
				t.Errorf("%s did not finish: %s", session, out)
			case len(after) < len(before) || !slices.EqualFunc(before, after[:len(before)], bytes.Equal):
				t.Errorf("%s lost an entry", session)
			case repeated > 0 || made+lost < callsPerSession || occurrences(after, `"kind":"result"`) != callsPerSession:
				t.Errorf("%s made %d calls, with %d repeats and %d unknown outcomes", session, made, repeated, lost)
			}
			mu.Lock()
			defer mu.Unlock()
			calls = calls + made
			repeats = repeats + repeated
			unknown = unknown + lost
			if code == 0 {
				finished++
			}
			if len(before) == 0 {
				early++
			}
		})
	}
	resuming.Wait()
	t.Logf("%d kills (%d before the first entry): %d sessions finished, %d calls made, %d repeats, %d unknown outcomes", kills, early, finished, calls, repeats, unknown)
}

// waitOrKill waits for a started command, and kills it if it still runs delay after due is closed.
func waitOrKill(cmd *exec.Cmd, due <-chan struct{}, delay time.Duration) error {
	ended := make(chan struct{})
	defer close(ended)
	go func() {
		select {
		case <-due:
			time.Sleep(delay)
			_ = cmd.Process.Kill()
		case <-ended:
		}
	}()
	return cmd.Wait()
}
