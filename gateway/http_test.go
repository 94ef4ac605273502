package gateway

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/internal/testkit/testenv"
	"github.com/belay-go/belay/mcphub"
	"github.com/belay-go/belay/mcphub/hubpool"
	"github.com/belay-go/belay/secret"
	"github.com/belay-go/belay/sqlstore"
	"github.com/belay-go/belay/tool"
)

// verifyName takes "token-of-NAME".
func verifyName(_ context.Context, token string, _ *http.Request) (*auth.TokenInfo, error) {
	name, ok := strings.CutPrefix(token, "token-of-")
	if !ok {
		return nil, auth.ErrInvalidToken
	}
	return &auth.TokenInfo{UserID: name, Expiration: time.Now().Add(time.Hour)}, nil
}

func listen(t *testing.T, g *Gateway) string {
	server := httptest.NewServer(g.Handler(verifyName))
	t.Cleanup(server.Close)
	return server.URL
}

// A balancer signs each request, and sends it to the next replica.
type balancer struct {
	user     string
	replicas []string

	mu   sync.Mutex
	sent int
}

func (b *balancer) RoundTrip(r *http.Request) (*http.Response, error) {
	b.mu.Lock()
	b.sent++
	replica := b.replicas[b.sent%len(b.replicas)]
	b.mu.Unlock()
	r = r.Clone(r.Context())
	r.URL.Host = strings.TrimPrefix(replica, "http://")
	r.Header.Set("Authorization", "Bearer token-of-"+b.user)
	return http.DefaultTransport.RoundTrip(r)
}

func dialAs(t *testing.T, user, revision string, opts *mcp.ClientOptions, replicas ...string) peer {
	client := &http.Client{Transport: &balancer{user: user, replicas: replicas}}
	return dial(t, &mcp.StreamableClientTransport{Endpoint: replicas[0], HTTPClient: client}, revision, opts)
}

const initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"c","version":"1"}}}`

func post(t *testing.T, url, body string, header ...string) (status int, session string) {
	r := must(http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body)))(t)
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("Accept", "application/json, text/event-stream")
	r.Header.Set("Authorization", "Bearer token-of-ann")
	for i := 0; i < len(header); i += 2 {
		r.Header.Set(header[i], header[i+1])
	}
	r.Host = r.Header.Get("Host")
	res, err := http.DefaultClient.Do(r)
	if err != nil {
		t.Fatal(err)
	}
	defer res.Body.Close()
	return res.StatusCode, res.Header.Get("Mcp-Session-Id")
}

var noop = tool.Func("noop", "", func(context.Context, struct{}) (string, error) { return "", nil })

func TestHTTPIsClosed(t *testing.T) {
	t.Parallel()
	url := listen(t, start(t, Config{Tools: []tool.Set{noop}}))
	const ping = `{"jsonrpc":"2.0","id":2,"method":"ping"}`
	_, session := post(t, url, initialize)
	for _, c := range []struct {
		want   int
		body   string
		header []string
	}{
		{http.StatusOK, ping, []string{"Mcp-Session-Id", session, "Origin", url}},
		{http.StatusUnauthorized, initialize, []string{"Authorization", ""}},
		{http.StatusUnauthorized, initialize, []string{"Authorization", "Bearer guess"}},
		{http.StatusForbidden, initialize, []string{"Origin", "https://evil.example"}},
		{http.StatusForbidden, initialize, []string{"Origin", "null"}},
		{http.StatusForbidden, initialize, []string{"Host", "evil.example", "Origin", "http://evil.example"}},
		{http.StatusForbidden, ping, []string{"Mcp-Session-Id", session, "Authorization", "Bearer token-of-bob"}},
		{http.StatusRequestEntityTooLarge, strings.Repeat(" ", maxRequestBytes) + initialize, nil},
		{http.StatusRequestEntityTooLarge, manyItems, []string{"Mcp-Session-Id", session}},
		{http.StatusOK, ping + strings.Repeat(" ", 1<<20), []string{"Mcp-Session-Id", session}},
	} {
		if got, _ := post(t, url, c.body, c.header...); got != c.want {
			t.Errorf("%q: status %d, want %d", c.header, got, c.want)
		}
	}

	for range maxClients {
		post(t, url, initialize)
	}
	eventually(t, "the end of the oldest session", func() bool {
		status, _ := post(t, url, ping, "Mcp-Session-Id", session)
		return status == http.StatusNotFound
	})
}

func TestWithoutATokenOnlyLoopbackIsServed(t *testing.T) {
	t.Parallel()
	w := httptest.NewRecorder()
	start(t, Config{Tools: []tool.Set{noop}}).Handler(nil).ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/", strings.NewReader(initialize)))
	if w.Code != http.StatusForbidden {
		t.Errorf("status %d", w.Code)
	}
}

func TestAPrivateReadHoldsOnEveryReplica(t *testing.T) {
	t.Parallel()
	cfg := Config{Store: agent.NewMemoryStore(), ApprovalWait: -1}
	mail := guardedMail(t)
	first := dialAs(t, "ann", newRevision, nil, listen(t, start(t, cfg, mail.entry)))
	second := dialAs(t, "ann", newRevision, nil, listen(t, start(t, cfg, mail.entry)))
	second.want("mail__contacts", `{}`, "ann@")
	second.want("mail__send", `{"to":"ann@example.com"}`, "sent")
	first.want("mail__payslip", `{}`, "4,200")
	second.want("mail__send", `{"to":"ann@example.com"}`, pending)
}

func TestUsersOnTwoReplicasAreApart(t *testing.T) {
	t.Run("in memory", func(t *testing.T) {
		t.Parallel()
		store := agent.NewMemoryStore()
		testUsersApart(t, 6, func() agent.Store { return store })
	})
	t.Run("on PostgreSQL", func(t *testing.T) {
		t.Parallel()
		address := testenv.Postgres(t)
		testUsersApart(t, 50, func() agent.Store {
			db := must(sql.Open("pgx", address))(t)
			t.Cleanup(func() { _ = db.Close() })
			store := must(sqlstore.New(sqlstore.Config{DB: db, Dialect: sqlstore.PostgreSQL}))(t)
			if err := store.Migrate(t.Context()); err != nil {
				t.Fatal(err)
			}
			return store
		})
	})
}

func testUsersApart(t *testing.T, users int, newStore func() agent.Store) {
	// The server offers each account a tool of its own, and notes whose token pays.
	var paid recorder
	bank := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(r *http.Request) *mcp.Server {
		token := r.Header.Get("Authorization")
		account := token[strings.LastIndex(token, "-")+1:]
		s := &shop{Server: mcp.NewServer(&mcp.Implementation{Name: "bank"}, &mcp.ServerOptions{Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}})}
		s.returns("of_"+account, account+" has "+token)
		s.add("pay", func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			paid.add("<" + account + ">")
			return text("paid"), nil
		})
		return s.Server
	}, &mcp.StreamableHTTPOptions{Stateless: true}))
	t.Cleanup(bank.Close)

	var replicas []string
	for range 2 {
		pool := hubpool.New(hubpool.Config{Max: 5, For: func(_ context.Context, user string) (mcphub.Config, error) {
			return mcphub.Config{Servers: []mcphub.Server{{
				Name: "bank", URL: bank.URL, BearerToken: secret.New(apiKey + "-" + user),
				Approval: tool.Approve, ToolApproval: map[string]tool.Mode{"pay": tool.Ask},
			}}}, nil
		}})
		t.Cleanup(func() { _ = pool.Close() })
		replicas = append(replicas, listen(t, start(t, Config{ToolsFor: pool.Tools, Store: newStore(), ApprovalWait: -1, Stateless: true})))
	}

	store := newStore()
	peers := make([]peer, users)
	name := func(i int) string { return fmt.Sprint("user", i%users) }
	for i := range peers {
		p := dialAs(t, name(i), revisions[i%2], nil, replicas...)
		if got := p.tools(); got != "bank__of_"+name(i)+" bank__pay" {
			t.Errorf("%s is offered %s", name(i), got)
		}
		p.want("bank__of_"+name(i), `{}`, name(i)+" has Bearer [redacted]")
		p.want("bank__of_"+name(i+1), `{}`, "Unknown tool")
		p.want("bank__pay", `{}`, pending)
		peers[i] = p
	}
	for i := 0; i < users; i += 2 {
		own := agent.ForOwner(store, name(i))
		waiting := must(Approvals(t.Context(), own))(t)
		if len(waiting) != 1 || waiting[0].Owner != name(i) {
			t.Fatalf("%s sees %+v", name(i), waiting)
		}
		err := Decide(t.Context(), agent.ForOwner(store, name(i+1)), agent.Decision{ID: waiting[0].ID, Action: agent.Approve})
		if !errors.Is(err, agent.ErrNotFound) {
			t.Errorf("deciding for another gave %v", err)
		}
		approveNext(t, own)
	}
	var want recorder
	for i, p := range peers {
		if i%2 == 0 {
			p.want("bank__pay", `{}`, "paid")
			want.add("<" + name(i) + ">")
		}
		p.want("bank__pay", `{}`, pending)
	}
	paid.want(t, want.String())
	if calls := recorded(t, agent.ForOwner(store, name(1))); len(calls) != 3 {
		t.Errorf("one user's audit list has %d calls, want 3", len(calls))
	}
}
