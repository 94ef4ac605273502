package cli

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/belay-go/belay/internal/cli/exit"
	"github.com/belay-go/belay/internal/testkit/oauthtest"
)

func (u *signInUser) browseAs(user string) func(string, io.WriteCloser) {
	return func(page string, _ io.WriteCloser) {
		if err := oauthtest.Browser(user)(u.Context(), "", page); err != nil {
			u.Fatal(err)
		}
	}
}

func TestTwoEntriesAtOneURLAreTwoAccounts(t *testing.T) {
	u := newSignInUser(t)
	u.configure(fmt.Sprintf(`"work": {"url": %[1]q}, "personal": {"url": %[1]q}`, u.serverURL))
	u.run(exit.OK, "login work", u.browseAs("ada"))
	u.run(exit.OK, "login personal", u.browseAs("grace"))
	u.want(u.run(exit.OK, "call personal__whoami", nil), "grace\n")
	u.run(exit.OK, "servers remove personal", nil)
	u.want(u.run(exit.OK, "call work__whoami", nil), "ada\n")
	if live := u.issuer.LiveTokens(); live != 2 {
		t.Errorf("%d tokens are live, want the two of one sign-in", live)
	}
}

func TestAnotherUserIsNotShownTheFirstOnesTools(t *testing.T) {
	u := newSignInUser(t)
	u.configure(fmt.Sprintf(`"notes": {"url": %q, "lazy": true}`, u.serverURL))
	u.run(exit.OK, "login notes", u.browseAs("ada"))
	u.want(u.run(exit.OK, "tools", nil), "of_ada")
	u.run(exit.OK, "logout notes", nil)
	u.run(exit.OK, "login notes", u.browseAs("grace"))
	printed := u.run(exit.OK, "tools", nil)
	if !strings.Contains(printed, "of_grace") || strings.Contains(printed, "of_ada") {
		t.Error(printed)
	}
}

// storeTokenByURL gives the one token's file its name in the first release, which lacks the entry's.
func storeTokenByURL(t *testing.T, home string) {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(home, "credentials", "token-*.json"))
	urlPart := files[0][strings.LastIndex(files[0], "-"):]
	if err := os.Rename(files[0], filepath.Join(home, "credentials", "token"+urlPart)); err != nil {
		t.Fatal(err)
	}
}

func TestATokenOfTheFirstReleaseServesALoneEntryUntilItIsRemoved(t *testing.T) {
	u := newSignInUser(t)
	u.run(exit.OK, "login notes", u.browse)
	storeTokenByURL(t, u.home)
	u.issuer.ExpireAccess()
	u.want(u.run(exit.OK, "call notes__whoami", nil), "ada\n")
	u.run(exit.OK, "servers remove notes", nil)
	if u.issuer.LiveTokens() != 0 {
		t.Error("the tokens were not revoked")
	}
}

func TestAGatewaysErrorDoesNotSignTheUserOut(t *testing.T) {
	u := newSignInUser(t)
	u.run(exit.OK, "login notes", u.browse)
	u.issuer.ExpireAccess()
	for _, status := range []int{http.StatusRequestTimeout, http.StatusForbidden, http.StatusBadRequest} {
		u.issuer.Set(func(o *oauthtest.Options) {
			o.Intercept = func(w http.ResponseWriter, _ *http.Request) bool {
				http.Error(w, "<html>Blocked</html>", status)
				return true
			}
		})
		u.want(u.run(exit.Failed, "call notes__whoami", nil), fmt.Sprintf("HTTP %d", status))
	}
	u.issuer.Set(func(o *oauthtest.Options) { o.Intercept = nil })
	u.want(u.run(exit.OK, "call notes__whoami", nil), "ada\n")
}

func TestAJobSignsInWithAnIdentityTokenFromItsEnvironment(t *testing.T) {
	u := newSignInUser(t)
	u.issuer.AddClient("job", oauthtest.Client{})
	u.env = append(u.env, "JOB_JWT="+oauthtest.JWT("JWT", "nightly", u.issuer.URL, time.Hour))
	u.configure(fmt.Sprintf(`"notes": {"url": %q, "oauth": {"issuer": %q, "clientId": "job", "identityToken": "${JOB_JWT}"}}`, u.serverURL, u.issuer.URL))
	u.want(u.run(exit.OK, "call notes__whoami", nil), "nightly\n")
}

func TestLoginAtAnIdentityProvider(t *testing.T) {
	u := newSignInUser(t)
	u.issuer.AddClient("belay", oauthtest.Client{})
	u.issuer = oauthtest.NewIssuer(t, oauthtest.Options{}) // whose page the user is shown
	u.issuer.AddClient("sso", oauthtest.Client{Secret: "canary-7f3a9c"})
	u.configure(fmt.Sprintf(`"notes": {"url": %q, "oauth": {"clientId": "belay",
		"identityProvider": {"issuer": %q, "clientId": "sso", "clientSecret": "canary-7f3a9c"}}}`, u.serverURL, u.issuer.URL))
	u.run(exit.OK, "login notes", u.browse)
	u.want(u.run(exit.OK, "call notes__whoami", nil), "ada\n")
}
