// Package httpx holds the HTTP rules that MCP, OAuth and model requests share.
package httpx

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/belay-go/belay/secret"
)

// ParseURL accepts an absolute http(s) URL with no userinfo. Its errors never
// quote the input, which may hold a credential.
func ParseURL(raw string) (*url.URL, error) {
	u, err := url.Parse(raw)
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		return nil, errors.New("the URL must be absolute and start with http:// or https://")
	case u.User != nil:
		return nil, errors.New("the URL must not hold a user name or password; use a token or a header")
	}
	return u, nil
}

// ErrRedirect marks a redirect that [SameOrigin] refused.
var ErrRedirect = errors.New("redirect refused")

// SameOrigin is a CheckRedirect function that keeps credentials with the
// origin they were meant for.
func SameOrigin(req *http.Request, via []*http.Request) error {
	from, to := via[0].URL, req.URL
	if from.Scheme != to.Scheme || !strings.EqualFold(from.Hostname(), to.Hostname()) || port(from) != port(to) {
		return fmt.Errorf("%w: %s is another origin; configure that URL if you trust it", ErrRedirect, secret.URL(to.String()))
	}
	if len(via) >= 10 {
		return fmt.Errorf("%w: more than 10 in a row", ErrRedirect)
	}
	return nil
}

func port(u *url.URL) string {
	if u.Scheme == "https" {
		return cmp.Or(u.Port(), "443")
	}
	return cmp.Or(u.Port(), "80")
}
