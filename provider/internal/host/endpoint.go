package host

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"
	"unicode"

	"github.com/belay-go/belay/internal/httpx"
	"github.com/belay-go/belay/provider/internal/wire"
	"github.com/belay-go/belay/secret"
)

// An Endpoint is one model on one host. It does not change once it is open.
type Endpoint struct {
	Model   string // as the host spells it
	Base    *url.URL
	Header  http.Header
	Secrets *secret.Masker

	HasKey    bool   // Header holds a credential
	KeySource string // what to check if the credential is refused

	Format       wire.Format
	HostedFormat wire.Format // for requests with hosted servers; nil means Format

	// Route, if set, moves a request from the path, headers and fields that its
	// format gave it to those that this host wants.
	Route func(r *wire.Request)

	// Prefix, if set, returns the part of the path that only the credentials can
	// tell. It goes between Base and the request's own. Its errors count as Sign's.
	Prefix func(ctx context.Context) (string, error)

	// Sign, if set, authenticates each attempt just before it is sent. It may read
	// the body through req.GetBody, and must add any token it uses to Secrets. An
	// error that is no [*failure.Error] counts as a refused credential.
	Sign func(req *http.Request) error

	// Unframe, if set, splits a reply into events in place of [ReadEvents].
	Unframe func(header http.Header, body io.Reader) wire.Events

	// Describe, if set, asks the server about the model.
	Describe func(ctx context.Context) (Description, error)

	// PriceFactor is what the host charges, as a multiple of the price that the
	// model's maker lists. Zero means that the two are not related.
	PriceFactor float64

	clients       *clients
	maxReplyBytes int
	idleTimeout   time.Duration
}

// NewEndpoint returns the endpoint of a model on h, and sends nothing.
func (h *Host) NewEndpoint(s *Settings) (*Endpoint, error) {
	e := &Endpoint{
		Model:         s.Model,
		Header:        http.Header{"Content-Type": {"application/json"}, "User-Agent": {"belay"}},
		Secrets:       &secret.Masker{},
		clients:       newClients(s.Client),
		maxReplyBytes: s.MaxReplyBytes,
		idleTimeout:   s.IdleTimeout,
	}
	if err := h.setBase(e, s.BaseURL); err != nil {
		return nil, err
	}
	if err := h.setEnvHeaders(e); err != nil {
		return nil, err
	}
	e.HasKey = false // unlike a configured header, one of those does not replace the key
	for name, value := range s.Headers {
		if err := e.SetHeader(name, value); err != nil {
			return nil, err
		}
	}
	if err := h.setKey(e, s.APIKey); err != nil {
		return nil, err
	}
	for _, name := range h.SecretVariables {
		e.Secrets.Add(secret.New(Getenv(name)))
	}
	if err := h.Open(e, s); err != nil {
		return nil, err
	}
	if e.Base == nil {
		return nil, fmt.Errorf("%s needs a base URL", h.Name)
	}
	if e.HostedFormat == nil {
		e.HostedFormat = e.Format
	}
	return e, nil
}

func (h *Host) setBase(e *Endpoint, rawURL string) error {
	source := "the base URL"
	if rawURL == "" && h.BaseURLVariable != "" {
		source = h.BaseURLVariable
		rawURL = os.Getenv(source)
	}
	rawURL = cmp.Or(strings.TrimSpace(rawURL), h.BaseURL)
	if rawURL == "" {
		return nil
	}
	if err := e.SetBase(rawURL, h.VersionPath); err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	return nil
}

// SetBase sets the address that a format's paths are added to. People paste the
// whole address, or the part that another client wants, so it removes a format's
// path and then versionPath from the end.
func (e *Endpoint) SetBase(rawURL, versionPath string) error {
	base, err := httpx.ParseURL(rawURL)
	if err != nil {
		return err
	}
	base.Fragment = ""
	e.Base = base
	e.TrimBase("/chat/completions", "/responses", "/v1/messages", versionPath)
	e.Secrets.AddURL(base.String())
	return nil
}

// TrimBase removes each of the suffixes in turn from the base URL's path.
func (e *Endpoint) TrimBase(suffixes ...string) {
	path := strings.TrimRight(e.Base.EscapedPath(), "/")
	for _, suffix := range suffixes {
		path = strings.TrimSuffix(path, suffix)
	}
	e.Base.Path, _ = url.PathUnescape(path) // it was escaped just above
	e.Base.RawPath = path
}

// MoveKey sends the API key in another header, for a host whose APIs differ in that.
func (e *Endpoint) MoveKey(from, to string) {
	key := e.Header.Get(from)
	if key != "" && e.Header.Get(to) == "" {
		e.Header.Del(from)
		e.Header.Set(to, key)
	}
}

// SetHeader sets a header of every request, and masks it if it is a credential.
func (e *Endpoint) SetHeader(name string, value secret.Value) error {
	text := strings.TrimSpace(value.Reveal())
	illegalInName := func(r rune) bool { return r <= ' ' || r > '~' || r == ':' }
	if name == "" || strings.ContainsFunc(name, illegalInName) || strings.ContainsFunc(text, unicode.IsControl) {
		quotable, _, _ := strings.Cut(name, ":") // a value may have been pasted after it
		return fmt.Errorf("the header %.20q has a character that HTTP forbids in its name or value", quotable)
	}
	e.Header.Set(name, text)
	e.Secrets.AddHeader(name, value)
	switch strings.ToLower(name) {
	case "authorization", "api-key", "x-api-key", "x-goog-api-key":
		e.HasKey = true
		e.KeySource = "the " + name + " header"
	}
	return nil
}

func (h *Host) setKey(e *Endpoint, configured secret.Value) error {
	key := strings.TrimSpace(configured.Reveal())
	name := h.KeyHeader
	switch {
	case key != "":
		e.KeySource = "the configured API key"
	case e.HasKey:
		return nil
	default:
		key = h.EnvKey()
		e.KeySource = strings.Join(h.KeyVariables, " or ")
		if h.envKeyIsToken() {
			name = ""
		}
	}
	switch {
	case key == "" && (h.KeyOptional || e.Header.Get("Authorization")+e.Header.Get(name) != ""):
		return nil
	case key == "":
		return NoKey(e.KeySource)
	case strings.ContainsFunc(key, unicode.IsControl):
		return fmt.Errorf("the API key has a line break or control character in it; check %s", e.KeySource)
	}

	e.HasKey = true
	e.Secrets.Add(secret.New(key))
	if name == "" {
		name = "Authorization"
		key = "Bearer " + key
	}
	if len(e.Header.Values(name)) == 0 {
		e.Header.Set(name, key)
	}
	return nil
}
