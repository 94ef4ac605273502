//go:build unix

package crashtest

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/internal/cli/sqlitefile"
	"github.com/belay-go/belay/internal/testkit/fakemodel"
)

// Each call of drillScript carries the time, a random number and the order in
// which earlier calls ended, so a replay that differed in any would diverge.
const drillScript = `
const ended = [];
const call = (name, step) => tools[name]({step, note: [Date.now(), Math.random(), ...ended.map(e => e.step)].join()})
  .then(result => ended.push({step, result}), error => ended.push({step, error: error.message}));
await Promise.all([call("s__look", 1).then(() => call("s__look", 2)), call("s__look", 3), call("s__look", 4)]);
await Promise.all([call("s__send", 5), call("s__send", 6), call("s__drop", 7), call("s__look", 8).then(() => call("s__send", 9))]);
await Promise.all([call("s__look", 10), call("s__look", 11)]);
return ended;`

const (
	drillSteps   = 11
	rejectedStep = 6
	deniedStep   = 7
)

type drillTotals struct{ kills, inScript, sessions, calls, unknown atomic.Int64 }

// A scriptDrill takes one session of drillScript to its end, through many kills.
type scriptDrill struct {
	*fixture
	random *rand.Rand
	totals *drillTotals

	// The fixture's mutex guards these.
	received map[int]int // by step
	approved map[int]bool
	onCall   func()
}

func TestKillScripts(t *testing.T) {
	t.Parallel()
	kills, err := strconv.ParseInt(cmp.Or(os.Getenv("BELAY_TEST_KILLS"), "20"), 10, 64)
	must(t, err)
	var totals drillTotals
	var next atomic.Uint64
	var workers sync.WaitGroup
	for range 1 + kills/50 {
		workers.Go(func() {
			for totals.kills.Load() < kills && !t.Failed() {
				seed := next.Add(1)
				t.Run(fmt.Sprint("seed", seed), func(t *testing.T) { newScriptDrill(t, seed, &totals).finish() })
			}
		})
	}
	workers.Wait()
	t.Logf("%d kills (%d inside a script): %d scripts finished, %d calls made, %d unknown outcomes",
		totals.kills.Load(), totals.inScript.Load(), totals.sessions.Load(), totals.calls.Load(), totals.unknown.Load())
}

func newScriptDrill(t *testing.T, seed uint64, totals *drillTotals) *scriptDrill {
	d := &scriptDrill{
		fixture: &fixture{T: t, home: t.TempDir()}, random: rand.New(rand.NewPCG(seed, 1)), totals: totals,
		received: map[int]int{}, approved: map[int]bool{},
	}
	arguments, err := json.Marshal(map[string]string{"code": drillScript})
	must(t, err)
	model, err := fakemodel.New("call run_code " + string(arguments) + "\n---\nsay $RESULTS")
	must(t, err)
	tools := mcp.NewServer(&mcp.Implementation{Name: "counter"}, nil)
	for _, name := range []string{"look", "send", "drop"} {
		mcp.AddTool(tools, &mcp.Tool{Name: name}, d.receive)
	}
	mux := http.NewServeMux()
	mux.Handle("/mcp", mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return tools }, nil))
	mux.Handle("/v1/", model)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	d.url = server.URL

	config := `{"mcpServers": {"s": {"url": "` + d.url + `/mcp", "required": true, "connectTimeout": "10m",
		"approval": "ask", "toolApproval": {"look": "approve", "drop": "deny"}}}}`
	must(t, os.WriteFile(filepath.Join(d.home, "config.json"), []byte(config), 0o600))
	return d
}

type drillArguments struct {
	Step int    `json:"step"`
	Note string `json:"note"`
}

func (d *scriptDrill) receive(_ context.Context, req *mcp.CallToolRequest, in drillArguments) (*mcp.CallToolResult, any, error) {
	d.mu.Lock()
	d.received[in.Step]++
	if d.received[in.Step] > 1 {
		d.Errorf("step %d ran again", in.Step)
	}
	if req.Params.Name != "look" && !d.approved[in.Step] {
		d.Errorf("step %d got past the gate", in.Step)
	}
	d.onCall()
	d.mu.Unlock()
	time.Sleep(rand.N(3 * time.Millisecond)) // so that parallel calls end in any order
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprint("did ", in.Step)}}}, nil, nil
}

func (d *scriptDrill) finish() {
	const session = "s"
	var entries [][]byte
	for range 200 {
		state := d.load(session)
		if state != nil && state.Status == agent.StatusDone {
			d.check(state.Output)
			return
		}
		killed := d.runOrKill(d.nextCommand(session, state))
		before := entries
		entries = d.entries(session)
		if len(entries) < len(before) || !slices.EqualFunc(before, entries[:len(before)], bytes.Equal) {
			d.Fatal("an entry was lost")
		}
		if !killed {
			continue
		}
		d.totals.kills.Add(1)
		// The script itself has the one result that no call of it has.
		if occurrences(entries, `"kind":"start"`) > 0 && occurrences(entries, `"kind":"result"`) <= drillSteps {
			d.totals.inScript.Add(1)
		}
		d.expireLease()
	}
	d.Fatal("the session makes no progress")
}

// load returns nil if nothing of the session is stored.
func (d *scriptDrill) load(session string) *agent.Session {
	file, err := sqlitefile.Open(d.Context(), d.database())
	must(d.T, err)
	defer file.Close()
	state, err := agent.Load(d.Context(), file, session)
	if errors.Is(err, agent.ErrNotFound) {
		return nil
	}
	must(d.T, err)
	return state
}

// nextCommand decides one pending call at most, so that others wait while it runs.
func (d *scriptDrill) nextCommand(session string, state *agent.Session) *exec.Cmd {
	if state == nil {
		return d.run(session, "--code-mode")
	}
	if len(state.Pending) == 0 {
		return d.belay("resume", session)
	}
	item := state.Pending[d.random.IntN(len(state.Pending))]
	var in drillArguments
	must(d.T, json.Unmarshal(item.Arguments, &in))
	if in.Step == rejectedStep {
		return d.belay("resume", session, "--reject", item.ID)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.approved[in.Step] = true
	return d.belay("resume", session, "--approve", item.ID)
}

// runOrKill kills cmd a while after its start or after one of its calls, unless it ends first.
func (d *scriptDrill) runOrKill(cmd *exec.Cmd) (killed bool) {
	callsLeft := d.random.IntN(4)
	delay := time.Duration(math.Pow(500, d.random.Float64()) * float64(100*time.Microsecond))
	due := make(chan struct{})
	if callsLeft == 0 {
		delay = time.Duration(d.random.Int64N(int64(200 * time.Millisecond))) // the start and the replay
		close(due)
	}
	d.mu.Lock()
	d.onCall = func() {
		callsLeft--
		if callsLeft == 0 {
			close(due)
		}
	}
	d.mu.Unlock()

	var output bytes.Buffer
	cmd.Stderr = &output
	must(d.T, cmd.Start())
	const exitPaused = 3
	if err := waitOrKill(cmd, due, delay); err != nil && cmd.ProcessState.Exited() && cmd.ProcessState.ExitCode() != exitPaused {
		d.Fatalf("%v: %v\n%s", cmd.Args[1:], err, &output)
	}
	return !cmd.ProcessState.Exited()
}

// expireLease spares the wait for a dead process's lease, which TestKillAndResume sits out.
func (d *scriptDrill) expireLease() {
	db, err := sql.Open("sqlite", d.database())
	must(d.T, err)
	defer db.Close()
	_, err = db.ExecContext(d.Context(), "DELETE FROM belay_leases")
	must(d.T, err)
}

// check compares what the script says of each call with what the server saw.
func (d *scriptDrill) check(answer string) {
	var ended []struct {
		Step          int
		Result, Error string
	}
	_, list, _ := strings.Cut(answer, `[{"step"`)
	if err := json.NewDecoder(strings.NewReader(`[{"step"` + list)).Decode(&ended); err != nil || len(ended) != drillSteps {
		d.Fatalf("the script did not finish: %s", answer)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, e := range ended {
		isRefused := e.Step == rejectedStep || e.Step == deniedStep
		switch {
		case isRefused && e.Error != "" && !strings.Contains(e.Error, "outcome unknown"):
		case !isRefused && e.Result == fmt.Sprint("did ", e.Step) && d.received[e.Step] == 1:
		case !isRefused && strings.Contains(e.Error, "outcome unknown"):
			d.totals.unknown.Add(1)
		default:
			d.Errorf("the script saw %+v, and the server %d calls", e, d.received[e.Step])
		}
	}
	d.totals.sessions.Add(1)
	d.totals.calls.Add(int64(len(d.received)))
}
