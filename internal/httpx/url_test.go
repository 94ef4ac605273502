package httpx

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
)

func TestParseURL(t *testing.T) {
	for _, raw := range []string{"", "/mcp?canary", "canary.example/mcp", "ftp://canary", "https://canary@example.com", "http://:80/canary", "http://a/%zcanary"} {
		if _, err := ParseURL(raw); err == nil || strings.Contains(err.Error(), "canary") {
			t.Errorf("%q: %v", raw, err)
		}
	}
	if _, err := ParseURL("HTTPS://[::1]:8443/mcp?k=v"); err != nil {
		t.Error(err)
	}
}

func TestSameOrigin(t *testing.T) {
	via := []*http.Request{httptest.NewRequest(http.MethodPost, "https://example.com/mcp", nil)}
	for target, follows := range map[string]bool{
		"https://EXAMPLE.com/mcp/":            true,
		"http://example.com/mcp?k=canary":     false,
		"https://example.com:8443/mcp?canary": false,
		"https://example.com:443/mcp":         true,
		"https://example.com:80/mcp":          false,
		"https://a.example.com/mcp":           false,
	} {
		err := SameOrigin(httptest.NewRequest(http.MethodPost, target, nil), via)
		if errors.Is(err, ErrRedirect) == follows || err != nil && strings.Contains(err.Error(), "canary") {
			t.Errorf("%s: %v", target, err)
		}
	}
	if SameOrigin(via[0], slices.Repeat(via, 10)) == nil {
		t.Error("a loop was followed")
	}
}
