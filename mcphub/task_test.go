package mcphub_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belay-go/belay/tool"
)

// tasked has a tool that starts a task, whose polls get the states in turn.
func tasked(revision string, states ...string) *fake {
	var polls atomic.Int64
	const task = `"taskId":"t1","pollInterval":1,"pollIntervalMs":1`
	return &fake{revision: revision, capabilities: `{"tools":{},"tasks":{"requests":{"tools":{"call":{}}}}}`, tools: []string{`{"name":"echo","execution":{"taskSupport":"required"}}`}, on: func(r *request) bool {
		switch {
		case r.calls("echo") && revision == stateless:
			return r.reply(`{"resultType":"task",` + task + `}`)
		case r.calls("echo") && r.Params.Task != nil:
			return r.reply(`{"task":{` + task + `}}`)
		case r.Method == "tasks/get":
			return r.reply(`{` + task + `,` + states[min(int(polls.Add(1)), len(states))-1] + `}`)
		case r.Method == "tasks/result":
			return r.text("old result")
		}
		return r.Params.TaskID == "t1" && r.reply("{}")
	}}
}

func TestTasks(t *testing.T) {
	t.Parallel()
	const working, needsInput = `"status":"working","statusMessage":"digging"`, `"status":"input_required","inputRequests":{"a":` + formRequest + `}`
	var said string
	res, err := open(t, tasked(stateful, working, working, `"status":"completed"`).http(t)).Call(within(t),
		&tool.Call{Name: "s__echo", Progress: func(p tool.Progress) { said += p.Message }})
	check(t, err)
	equal(t, said+", "+res.Text(), "digging, old result")

	f := tasked(stateless, working, needsInput, needsInput, `"status":"completed","result":{"structuredContent":{"z":1,"a":2}}`)
	s := f.http(t)
	res, err = answer(t, s, paused(t, callErr(t, open(t, s), "echo", "")), tool.Answer{Text: formAnswer})
	check(t, err)
	equal(t, string(res.Structured), `{"z":1,"a":2}`)
	equal(t, fmt.Sprint(len(f.got("tools/call")), len(f.got("tasks/update"))), "1 1")
	update := f.got("tasks/update")[0]
	equal(t, update.header.Get("Mcp-Name")+string(update.Params.InputResponses), `t1{"a":`+formAccepted+`}`)
	var capabilities struct{ Extensions map[string]any }
	check(t, json.Unmarshal(update.Params.Meta["io.modelcontextprotocol/clientCapabilities"], &capabilities))
	contains(t, fmt.Sprint(capabilities), "io.modelcontextprotocol/tasks")

	fails(t, callErr(t, open(t, tasked(stateless, `"status":"failed","error":{"message":"disk full"}`).http(t)), "echo", ""), nil, "disk full")

	f = tasked(stateless, working)
	s = f.http(t)
	s.CallTimeout = time.Second
	fails(t, callErr(t, open(t, s), "echo", ""), tool.ErrUnknownOutcome, "call timeout")
	eventually(t, "tasks/cancel", func() bool { return len(f.got("tasks/cancel")) == 1 })
}

func TestTaskOutlastsFailedPolls(t *testing.T) {
	t.Parallel()
	for faults, finishes := range map[int64]bool{3: true, 99: false} {
		synctest.Test(t, func(t *testing.T) {
			var polls atomic.Int64
			f := tasked(stateless, `"status":"completed","result":{}`)
			f.intercept = func(w http.ResponseWriter, _ *http.Request, r *request) bool {
				return r.Method == "tasks/get" && polls.Add(1) <= faults && status(w, 503, "")
			}
			_, err := try(t, open(t, f.inMemory("s")), "echo", "")
			equal(t, err == nil, finishes)
			if !finishes {
				fails(t, err, tool.ErrUnknownOutcome, "HTTP 503")
			}
			equal(t, len(f.got("tools/call")), 1)
		})
	}
}

func TestAbandonedTaskIsCancelled(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := tasked(stateless, `"status":"input_required","inputRequests":{"a":{"method":"sampling/createMessage"}}`)
		on := f.on
		f.on = func(r *request) bool {
			send := r.send
			r.send = func(message string) { send(strings.ReplaceAll(message, "t1", "é")) }
			return on(r)
		}
		fails(t, callErr(t, open(t, f.inMemory("s")), "echo", ""), tool.ErrUnknownOutcome, "does not offer")
		synctest.Wait()
		equal(t, len(f.got("tasks/cancel")), 1)
		equal(t, f.got("tasks/cancel")[0].header.Get("Mcp-Name"), "=?base64?w6k=?=")
	})
}

func TestOldTasks(t *testing.T) {
	t.Parallel()
	undeclared := tasked(stateful, `"status":"completed"`)
	undeclared.capabilities = `{"tools":{},"tasks":{"list":{}}}`
	equal(t, call(t, open(t, undeclared.http(t)), "echo", "").Text(), "echo {}")

	failed := tasked(stateful, `"status":"failed"`)
	on := failed.on
	failed.on = func(r *request) bool { return r.Method == "tasks/result" && r.fail(-32603, "disk full") || on(r) }
	err := callErr(t, open(t, failed.http(t)), "echo", "")
	fails(t, err, nil, "disk full")
	equal(t, errors.Is(err, tool.ErrUnknownOutcome), false)
}
