package mcphub_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/belay-go/belay/mcphub"
	"github.com/belay-go/belay/secret"
	"github.com/belay-go/belay/tool"
)

// BenchmarkCall makes the same call through the hub and through the bare SDK,
// in turns, so that both meet the same load.
func BenchmarkCall(b *testing.B) {
	for _, name := range []string{"stdio", "http", "stateless"} {
		b.Run(name, func(b *testing.B) {
			s := child(b, "sdk")
			cmd := exec.Command(s.Command)
			cmd.Env = append(os.Environ(), "CHILD_MODE=sdk")
			var transport mcp.Transport = &mcp.CommandTransport{Command: cmd}
			if name != "stdio" {
				s = sdkHTTP(b, mcp.StreamableHTTPOptions{Stateless: name == "stateless"})
				transport = &mcp.StreamableClientTransport{Endpoint: s.URL}
			}
			ctx, args := b.Context(), json.RawMessage(`{"text":"hello"}`)
			bare, err := mcp.NewClient(&mcp.Implementation{Name: "bare"}, nil).Connect(ctx, transport, nil)
			check(b, err)
			defer bare.Close()
			hub := open(b, s)
			list(b, hub)

			var ours, theirs []time.Duration
			for b.Loop() {
				began := time.Now()
				_, err := hub.Call(ctx, &tool.Call{Server: "s", Tool: "echo", Arguments: args})
				between := time.Now()
				_, bareErr := bare.CallTool(ctx, &mcp.CallToolParams{Name: "echo", Arguments: args})
				ours, theirs = append(ours, between.Sub(began)), append(theirs, time.Since(between))
				check(b, errors.Join(err, bareErr))
			}
			b.ReportMetric(median(ours), "hub-ns")
			b.ReportMetric(median(theirs), "sdk-ns")
			b.ReportMetric(median(ours)/median(theirs), "hub/sdk")
		})
	}
}

func median(times []time.Duration) float64 {
	slices.Sort(times)
	return float64(times[len(times)/2])
}

// BenchmarkLargeResult reports how many times over the hub allocates a result of many lines.
func BenchmarkLargeResult(b *testing.B) {
	for _, name := range []string{"stdio", "events", "json"} {
		for _, mib := range []int{5, 50} {
			b.Run(fmt.Sprint(name, "/", mib, "MiB"), func(b *testing.B) {
				s := child(b, "plain")
				if name != "stdio" {
					s = servingLines(b, name == "events", mib<<20)
				}
				s.Secrets = []secret.Value{secret.New("canary-token")}
				hub := open(b, s)
				list(b, hub)
				var before, after runtime.MemStats
				runtime.ReadMemStats(&before)
				for b.Loop() {
					call(b, hub, "lines", fmt.Sprintf(`{"n":%d}`, mib<<20))
				}
				runtime.ReadMemStats(&after)
				b.ReportMetric(float64(after.TotalAlloc-before.TotalAlloc)/float64(b.N*mib<<20), "copies")
			})
		}
	}
}

// servingLines makes its result beforehand, so that only the hub allocates.
func servingLines(b *testing.B, asEvents bool, size int) mcphub.Server {
	result := []byte(resultOfLines(size))
	return (&fake{tools: defs("lines"), intercept: func(w http.ResponseWriter, _ *http.Request, r *request) bool {
		if !r.calls("lines") {
			return false
		}
		if w.Header().Set("Content-Type", "application/json"); asEvents {
			events(w)
			fmt.Fprint(w, "data: ")
		}
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":`, r.ID)
		_, _ = w.Write(result)
		fmt.Fprint(w, "}\n\n")
		return true
	}}).http(b)
}

func BenchmarkFirstList(b *testing.B) {
	for _, size := range []struct{ servers, tools int }{{8, 12}, {80, 12}, {1, 100}, {1, 1000}, {1, 10_000}} {
		var servers []mcphub.Server
		for i := range size.servers {
			f := new(fake)
			for j := range size.tools {
				f.tools = append(f.tools, fmt.Sprintf(`{"name":"t%d","description":"%0200d","inputSchema":%s}`, j, j, form))
			}
			s := f.inMemory(fmt.Sprint("s", i))
			s.Lazy, s.BearerToken = true, secret.New(fmt.Sprint("canary-token-", i))
			servers = append(servers, s)
		}
		for _, start := range []string{"cold", "stored"} {
			b.Run(fmt.Sprintf("%dx%d/%s", size.servers, size.tools, start), func(b *testing.B) {
				cfg := mcphub.Config{Servers: servers}
				if start == "stored" {
					cfg.Store = mcphub.NewFileStore(b.TempDir())
					list(b, openWith(b, cfg, servers...))
				}
				b.ReportAllocs()
				for b.Loop() {
					hub, err := mcphub.New(cfg)
					check(b, err)
					equal(b, len(list(b, hub).Tools), size.servers*size.tools)
					check(b, hub.Close())
				}
			})
		}
	}
}
