package provider

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/provider/internal/host"
	"github.com/belay-go/belay/secret"
)

func serve(t testing.TB, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func (a api) at(t testing.TB, base string, cfg Config) llm.Model {
	t.Helper()
	cfg.BaseURL, cfg.APIKey = base, secret.New(testKey)
	m, err := New(a.id, cfg)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func hello() *llm.Request { return &llm.Request{Messages: []*llm.Message{user("hello")}} }

func TestRedirectsStayWithTheOrigin(t *testing.T) {
	other := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the request reached another origin") })
	forEach(t, func(t *testing.T, a api) {
		server := serve(t, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			switch {
			case strings.HasPrefix(r.URL.Path, "/away"):
				http.Redirect(w, r, other.URL+"/x?token=canary", http.StatusTemporaryRedirect)
			case r.URL.Path != "/here":
				http.Redirect(w, r, "/here", http.StatusTemporaryRedirect)
			default:
				contains(t, string(body)+fmt.Sprint(r.Header), "hello", testKey)
				_, _ = io.WriteString(w, a.reply(says("ok")).body)
			}
		})
		for _, cfg := range []Config{{}, {HTTPClient: server.Client()}} {
			if _, err := a.at(t, server.URL, cfg).Generate(t.Context(), hello()); err != nil {
				t.Error(err)
			}
			_, err := a.at(t, server.URL+"/away", cfg).Generate(t.Context(), hello())
			failsWith(t, err, llm.ErrUnavailable, other.URL)
			lacks(t, err.Error(), "canary")
		}
	})
}

// net/http reads the proxy variables once, so this runs in a process of its own.
func TestModelRequestsUseTheProxy(t *testing.T) {
	const child = "BELAY_TEST_PROXY_CHILD"
	if os.Getenv(child) != "" {
		var dialed []string
		dial := func(_ context.Context, _, address string) (net.Conn, error) {
			dialed = append(dialed, address)
			return nil, errors.New("not dialed")
		}
		host.SharedTransports().HTTP1.DialContext = dial
		host.SharedTransports().General.DialContext = dial
		for _, name := range []string{"model.example.test", "direct.example.test"} {
			_, _ = openaiAPI.at(t, "https://"+name, once).Generate(t.Context(), hello())
		}
		equal(t, "dialed", fmt.Sprint(dialed), "[127.0.0.1:9 direct.example.test:443]")
		return
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), child+"=1", "HTTPS_PROXY=http://127.0.0.1:9", "NO_PROXY=direct.example.test")
	out, _ := cmd.CombinedOutput()
	contains(t, string(out), "--- PASS")
}

func TestConcurrentRunsReuseConnections(t *testing.T) {
	const runs, turns = 8, 10
	forEach(t, func(t *testing.T, a api) {
		var connections atomic.Int32
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			_, _ = io.WriteString(w, a.reply(says("ok")).body)
			w.(http.Flusher).Flush()
			time.Sleep(time.Millisecond) // the body ends after its last event
		}))
		server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
			if state == http.StateNew {
				connections.Add(1)
			}
		}
		server.Start()
		defer server.Close()

		m := a.at(t, server.URL, Config{})
		var wg sync.WaitGroup
		for i := range runs {
			wg.Go(func() {
				req := hello()
				req.Tools, req.Memo = deferredTools(i%3), &llm.Memo{}
				for range turns {
					res, err := m.Generate(t.Context(), req)
					if err != nil {
						t.Error(err)
						return
					}
					req.Messages = append(req.Messages, res.Message, user("again"))
				}
			})
		}
		wg.Wait()
		if n := connections.Load(); n > 3*runs {
			t.Errorf("%d runs opened %d connections", runs, n)
		}
	})
}

// A trickle sends a piece of its reply each minute, and then nothing.
type trickle []string

func (pieces trickle) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx := req.Context()
	if pieces == nil {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
	go func() {
		for _, piece := range pieces {
			select {
			case <-ctx.Done():
			case <-time.After(time.Minute):
				_, _ = io.WriteString(w, piece)
			}
		}
	}()
	return &http.Response{StatusCode: http.StatusOK, Body: r}, nil
}

func TestASilentReplyTimesOutAndASlowOneDoesNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		run := func(ctx context.Context, pieces trickle, req *llm.Request) (time.Duration, error) {
			start := time.Now()
			m := anthropicAPI.at(t, "http://127.0.0.1:1", Config{MaxRetries: -1, HTTPClient: &http.Client{Transport: pieces}})
			_, err := m.Generate(ctx, req)
			return time.Since(start).Round(time.Minute), err
		}
		pings := strings.SplitAfter(strings.Repeat("event: ping\ndata: {}\n\n", 500), "\n\n")
		for want, pieces := range map[time.Duration]trickle{10: nil, 11: {unfinished(anthropicAPI)}, 50: pings} {
			took, err := run(t.Context(), pieces, hello())
			failsWith(t, err, llm.ErrUnavailable, "stalled")
			equal(t, "time", took, want*time.Minute)
		}

		// Neither a long turn, a slow reader nor a connection left open is a stall.
		slow := strings.SplitAfter(anthropicAPI.reply(says(strings.Split(strings.Repeat("x", 100), "")...)).body, "\n\n")
		took, err := run(t.Context(), slow, hello())
		equal(t, "a long turn", fmt.Sprint(took, err), "1h45m0s <nil>")
		req := hello()
		req.OnDelta = func(llm.Delta) { time.Sleep(time.Hour) }
		_, err = run(t.Context(), strings.SplitAfter(anthropicAPI.reply(says("x")).body, "\n\n"), req)
		equal(t, "a slow reader", err, nil)

		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
		defer cancel()
		_, err = run(ctx, slow, hello())
		failsWith(t, err, context.DeadlineExceeded)
	})
}
