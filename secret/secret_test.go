package secret

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"testing"
)

func TestAValueNeverPrints(t *testing.T) {
	v := New("canary-value")
	var m Masker
	m.Add(v)
	holder := struct {
		Exported Value
		hidden   Value
		masker   *Masker
	}{v, v, &m}

	var out bytes.Buffer
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%x", "%d"} {
		fmt.Fprintf(&out, strings.Repeat(verb, 4), v, &v, holder, &m)
	}
	if err := json.NewEncoder(&out).Encode(holder); err != nil {
		t.Fatal(err)
	}
	slog.New(slog.NewTextHandler(&out, nil)).Info("", "v", v, "holder", holder)
	if got := out.String(); strings.Contains(got, "canary") || strings.Contains(got, fmt.Sprintf("%x", "canary")) {
		t.Errorf("leaked: %s", got)
	}
	if v.Reveal() != "canary-value" || !New("").IsZero() || New("").String() != "" {
		t.Error("the value does not come back")
	}
}

func TestMasker(t *testing.T) {
	var m Masker
	m.Add(New("short"))
	m.Add(New("prefix-1"))
	m.Add(New("prefix-1-longer"))
	m.Add(New(`a/b+c"d<e f`))
	m.AddHeader("Authorization", New("Bearer the-token"))
	m.AddHeader("accept", New("application/json"))
	m.AddURL("https://example.com/long-path?v=2&key=k%2Fquery-1&bare-query#fragment")
	for text, want := range map[string]string{
		"short application/json long-path fragment": "short application/json long-path fragment",
		"prefix-1-longer, prefix-1":                 "*, *",
		`a/b+c"d<e f a/b+c\"d\u003ce f`:             "* *",
		`a\/b+c\"d<e f a%2Fb%2Bc%22d%3Ce+f`:         "* *",
		"Bearer the-token; the-token":               "*; *",
		"k/query-1 k%2Fquery-1 bare-query":          "* * *",
	} {
		if got := strings.ReplaceAll(m.Text(text), Redacted, "*"); got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
	}
}

func TestMergingKeepsEachCredentialOnce(t *testing.T) {
	load := func(token string) *Masker {
		var config, user Masker
		config.Add(New(token))
		config.AddURL("https://mcp.example.test/?tenant=northwind-traders")
		user.Add(New("the-users/own-key"))
		config.Include(&user)
		return &config
	}
	var m Masker
	m.Merge(load("token-of-monday"))
	m.Merge(load("token-of-monday-evening"))
	before, _ := m.snapshot()
	for range 100 {
		m.Merge(load("token-of-monday-evening"))
	}
	if after, holders := m.snapshot(); len(after) != len(before) || len(holders) != 0 {
		t.Errorf("%d patterns became %d, with %d holders", len(before), len(after), len(holders))
	}
	const text = "token-of-monday token-of-monday-evening the-users%2Fown-key northwind-traders"
	three := strings.Repeat(Redacted+" ", 3)
	if got := m.Mask(text); got != three+"northwind-traders" {
		t.Errorf("Mask gave %q", got)
	}
	if got := m.Text(text); got != three+Redacted {
		t.Errorf("Text gave %q", got)
	}
}

type countingHolder struct{ asked int }

func (h *countingHolder) Mask(text string) string {
	h.asked++
	return text
}

func TestAHolderThatIsIncludedAlreadyIsAskedOnce(t *testing.T) {
	var outer, inner Masker
	holder := new(countingHolder)
	inner.Include(holder)
	outer.Include(&inner)
	outer.Include(holder)
	outer.Mask("a result")
	if holder.asked != 1 {
		t.Errorf("it was asked %d times", holder.asked)
	}
}

func TestMaskedErrorsStillMatch(t *testing.T) {
	var m Masker
	m.Add(New("the-token"))
	for _, address := range []string{"https://example.com/mcp?k=v", `https://example.com/mcp?k="v"`} {
		err := m.Error(fmt.Errorf("the-token: %w", &url.Error{Op: "Post", URL: address, Err: context.Canceled}))
		if want := `[redacted]: Post "https://example.com/mcp": context canceled`; err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
		if _, unwraps := errors.AsType[*url.Error](err); unwraps || !errors.Is(err, context.Canceled) {
			t.Errorf("unwraps to the URL: %t; matches its cause: %t", unwraps, errors.Is(err, context.Canceled))
		}
	}
	if m.Error(nil) != nil {
		t.Error("nil became an error")
	}
}

func TestURL(t *testing.T) {
	for raw, want := range map[string]string{
		"https://user:pw@example.com:8443/a%20b?key=1#f": "https://example.com:8443/a%20b",
		"example.com/mcp?key=1":                          Redacted,
		"https://example.com/s/Zk3mQ9xT2vLp8RwY/mcp":     "https://example.com/s/[redacted]/mcp",
		"https://example.com/my-secret-key/mcp":          "https://example.com/[redacted]/mcp",
		"https://example.com/v1beta/mcp-servers/github":  "https://example.com/v1beta/mcp-servers/github",
		"http://[::1": Redacted,
		"":            "",
	} {
		if got := URL(raw); got != want {
			t.Errorf("URL(%q) = %q, want %q", raw, got, want)
		}
	}
}

func TestManyCredentialsAreAllMasked(t *testing.T) {
	var m Masker
	m.Add(New("canary-1x"))
	m.Mask("a use between two additions")
	for i := range 20_000 {
		m.Add(New(fmt.Sprintf("canary-1x%d", i%10_000)))
	}
	if patterns, _ := m.snapshot(); len(patterns) != 10_001 {
		t.Errorf("it keeps %d patterns", len(patterns))
	}
	if got := m.Mask("canary-1x9999 canary-1x"); got != Redacted+" "+Redacted {
		t.Errorf("got %s", got)
	}
}
