package secret

import (
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Shorter values would match ordinary text.
const minLength = 8

// A Masker removes the credentials it was told of from text. Values under
// eight characters are not searched for. The zero Masker is ready, and it is
// safe for concurrent use.
type Masker struct {
	mu        sync.RWMutex
	spellings []Value // longest first
}

// Add makes m mask v, also in its URL-escaped and JSON-escaped spellings.
func (m *Masker) Add(v Value) {
	s := v.Reveal()
	if len(s) < minLength {
		return
	}
	quoted, _ := json.Marshal(s) // a string always marshals
	escaped := string(quoted[1 : len(quoted)-1])
	minimal := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(s)

	m.mu.Lock()
	defer m.mu.Unlock()
	all := []string{s, escaped, minimal, strings.ReplaceAll(minimal, "/", `\/`), url.QueryEscape(s), url.PathEscape(s)}
	for _, known := range m.spellings {
		all = append(all, known.Reveal())
	}
	slices.Sort(all)
	all = slices.Compact(all)
	slices.SortStableFunc(all, func(a, b string) int { return len(b) - len(a) })
	m.spellings = make([]Value, len(all))
	for i, spelling := range all {
		m.spellings[i] = New(spelling)
	}
}

// AddHeader adds the value of an HTTP header, with and without a scheme such
// as "Bearer", unless the header is a standard one that holds no credential.
func (m *Masker) AddHeader(name string, v Value) {
	switch strings.ToLower(name) {
	case "accept", "accept-encoding", "accept-language", "cache-control", "content-type",
		"host", "origin", "referer", "user-agent", "mcp-protocol-version":
		return
	}
	m.Add(v)
	if fields := strings.Fields(v.Reveal()); len(fields) == 2 {
		m.Add(New(fields[1]))
	}
}

// AddURL adds the query values of rawURL.
func (m *Masker) AddURL(rawURL string) {
	_, query, _ := strings.Cut(rawURL, "?")
	query, _, _ = strings.Cut(query, "#")
	for pair := range strings.SplitSeq(query, "&") {
		value := pair[strings.IndexByte(pair, '=')+1:]
		m.Add(New(value))
		if plain, err := url.QueryUnescape(value); err == nil {
			m.Add(New(plain))
		}
	}
}

// Text returns s with every known credential masked.
func (m *Masker) Text(s string) string {
	m.mu.RLock()
	spellings := m.spellings
	m.mu.RUnlock()
	for _, spelling := range spellings {
		s = strings.ReplaceAll(s, spelling.Reveal(), mask)
	}
	return s
}

// Error returns err with its message masked and with the URL of a failed
// request cut down as [URL] does. If that changes the message, the result still
// matches err's chain with [errors.Is], but no longer unwraps to it.
func (m *Masker) Error(err error) error {
	if err == nil {
		return nil
	}
	text := err.Error()
	if failed, ok := errors.AsType[*url.Error](err); ok && failed.URL != "" {
		text = strings.ReplaceAll(text, strconv.Quote(failed.URL), strconv.Quote(URL(failed.URL)))
	}
	if text = m.Text(text); text == err.Error() {
		return err
	}
	return &maskedError{text, func(target error) bool { return errors.Is(err, target) }}
}

type maskedError struct {
	text string
	is   func(error) bool
}

func (e *maskedError) Error() string        { return e.text }
func (e *maskedError) Is(target error) bool { return e.is(target) }

// URL returns rawURL as scheme://host[:port]/path, the form that is safe to
// quote. Anything but an absolute URL gives a mask.
func URL(rawURL string) string {
	if rawURL == "" {
		return ""
	}
	u, err := url.Parse(rawURL)
	if err != nil || u.Scheme == "" || u.Host == "" {
		return mask
	}
	return u.Scheme + "://" + u.Host + u.EscapedPath()
}
