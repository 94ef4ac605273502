package agenthttp_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/agenthttp"
	at "github.com/belay-go/belay/agenttest"
)

// No body gets its sender more than they may decide, and one that is refused changes nothing.
func FuzzADecisionStaysWithinItsSendersRights(f *testing.F) {
	users := []string{"manager", "ann", "eve"}
	for user := range users {
		f.Add(uint8(user), `{"id":"ITEM","action":"approve","by":"the board","forSession":true}`)
		f.Add(uint8(user), `{"id":"ITEM","action":"reject","text":"no\u0000"}`)
	}
	f.Add(uint8(0), `{"id":"ITEM","action":"edit","arguments":{"amount":60}}`)
	f.Add(uint8(0), `{"id":"ITEM","action":"edit","arguments":{"amount":5000,"amount":1}}`)
	f.Add(uint8(0), `{"id":"ITEM","action":"edit","arguments":{"amount":5000,"Amount":1}}`)
	f.Add(uint8(0), `{"id":"ITEM","action":"respond","text":"done","arguments":null}`)
	f.Add(uint8(1), `{"id":"ITEM","action":"reject","Action":"approve"}`)
	f.Fuzz(func(t *testing.T, sender uint8, body string) {
		user := users[int(sender)%len(users)]
		model := at.NewModel(at.Call("refund", `{"amount":50}`), at.Say("Done."))
		s := newService(t, agent.Config{Model: model}, agenthttp.Config{})
		s.do("ann", "/chat", say("s", "m", "Refund me."), http.StatusOK)
		res := s.open(user, "/chat/s/decisions", " "+strings.ReplaceAll(body, "ITEM", s.pendingID("s")))
		reply := rest(t, res.Body)
		s.drain()
		session, err := agent.Load(t.Context(), s.agent.Store(), "s")
		must(t, err)

		if res.StatusCode != http.StatusAccepted {
			if res.StatusCode/100 != 4 || len(session.Pending) != 1 || len(session.Decisions) != 0 || s.refunds.Load() != 0 {
				t.Errorf("%s got %d %s, and the decisions are %+v", user, res.StatusCode, reply, session.Decisions)
			}
			return
		}
		d := session.Decisions[0]
		if d.By != user || d.ForSession || user == "eve" || user == "ann" && d.Action != agent.Reject {
			t.Errorf("%s decided %+v", user, d)
		}
		var edited map[string]float64 // as a server would read it, by the exact key
		if json.Unmarshal(d.Arguments, &edited) == nil && edited["amount"] > 100 {
			t.Errorf("%s raised the amount: %s", user, d.Arguments)
		}
		if (d.Action == agent.Reject || d.Action == agent.Respond) && s.refunds.Load() != 0 {
			t.Errorf("the refund ran after %+v", d)
		}
	})
}
