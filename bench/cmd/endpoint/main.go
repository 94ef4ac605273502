// Endpoint plays a model in four wire formats and an MCP server, on loopback.
// It writes its certificate to the file named by its argument, prints its https
// and http addresses, and ends when its standard input closes.
package main

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/belay-go/belay/bench/internal/mcpserver"
	"github.com/belay-go/belay/bench/internal/workload"
)

type endpoint struct {
	buffers sync.Pool

	mu     sync.Mutex
	counts workload.Counts
	last   []byte // the previous request of a task whose tokens are measured
}

func main() {
	e := &endpoint{buffers: sync.Pool{New: func() any { return new(bytes.Buffer) }}}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/messages", e.model(anthropic))
	mux.Handle("POST /responses", e.model(responses))
	mux.Handle("POST /chat/completions", e.model(chat))
	mux.Handle("POST /v1beta/models/", e.model(gemini))
	mux.HandleFunc("POST /task/v1/messages", e.task)
	mux.HandleFunc("POST /large/v1/messages", e.large)
	mux.Handle("POST /large/responses", e.long(responses))
	mux.Handle("POST /large/chat/completions", e.long(chat))
	mux.Handle("POST /large/v1beta/models/", e.long(gemini))
	mux.HandleFunc("GET /counts", e.report)
	mux.Handle("/mcp", mcpHandler())

	secure := httptest.NewUnstartedServer(mux)
	secure.EnableHTTP2 = true
	secure.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	secure.StartTLS()
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})
	workload.Check(os.WriteFile(os.Args[1], certificate, 0o600))
	fmt.Println(secure.URL, httptest.NewServer(mux).URL)
	_, _ = io.Copy(io.Discard, os.Stdin)
}

// model answers with a call until the request holds all the results that its prompt asks for.
func (e *endpoint) model(write func(io.Writer, turn)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		arrived := time.Now()
		buf := e.buffers.Get().(*bytes.Buffer)
		defer e.buffers.Put(buf)
		buf.Reset()
		if _, err := buf.ReadFrom(r.Body); err != nil {
			return
		}
		body := buf.Bytes()
		_, rest, _ := bytes.Cut(body, []byte("turns="))
		digits, _, _ := bytes.Cut(rest, []byte("."))
		turns, _ := strconv.Atoi(string(digits))
		t := turn{n: bytes.Count(body, []byte(workload.Marker)) + 1, input: len(body) / 4}
		if t.n < turns {
			t.tool, t.arguments = workload.CalledTool, `{"path":"notes.txt"}`
		}

		e.mu.Lock()
		if e.counts.Requests++; e.counts.Requests == 1 {
			e.counts.First = arrived
		}
		if t.n == turns {
			e.counts.Finished++
			e.counts.Tools = bytes.Count(body, []byte(`"input_schema"`))
		}
		e.mu.Unlock()
		stream(w, write, t)
	})
}

// task plays a ten-turn job that searches for its tool if it must, and measures the requests.
func (e *endpoint) task(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	var req struct{ Tools []json.RawMessage }
	workload.Check(json.Unmarshal(body, &req))
	hidden := 0
	for _, raw := range req.Tools {
		var t struct {
			Name     string
			Deferred bool `json:"defer_loading"`
		}
		workload.Check(json.Unmarshal(raw, &t))
		if t.Deferred && !bytes.Contains(body, []byte(`"tool_name":"`+t.Name+`"`)) {
			hidden += len(raw) + len(",")
		}
	}

	e.mu.Lock()
	defer e.mu.Unlock()
	same := 0
	for same < min(len(body), len(e.last)) && body[same] == e.last[same] {
		same++
	}
	e.counts.Requests++
	e.counts.Bytes += len(body) - hidden
	e.counts.Repeated += max(same-hidden, 0)
	e.last = body

	t := turn{n: e.counts.Requests, input: (len(body) - hidden) / 4}
	switch {
	case t.n == 1 && hidden > 0:
		t.tool, t.arguments = "search_tools", `{"query":"read a text file"}`
	case t.n < 10:
		t.tool, t.arguments = workload.CalledTool, fmt.Sprintf(`{"path":"%d.txt"}`, t.n)
	default:
		e.counts.Finished++
	}
	stream(w, anthropic, t)
}

// report gives the counts since the last report.
func (e *endpoint) report(w http.ResponseWriter, _ *http.Request) {
	e.mu.Lock()
	defer e.mu.Unlock()
	workload.Check(json.NewEncoder(w).Encode(e.counts))
	e.counts, e.last = workload.Counts{}, nil
}

func stream(w http.ResponseWriter, write func(io.Writer, turn), t turn) {
	var reply bytes.Buffer
	write(&reply, t)
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = w.Write(reply.Bytes())
}

func mcpHandler() http.Handler {
	server := mcpserver.New(2048)
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
}
