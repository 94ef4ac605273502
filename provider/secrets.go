package provider

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/provider/internal/wire"
	"github.com/belay-go/belay/secret"
)

// secrets holds the credentials that a request carries.
type secrets struct {
	masker secret.Masker
	values []string
}

func (s *secrets) add(value string) {
	s.masker.Add(secret.New(value))
	s.keep(value)
}

// keep notes a value if the masker takes it for a credential.
func (s *secrets) keep(value string) {
	if s.masker.Text(value) != value && !slices.Contains(s.values, value) {
		s.values = append(s.values, value)
	}
}

func (s *secrets) addHeader(name, value string) {
	switch strings.ToLower(name) {
	case "anthropic-beta", "anthropic-version", "openai-beta", "http-referer", "x-title":
		return // public, and masking them would spoil ordinary text
	}
	s.masker.AddHeader(name, secret.New(value))
	s.keep(value)
	if _, token, ok := strings.Cut(value, " "); ok {
		s.keep(token)
	}
}

func (s *secrets) addURL(u *url.URL) {
	for pair := range strings.SplitSeq(u.RawQuery, "&") {
		if !strings.HasPrefix(pair, "api-version=") {
			value := pair[strings.IndexByte(pair, '=')+1:]
			plain, _ := url.QueryUnescape(value) // empty if it is not escaped properly
			s.add(value)
			s.add(plain)
		}
	}
}

// with returns s and the credentials of hosted servers.
func (s *secrets) with(servers []llm.Hosted) *secrets {
	if len(servers) == 0 {
		return s
	}
	all := &secrets{}
	for _, value := range s.values {
		all.add(value)
	}
	for _, h := range servers {
		all.add(h.Token.Reveal())
		for name, value := range h.Headers {
			all.addHeader(name, value.Reveal())
		}
		if u, err := url.Parse(h.URL); err == nil {
			all.addURL(u)
		}
	}
	return all
}

func (s *secrets) mask(text string) string { return s.masker.Text(text) }

// maskJSON masks data in place, and reports whether it is still JSON.
func (s *secrets) maskJSON(data *json.RawMessage) bool {
	masked := s.mask(string(*data))
	if masked == string(*data) {
		return true
	}
	*data = json.RawMessage(masked)
	return json.Valid(*data)
}

func (s *secrets) maskResponse(res *llm.Response) {
	res.Detail, res.ID = s.mask(res.Detail), s.mask(res.ID)
	for i, warning := range res.Warnings {
		res.Warnings[i] = oneLine(s.mask(warning))
	}
	m := res.Message
	for i, part := range m.Parts {
		m.Parts[i].Text = s.mask(part.Text)
		if c := part.Call; c != nil {
			c.ID, c.Name, c.Server = s.mask(c.ID), s.mask(c.Name), s.mask(c.Server)
			if !s.maskJSON(&c.Arguments) {
				c.Arguments, c.Malformed = json.RawMessage("{}"), true
			}
		}
		if r := part.Result; r != nil {
			r.CallID, r.Name = s.mask(r.CallID), s.mask(r.Name)
			for j := range r.Content {
				r.Content[j].Text = s.mask(r.Content[j].Text)
			}
		}
	}
	if m.Replay != nil && !s.maskJSON(&m.Replay.Data) {
		m.Replay = nil
	}
}

// A deltaWriter masks the pieces of a turn, across their boundaries.
type deltaWriter struct {
	secrets *secrets
	onDelta func(llm.Delta)

	kind    llm.DeltaKind
	held    string // may be the start of a credential
	started bool
}

func (w *deltaWriter) write(kind llm.DeltaKind, piece string) {
	if kind != w.kind {
		w.flush()
		w.kind = kind
	}
	text := w.secrets.mask(w.held + piece)
	end := len(text)
	for _, value := range w.secrets.values {
		end = min(end, len(text)-wire.Overlap(text, value))
	}
	w.held = text[end:]
	w.send(text[:end])
}

func (w *deltaWriter) send(text string) {
	if text != "" {
		w.started = true
		w.onDelta(llm.Delta{Kind: w.kind, Text: text})
	}
}

func (w *deltaWriter) flush() {
	w.send(w.held)
	w.held = ""
}

// retry voids the pieces so far.
func (w *deltaWriter) retry(why error) {
	if w.started {
		w.onDelta(llm.Delta{Kind: llm.DeltaRetry, Text: why.Error()})
	}
	w.held, w.started = "", false
}
