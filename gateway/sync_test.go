package gateway

import (
	"context"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/internal/ledger"
	"github.com/belay-go/belay/policy"
	"github.com/belay-go/belay/tool"
)

// A syncRecorder notes the kind of each append's last entry, with a "?" if it need not be synced.
type syncRecorder struct {
	agent.Store
	appends *recorder
}

func (s syncRecorder) Open(ctx context.Context, id string) (agent.Journal, error) {
	j, err := s.Store.Open(ctx, id)
	return syncJournal{j, s.appends}, err
}

type syncJournal struct {
	agent.Journal
	appends *recorder
}

func (j syncJournal) Append(ctx context.Context, info agent.SessionInfo, entries ...[]byte) error {
	kind := gjson.GetBytes(entries[len(entries)-1], "kind").Str
	if !ledger.NeedsSync(ctx) {
		kind += "?"
	}
	j.appends.add(kind)
	return j.Journal.Append(ctx, info, entries...)
}

func TestAPowerCutCanLoseOnlyAPlainResult(t *testing.T) {
	t.Parallel()
	s := newShop(t, "shop", oldRevision)
	s.returns("stock", "12")
	s.returns("customers", "Ada")
	s.entry.ToolApproval = map[string]tool.Mode{"refund": tool.Ask}
	s.entry.ToolLabels = map[string]tool.Labels{"customers": {Private: new(true)}}
	for _, c := range []struct{ tool, arguments, appends string }{
		{"stock", `{}`, "start|result?"},
		{"stock", `{"of":"gold"}`, "result"},
		{"customers", `{}`, "start|result"},
		{"refund", `{}`, "ask|decision|start|result"},
	} {
		store := syncRecorder{agent.NewMemoryStore(), new(recorder)}
		g := start(t, Config{Store: store, Policy: rules(t, policy.Config{Deny: []string{"shop__stock(*:gold)"}})}, s.entry)
		connect(t, g, oldRevision, answering("accept", new(recorder))).call("shop__"+c.tool, c.arguments)
		store.appends.want(t, c.appends)
	}
}
