package host

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

func trusting(t *testing.T, server *httptest.Server) Transports {
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	transports := newTransports()
	transports.HTTP1.TLSClientConfig.RootCAs = roots
	transports.General.TLSClientConfig = &tls.Config{RootCAs: roots}
	t.Cleanup(transports.HTTP1.CloseIdleConnections)
	t.Cleanup(transports.General.CloseIdleConnections)
	return transports
}

// post sends a lone request, and returns the text of its response.
func post(t *testing.T, c *clients, url, body string) (string, error) {
	ctx, client, release := c.acquire(t.Context(), "https")
	defer release()
	req, _ := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))
	res, err := client.Do(req)
	if err != nil {
		return "", err
	}
	defer res.Body.Close()
	text, err := io.ReadAll(res.Body)
	return string(text), err
}

func TestOneRequestAtATimeGoesOverHTTP1(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.EnableHTTP2 = true
	server.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	server.StartTLS()
	defer server.Close()

	transports := trusting(t, server)
	send := func(c *clients, what, want string) (release func()) {
		t.Helper()
		ctx, client, release := c.acquire(t.Context(), "https")
		req, _ := http.NewRequestWithContext(ctx, http.MethodPost, server.URL, nil)
		res, err := client.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		_ = res.Body.Close()
		if res.Proto != want {
			t.Errorf("%s went over %s, want %s", what, res.Proto, want)
		}
		return release
	}

	c := clientsOver(transports)
	releaseFirst := send(c, "the first request", "HTTP/1.1")
	send(c, "one beside it", "HTTP/2.0")()
	send(c, "another beside it", "HTTP/2.0")()
	releaseFirst()
	send(c, "one after it", "HTTP/1.1")()

	send(newClients(server.Client()), "a request with the user's client", "HTTP/2.0")()
}

func TestAHostWithOnlyHTTP2(t *testing.T) {
	for _, tt := range []struct {
		name     string
		alerts   bool
		failures int
	}{
		{name: "refuses the handshake", alerts: true},
		{name: "hangs up", failures: 1},
	} {
		t.Run(tt.name, func(t *testing.T) {
			server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.ProtoMajor != 2 {
					panic(http.ErrAbortHandler)
				}
				_, _ = io.Copy(w, r.Body)
			}))
			server.Config.ErrorLog = log.New(io.Discard, "", 0)
			server.EnableHTTP2 = true
			server.TLS = &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
				if tt.alerts && len(hello.SupportedProtos) > 0 && !slices.Contains(hello.SupportedProtos, "h2") {
					return &tls.Config{NextProtos: []string{"none in common"}}, nil
				}
				return nil, nil
			}}
			server.StartTLS()
			defer server.Close()

			c := clientsOver(trusting(t, server))
			for i := range 3 {
				text, err := post(t, c, server.URL, "hello")
				if i < tt.failures {
					if err == nil {
						t.Error("a request that had left was sent again")
					}
				} else if err != nil || text != "hello" {
					t.Errorf("request %d got %q, %v", i, text, err)
				}
			}
		})
	}
}

func TestHTTP1IsKeptOnceItHasWorked(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) == 2 {
			panic(http.ErrAbortHandler)
		}
		_, _ = io.WriteString(w, r.Proto)
	}))
	server.EnableHTTP2 = true
	server.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	server.StartTLS()
	defer server.Close()

	c := clientsOver(trusting(t, server))
	for i, want := range []string{"HTTP/1.1", "", "HTTP/1.1"} {
		if got, err := post(t, c, server.URL, "hello"); got != want {
			t.Errorf("request %d got %q, %v; want %q", i, got, err, want)
		}
	}
}

func TestAnAnswerBeforeTheRequestIsRead(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		conn, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			t.Error(err)
			return
		}
		defer conn.Close()
		_, _ = io.CopyN(io.Discard, conn, 1<<20)
		_, _ = io.WriteString(conn, "HTTP/1.1 413 Content Too Large\r\nContent-Length: 8\r\n\r\ntoo long")
	}))
	defer server.Close()

	c := clientsOver(trusting(t, server))
	body := strings.Repeat("x", 32<<20)
	for range 10 {
		text, err := post(t, c, server.URL, body)
		if err != nil || text != "too long" {
			t.Fatalf("got %q, %v; want the host's answer", text, err)
		}
	}
}
