package secret

import (
	"encoding/json"
	"hash/maphash"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// A Holder knows credentials, and can take them out of text.
type Holder interface {
	// Mask returns text with each credential replaced by [Redacted], and
	// everything else unchanged.
	Mask(text string) string
}

// A Masker removes the credentials that it was told of from text. The zero
// Masker is ready, a nil one masks nothing, and it is safe for concurrent use.
type Masker struct {
	mu       sync.Mutex
	patterns []pattern       // longest first; replaced, never changed in place
	added    []pattern       // since the last use, which sorts them in
	known    map[digest]bool // whether each text is only a suspect
	holders  []Holder
}

// A pattern is one spelling of a credential. Its texts are Values, so that
// printing a Masker shows none of them.
type pattern struct {
	text        Value
	replacement Value
	suspect     bool // may be no credential, so it is masked only in belay's own messages
}

// Add declares v a credential, to be masked wherever it stands, also in its
// URL-escaped and JSON-escaped spellings. It skips a [Plain] value, a
// placeholder such as "lm-studio", and a value too short to tell from other text.
func (m *Masker) Add(v Value) {
	text := strings.TrimSpace(v.Reveal())
	if v.plain || tooShort(text) || isPlaceholder(text) {
		return
	}
	m.add(text, Redacted, false)

	// Logs are read a line at a time, and a PEM key has many.
	if strings.Contains(text, "\n") {
		for line := range strings.Lines(text) {
			line = strings.TrimSpace(line)
			if !tooShort(line) && !isOrdinary(line) {
				m.add(line, Redacted, false)
			}
		}
	}
}

// addBetween masks a value only where it stands between before and after.
func (m *Masker) addBetween(before, value, after string) {
	if value != "" {
		m.add(before+value+after, before+Redacted+after, false)
	}
}

// addSuspect masks a value only in belay's own messages.
func (m *Masker) addSuspect(value string) {
	if !tooShort(value) {
		m.add(value, Redacted, true)
	}
}

func (m *Masker) add(text, replacement string, suspect bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.knows(text, suspect) {
		return
	}
	before, after, _ := strings.Cut(replacement, Redacted)
	for _, spell := range spellings {
		m.keep(pattern{
			text:        New(spell(text)),
			replacement: New(spell(before) + Redacted + spell(after)),
			suspect:     suspect,
		})
	}
}

// keep adds p, unless it is known. The caller holds the lock.
func (m *Masker) keep(p pattern) {
	if m.knows(p.text.Reveal(), p.suspect) {
		return
	}
	if m.known == nil {
		m.known = map[digest]bool{}
	}
	m.known[digestOf(p.text.Reveal())] = p.suspect
	m.added = append(m.added, p)
}

func (m *Masker) knows(text string, suspect bool) bool {
	onlySuspect, ok := m.known[digestOf(text)]
	return ok && (suspect || !onlySuspect)
}

// A digest stands for a text where a Masker that is printed would show it.
type digest [2]uint64

// The seeds never leave the process, so a digest cannot be used to test guesses.
var seeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func digestOf(text string) digest {
	return digest{maphash.String(seeds[0], text), maphash.String(seeds[1], text)}
}

// spellings are the ways in which a server may quote a credential back.
var spellings = []func(string) string{
	func(s string) string { return s },
	escapeJSON,
	escapeQuotes,
	func(s string) string { return strings.ReplaceAll(escapeQuotes(s), "/", `\/`) },
	url.QueryEscape,
	url.PathEscape,
}

func escapeJSON(s string) string {
	quoted, _ := json.Marshal(s) // a string always marshals
	return string(quoted[1 : len(quoted)-1])
}

func escapeQuotes(s string) string {
	s = strings.ReplaceAll(s, `\`, `\\`)
	s = strings.ReplaceAll(s, `"`, `\"`)
	return strings.ReplaceAll(s, "\n", `\n`)
}

// Include makes m mask whatever h masks, now or later. A nil h is ignored.
// h must not include m in its turn.
func (m *Masker) Include(h Holder) {
	if h == nil {
		return
	}
	identifiable := reflect.ValueOf(h).Comparable()
	if identifiable && m.reaches(h) {
		return // asking it twice could cost a look at its files each time
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if identifiable && slices.Contains(m.holders, h) { // another goroutine came first
		return
	}
	m.holders = append(m.holders, h)
}

// reaches reports whether h is m, or one that m includes at any depth.
func (m *Masker) reaches(h Holder) bool {
	if h == Holder(m) {
		return true
	}
	_, holders := m.snapshot()
	return slices.ContainsFunc(holders, func(other Holder) bool {
		inner, ok := other.(*Masker)
		return other == h || ok && inner.reaches(h)
	})
}

// Merge makes m mask what other masks now. Unlike [Masker.Include] it does not
// keep other, so m grows only by the credentials that are new to it.
func (m *Masker) Merge(other *Masker) {
	patterns, holders := other.snapshot()
	for _, h := range holders {
		if inner, ok := h.(*Masker); ok {
			m.Merge(inner)
		} else {
			m.Include(h)
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, p := range patterns {
		m.keep(p)
	}
}

// Mask returns data, such as a tool's result, with every known credential masked.
func (m *Masker) Mask(text string) string { return m.replace(text, false) }

// Text is Mask for belay's own errors and logs. It also masks what only might
// be a credential, such as any value of a URL's query.
func (m *Masker) Text(text string) string { return m.replace(text, true) }

// Holds reports whether text holds a known credential.
func (m *Masker) Holds(text string) bool { return m.Mask(text) != text }

func (m *Masker) replace(text string, suspects bool) string {
	patterns, holders := m.snapshot()
	for _, h := range holders {
		if other, ok := h.(*Masker); ok {
			text = other.replace(text, suspects)
		} else {
			text = h.Mask(text)
		}
	}
	for _, p := range patterns {
		if suspects || !p.suspect {
			text = strings.ReplaceAll(text, p.text.Reveal(), p.replacement.Reveal())
		}
	}
	return text
}

// Partial returns how many of text's last bytes could be the start of a
// credential. Whoever masks a stream holds those back until more has come. It
// asks each included [Holder] that has this method too.
func (m *Masker) Partial(text string) int {
	patterns, holders := m.snapshot()
	longest := 0
	for _, h := range holders {
		if other, ok := h.(interface{ Partial(string) int }); ok {
			longest = max(longest, other.Partial(text))
		}
	}
	for _, p := range patterns {
		if p.suspect {
			continue
		}
		credential := p.text.Reveal()
		for n := min(len(text), len(credential)-1); n > longest; n-- {
			if strings.HasSuffix(text, credential[:n]) {
				longest = n
			}
		}
	}
	return longest
}

func (m *Masker) snapshot() ([]pattern, []Holder) {
	if m == nil {
		return nil, nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.added) > 0 {
		m.patterns = slices.Concat(m.patterns, m.added)
		m.added = nil
		slices.SortStableFunc(m.patterns, func(a, b pattern) int {
			return len(b.text.Reveal()) - len(a.text.Reveal())
		})
	}
	return m.patterns, m.holders
}

// isEmpty reports whether m has nothing to look for.
func (m *Masker) isEmpty() bool {
	patterns, holders := m.snapshot()
	for _, h := range holders {
		if other, ok := h.(*Masker); !ok || !other.isEmpty() {
			return false
		}
	}
	return len(patterns) == 0
}
