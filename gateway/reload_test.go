package gateway

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/agenttest"
	"github.com/belay-go/belay/mcphub"
	"github.com/belay-go/belay/policy"
	"github.com/belay-go/belay/tool"
)

func TestAnIdleClientHearsOfANewRule(t *testing.T) {
	t.Parallel()
	s := newShop(t, "shop", oldRevision)
	s.returns("stock", "12")
	var current atomic.Pointer[policy.Policy]
	g := start(t, Config{Reload: func() (*policy.Policy, error) { return current.Load(), nil }}, s.entry)
	var heard recorder
	client := connect(t, g, oldRevision, &mcp.ClientOptions{
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { heard.add("changed") },
	})
	client.want("shop__stock", `{}`, "12")

	current.Store(rules(t, policy.Config{Deny: []string{"shop__refund"}}))
	heard.await(t, "changed")
	eventually(t, "the new list", func() bool { return client.tools() == "shop__stock" })
	client.want("shop__refund", `{}`, "Unknown tool")
	s.ran.want(t, "")
}

func TestNewServersLeaveTheOthersAlone(t *testing.T) {
	t.Parallel()
	kept := newShop(t, "kept", oldRevision)
	kept.add("session", func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return text(req.Session.ID()), nil
	})
	changed := newShop(t, "changed", oldRevision)
	finish := make(chan struct{})
	changed.add("slow", func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		changed.ran.add("started")
		<-finish
		return text("finished"), nil
	})
	stuck := make(chan struct{})
	silent := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-stuck }))
	defer silent.Close()
	defer close(stuck)

	hub := newHub(t, kept.entry, changed.entry)
	client := connect(t, start(t, Config{Tools: []tool.Set{hub}}), oldRevision, nil)
	session := client.call("kept__session", `{}`)
	underWay := make(chan string)
	go func() { underWay <- client.call("changed__slow", `{}`) }()
	changed.ran.await(t, "started")

	changed.entry.BlockedTools = []string{"refund"}
	added := newShop(t, "added", newRevision)
	err := hub.SetServers([]mcphub.Server{kept.entry, changed.entry, added.entry, {Name: "silent", URL: silent.URL, ConnectTimeout: 10 * patience}})
	if err != nil {
		t.Fatal(err)
	}
	close(finish)
	if got := <-underWay; got != "finished" {
		t.Errorf("the call under way gave %q", got)
	}
	client.want("kept__session", `{}`, session)
	client.want("added__refund", `{}`, "refunded")
	client.want("changed__refund", `{}`, "Unknown tool")
	changed.ran.want(t, "started")
}

func TestAPinThatAnotherProcessAcceptsIsFollowed(t *testing.T) {
	t.Parallel()
	s := newShop(t, "shop", oldRevision)
	s.entry.Pin = true
	cfg := mcphub.Config{Servers: []mcphub.Server{s.entry}, Store: mcphub.NewFileStore(t.TempDir())}
	other := must(mcphub.New(cfg))(t)
	defer other.Close()
	must(other.Refresh(t.Context()))(t)
	s.returns("stock", "12")

	hub := must(mcphub.New(cfg))(t)
	t.Cleanup(func() { _ = hub.Close() })
	if _, err := hub.Refresh(t.Context()); !errors.Is(err, mcphub.ErrUntrusted) {
		t.Fatalf("the new tool is not withheld: %v", err)
	}
	client := connect(t, start(t, Config{Tools: []tool.Set{hub}}), oldRevision, nil)
	client.want("shop__stock", `{}`, `has changed since the server "shop" was pinned`)
	client.want("shop__stocks", `{}`, "Unknown tool")
	connect(t, start(t, Config{Tools: []tool.Set{hub}, NoPrefix: true}), newRevision, nil).want("stock", `{}`, "is withheld")
	searching := connect(t, start(t, Config{Tools: []tool.Set{hub}, ToolSearch: agent.SearchOn}), oldRevision, nil)
	searching.want("call_tool", `{"name":"shop__stock"}`, "is withheld")
	changes := must(other.Changes(t.Context(), "shop"))(t)
	if err := errors.Join(other.Accept(t.Context(), changes), hub.SetServers(cfg.Servers)); err != nil {
		t.Fatal(err)
	}
	client.want("shop__stock", `{}`, "12")
}

func TestNoAgentTakesOverAClientsSession(t *testing.T) {
	t.Parallel()
	s := newShop(t, "shop", oldRevision)
	s.entry.Approval = tool.Ask
	store := agent.NewMemoryStore()
	client := connect(t, start(t, Config{Store: store, ApprovalWait: -1}, s.entry), oldRevision, nil)
	client.want("shop__refund", `{}`, "pending")
	approved := approveNext(t, store)

	a := must(agent.New(agent.Config{Model: agenttest.NewModel(agenttest.Say("hello")), Store: store}))(t)
	if _, err := a.Run(t.Context(), agent.Input{Session: approved.Session, Prompt: "go on"}); !errors.Is(err, agent.ErrInvalidInput) {
		t.Errorf("the run ended with %v", err)
	}
	client.want("shop__refund", `{}`, "refunded")
}
