package agenthttp_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/agenthttp"
	at "github.com/belay-go/belay/agenttest"
	"github.com/belay-go/belay/mcphub"
	"github.com/belay-go/belay/mcphub/hubpool"
	"github.com/belay-go/belay/secret"
	"github.com/belay-go/belay/tool"
)

func TestWordsAreMaskedForWhatPrepareAdds(t *testing.T) {
	const token, key = "tok_9fK2mQ7xLp4Zr8Vw", "key_5Rt8Nw3Bd6Yc1Js"
	const words = "try " + token + " or " + key
	holding := func(credential string) *secret.Masker {
		masker := new(secret.Masker)
		masker.Add(secret.New(credential))
		return masker
	}
	pool := hubpool.New(hubpool.Config{For: func(context.Context, string) (mcphub.Config, error) {
		return mcphub.Config{Secrets: holding(token)}, nil
	}})
	t.Cleanup(func() { must(t, pool.Close()) })
	model := at.NewModel(at.Call("refund", `{"amount":5}`), at.Say("Not yet."), at.Say("Sorry."))
	model.About.Secrets = holding(key)
	prepare := func(_ context.Context, in *agent.Input) error {
		if in.Owner == "ann" {
			in.Tools = []tool.Set{pool.Tools(in.Owner)}
			in.Model = model
		}
		return nil
	}
	s := newService(t, agent.Config{Model: at.NewModel()}, agenthttp.Config{Prepare: prepare})

	shown := s.do("ann", "/chat", say("s", "1", words), http.StatusOK)
	shown += s.do("ann", "/ag-ui", sayInAGUI("s", "2", words), http.StatusOK)
	s.do("manager", "/chat/s/decisions", fmt.Sprintf(`{"id":%q,"action":"reject","text":%q}`, s.pendingID("s"), words), http.StatusAccepted)
	shown += s.do("ann", "/chat/s/stream?wait", "", http.StatusOK)
	shown += s.do("ann", "/chat/s", "", http.StatusOK) + s.do("ann", "/chat", "", http.StatusOK)

	entries, err := s.agent.Store().Read(t.Context(), "s")
	must(t, err)
	for where, text := range map[string]string{"the client's view": shown, "the journal": fmt.Sprintf("%s", entries)} {
		if strings.Contains(text, token) || strings.Contains(text, key) || !strings.Contains(text, "try [redacted] or [redacted]") {
			t.Errorf("%s is %s", where, text)
		}
	}
}

func TestWordsAreNotStoredUnlessPrepareSucceeds(t *testing.T) {
	prepare := func(context.Context, *agent.Input) error { return errors.New("backstage") }
	s := newService(t, agent.Config{Model: at.NewModel()}, agenthttp.Config{Prepare: prepare})
	if got := s.do("ann", "/chat", say("s", "m", "hi"), http.StatusServiceUnavailable); strings.Contains(got, "backstage") {
		t.Error(got)
	}
	s.do("ann", "/chat/s", "", http.StatusNotFound)
}
