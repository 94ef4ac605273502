package host

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestOneRequestAtATimeGoesOverHTTP1(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.EnableHTTP2 = true
	server.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	server.StartTLS()
	defer server.Close()

	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	transports := newTransports()
	for _, transport := range []*http.Transport{transports.HTTP1, transports.General} {
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
		defer transport.CloseIdleConnections()
	}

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
