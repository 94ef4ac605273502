package agenthttp_test

import (
	"bufio"
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/agenthttp"
	at "github.com/belay-go/belay/agenttest"
	"github.com/belay-go/belay/deep"
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/tool"
)

func TestARunOutlivesItsConnection(t *testing.T) {
	release := make(chan struct{})
	model := at.NewModel(stalling("First try", release))
	s := newService(t, agent.Config{Model: model}, agenthttp.Config{})
	other := newService(t, agent.Config{Model: model, Store: s.agent.Store()}, agenthttp.Config{})
	other.drain() // so that it is not the one to run the session
	res := s.open("ann", "/chat", say("s", "m", "hi"))
	readUntil(t, bufio.NewReader(res.Body), "First try")
	must(t, res.Body.Close())

	again := bufio.NewReader(s.open("ann", "/chat", say("s", "m", "hi")).Body)
	readUntil(t, again, "First try")
	close(release)
	wantText(t, rest(t, again), `"void":true`, "text-start", "Another ", `"status":"done"`, "[DONE]")
	wantText(t, other.do("ann", "/chat/s/stream", "", http.StatusOK), `"messageId":"reply-m"`, "Another answer.")
	if n := len(model.Requests()); n != 1 {
		t.Errorf("the model was asked %d times", n)
	}
}

func TestAnotherReplicaTakesOverAfterADrain(t *testing.T) {
	s := newService(t, agent.Config{Model: at.NewModel(stalling("Well", nil))}, agenthttp.Config{DrainTimeout: time.Millisecond})
	stream := bufio.NewReader(s.open("ann", "/ag-ui", sayInAGUI("s", "m", "hi")).Body)
	readUntil(t, stream, "Well")
	s.drain()
	wantText(t, rest(t, stream), `"code":"reconnect"`)
	other := newService(t, agent.Config{Model: at.NewModel(at.Say("Hello.")), Store: s.agent.Store()}, agenthttp.Config{})
	wantText(t, other.do("ann", "/ag-ui", `{"threadId":"s"}`, http.StatusOK), "RUN_STARTED", "Hello.", "RUN_FINISHED")
}

func TestASecondMessageGetsItsOwnReply(t *testing.T) {
	release := make(chan struct{})
	s := newService(t, agent.Config{Model: at.NewModel(stalling("Hm", release), at.Say("Second."))}, agenthttp.Config{})
	first := bufio.NewReader(s.open("ann", "/chat", say("s", "m1", "one")).Body)
	readUntil(t, first, "Hm")
	second := s.open("ann", "/chat", say("s", "m2", "two"))
	wantText(t, s.do("ann", "/chat/s", "", http.StatusOK), `"id":"m2","role":"user","metadata":{"queued":true}`)
	close(release)
	if got := rest(t, first); !strings.Contains(got, "Another") || strings.Contains(got, "Second") {
		t.Error(got)
	}
	wantText(t, rest(t, second.Body), "reply-m2", "Second.")
}

func TestTheOwnerAnswersASubagentsQuestion(t *testing.T) {
	model := at.NewModel(at.Call("task", `{"agent":"general","prompt":"find out"}`),
		at.Together(at.Say("backstage"), at.Call("ask_user", `{"question":"Which order?"}`)), at.Say("It is 17."), at.Say("Found it."))
	s := newService(t, agent.Config{Model: model, Middleware: []agent.Middleware{deep.Subagents(), deep.Questions()}}, agenthttp.Config{})
	stream := s.do("ann", "/ag-ui", sayInAGUI("s", "m", "hi"), http.StatusOK)
	wantText(t, stream, `"toolCallName":"task"`, `"toolCallName":"ask_user"`, `"message":"Which order?","reason":"input_required"`)
	stream += s.do("ann", "/ag-ui", resume("s", s.pendingID("s"), `"17"`), http.StatusOK)
	wantText(t, stream, `"content":"17"`, "Found it.")
	if strings.Contains(stream, "backstage") {
		t.Error("the sub-agent's words were shown")
	}
}

func TestTheLoopsWordsAreNotShown(t *testing.T) {
	prepare := func(_ context.Context, in *agent.Input) error {
		in.Validate = func(_ context.Context, answer string) error {
			if answer != "Right." {
				return errors.New("backstage")
			}
			return nil
		}
		return nil
	}
	s := newService(t, agent.Config{Model: at.NewModel(at.Say("Wrong."), at.Say("Right."))}, agenthttp.Config{Prepare: prepare})
	shown := s.do("ann", "/ag-ui", sayInAGUI("s", "m", "hi"), http.StatusOK) + s.do("ann", "/chat/s", "", http.StatusOK)
	if strings.Contains(shown, "backstage") || !strings.Contains(shown, "Right.") {
		t.Error(shown)
	}
}

func TestAFailureEndsTheStreamWithoutItsCause(t *testing.T) {
	for name, test := range map[string]struct {
		prepare func(*agent.Input) error
		want    string
	}{
		"model":    {func(*agent.Input) error { return nil }, "failed"},
		"prepare":  {func(*agent.Input) error { return errors.New("backstage") }, "failed"},
		"panic":    {func(*agent.Input) error { panic("backstage") }, "failed"},
		"settings": {func(in *agent.Input) error { in.Tools = []tool.Set{nil}; return nil }, "failed"},
		"budget":   {func(in *agent.Input) error { in.Budget = &agent.Budget{Account: "backstage"}; return nil }, "limit"},
	} {
		var stored atomic.Bool
		prepare := func(_ context.Context, in *agent.Input) error {
			if !stored.Swap(true) { // the first call is for the message, and not the run
				return nil
			}
			return test.prepare(in)
		}
		s := newService(t, agent.Config{Model: at.NewModel(at.Fail(errors.New("backstage")))}, agenthttp.Config{Prepare: prepare})
		if got := s.do("ann", "/chat", say("s", "m", "hi"), http.StatusOK); !strings.Contains(got, `"errorText":"`+test.want) || strings.Contains(got, "backstage") {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestFilesReachTheModelAndTheHistory(t *testing.T) {
	model := at.NewModel(at.Say("One."), at.Say("Two."))
	s := newService(t, agent.Config{Model: model}, agenthttp.Config{})
	s.do("ann", "/chat", `{"id":"s","messages":[{"role":"user","parts":[{"type":"file","url":"data:text/plain;base64,b25l"}]}]}`, http.StatusOK)
	stream := s.do("ann", "/ag-ui", `{"threadId":"s","messages":[{"role":"user","content":
		[{"type":"document","source":{"type":"data","mimeType":"text/plain","value":"dHdv"}}]}]}`, http.StatusOK)
	wantText(t, stream, `"value":"b25l"`, `"value":"dHdv"`)
	wantText(t, s.do("ann", "/chat/s", "", http.StatusOK), "data:text/plain;base64,b25l", "data:text/plain;base64,dHdv")
	if seen := model.Requests()[1].Messages; string(seen[0].Parts[0].File.Data)+string(seen[2].Parts[0].File.Data) != "onetwo" {
		t.Errorf("%+v", seen)
	}
}

func TestBadRequestsAreRefused(t *testing.T) {
	check := func(_ context.Context, m *llm.Message) error {
		if m.Text() == "taboo" {
			return errors.New("not that")
		}
		return nil
	}
	model := at.NewModel(stalling("Hm", nil), stalling("Hm", nil))
	s := newService(t, agent.Config{Model: model, CheckInput: check},
		agenthttp.Config{MaxBodyBytes: 1000, MaxStreams: 2, MaxOwnerStreams: 1, DrainTimeout: time.Millisecond})
	for _, test := range []struct {
		path, body string
		status     int
		want       string
	}{
		{"/chat", "{", 400, "JSON"},
		{"/chat", "{}", 400, `needs an "id"`},
		{"/chat", say("s", "m", " "), 400, "no text"},
		{"/chat", say("s\n", "m", "hi"), 400, "printable"},
		{"/chat", say("s", "m", strings.Repeat("x", 1000)), 413, "1000 bytes"},
		{"/chat", say("s", "m", "taboo"), 422, "not that"},
		{"/chat", `{"id":"s","trigger":"regenerate-message","messages":[{"role":"user"}]}`, 400, "rewritten"},
		{"/chat", `{"id":"s","messages":[{"role":"user","parts":[{"type":"file","url":"https://files.example/a.png"}]}]}`, 400, "data: URL"},
		{"/ag-ui", `{"threadId":"s","messages":[{"role":"user","content":7}]}`, 400, "content"},
		{"/chat/s/messages", "{}", 400, "a message"},
		{"/chat?limit=0", "", 400, "limit"},
		{"/chat?before=yesterday", "", 400, "before"},
	} {
		wantText(t, s.do("ann", test.path, test.body, test.status), test.want)
	}
	wantText(t, s.do("ann", "/chat", "", http.StatusOK), "[]")

	form, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.url+"/chat", strings.NewReader(say("s", "m", "hi")))
	must(t, err)
	form.Header = http.Header{"X-User": {"ann"}, "Content-Type": {"text/plain"}}
	res, err := http.DefaultClient.Do(form)
	must(t, err)
	defer res.Body.Close()
	if res.StatusCode != http.StatusUnsupportedMediaType {
		t.Errorf("a form got %s", res.Status)
	}

	s.open("ann", "/chat", say("a", "m", "hi"))
	s.do("ann", "/chat", say("b", "m", "hi"), http.StatusTooManyRequests)
	s.open("bob", "/chat", say("c", "m", "hi"))
	s.do("cy", "/chat", say("d", "m", "hi"), http.StatusServiceUnavailable)
}
