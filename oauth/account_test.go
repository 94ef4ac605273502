package oauth

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/belay-go/belay/internal/testkit/oauthtest"
	"github.com/belay-go/belay/mcphub"
	"github.com/belay-go/belay/secret"
)

// entry returns the world with another name for its server.
func (w *world) entry(name string) *world {
	server := *w.server
	server.Name = name
	other := *w
	other.server = &server
	return &other
}

func (w *world) loginAs(user string) {
	w.Helper()
	if err := w.authorizer(Config{OpenURL: oauthtest.Browser(user)}).Login(w.Context(), w.server); err != nil {
		w.Fatal(err)
	}
}

// user returns whom a's token stands for, or "".
func (w *world) user(a *Authorizer) string {
	w.Helper()
	user, _, _ := w.issuer.Check(w.token(a).Reveal(), w.server.URL)
	return user
}

func TestTwoEntriesAtOneURLHaveTheirOwnSignIns(t *testing.T) {
	w := newWorld(t, oauthtest.Options{})
	work := w.entry("work")
	personal := w.entry("personal")
	work.loginAs("ada")
	personal.loginAs("bob")
	a := w.authorizer(Config{})
	if work.user(a) != "ada" || personal.user(a) != "bob" {
		t.Fatalf("work is %q and personal is %q", work.user(a), personal.user(a))
	}
	must[*SignOut](t)(a.Logout(t.Context(), personal.server))
	if work.user(a) != "ada" || personal.user(a) != "" {
		t.Fatalf("after a logout, work is %q and personal is %q", work.user(a), personal.user(a))
	}
}

// storeAsFirstRelease signs ada in, and leaves only what the first release
// would have stored. It returns the key.
func (w *world) storeAsFirstRelease() string {
	w.Helper()
	w.login()
	a := w.authorizer(Config{})
	g := must[record](w)(a.loadRecord(w.Context(), w.server)).Grant
	client := fmt.Sprintf(`{"issuer":%q,"tokenUrl":%q,"revokeUrl":%q,"id":%q,"secret":%q,"authMethod":%q}`,
		g.Client.Issuer, g.Client.TokenURL, g.Client.RevokeURL, g.Client.ID, g.Client.Secret, g.Client.AuthMethod)
	value := fmt.Sprintf(`{"grant":{"client":%s,"resource":%q,"accessToken":%q,"refreshToken":%q}}`,
		client, g.Resource, g.AccessToken, g.RefreshToken)
	key := a.urlAccount(w.server).recordKey()
	err := errors.Join(w.store.Delete(w.Context(), a.account(w.server).recordKey()), w.store.Put(w.Context(), key, []byte(value)))
	if err != nil {
		w.Fatal(err)
	}
	return key
}

// The folder in testdata was written by the first release's own binary.
func TestATokenFileOfTheFirstReleaseOpens(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/credentials-v1")); err != nil {
		t.Fatal(err)
	}
	url := strings.TrimSpace(string(must[[]byte](t)(os.ReadFile("testdata/credentials-v1.url"))))
	w := &world{T: t, store: NewFileStore(dir), server: &mcphub.Server{Name: "notes", URL: url}}
	if token := w.token(w.authorizer(Config{})); token.Reveal() != "access-token-of-v1" {
		t.Fatalf("got %q", token.Reveal())
	}
}

func TestATokenStoredForAURLServesOneEntry(t *testing.T) {
	for name, store := range map[string]Store{
		"memory":   newMemoryStore(),
		"file":     NewFileStore(t.TempDir()),
		"keychain": new(fakeKeychain).store(t.TempDir()),
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, oauthtest.Options{})
			w.store = store
			oldKey := w.storeAsFirstRelease()
			a := w.authorizer(Config{})
			a.AddServers([]mcphub.Server{*w.server})
			if w.user(a) != "ada" || w.signInID(a) == "" {
				t.Fatal("the lone entry is not signed in")
			}
			w.wantLive(w.renew(a, w.token(a)))
			if user := w.entry("added").user(w.authorizer(Config{})); user != "" {
				t.Errorf("a second entry acts as %q", user)
			}
			if must[[]byte](t)(store.Get(t.Context(), oldKey)) != nil {
				t.Error("a copy stayed behind")
			}
		})
	}
}

func TestATokenStoredForAURLServesNeitherOfTwoEntries(t *testing.T) {
	w := newWorld(t, oauthtest.Options{})
	w.storeAsFirstRelease()
	work := w.entry("work")
	personal := w.entry("personal")
	a := w.authorizer(Config{})
	a.AddServers([]mcphub.Server{*work.server, *personal.server})
	if work.user(a) != "" || personal.user(a) != "" {
		t.Fatalf("work is %q and personal is %q", work.user(a), personal.user(a))
	}
	if out := must[*SignOut](t)(a.Logout(t.Context(), work.server)); !out.WasSignedIn || w.issuer.LiveTokens() != 0 {
		t.Fatal("a logout did not revoke it")
	}
}

func TestEntriesThatRaceForATokenDoNotBothGetIt(t *testing.T) {
	w := newWorld(t, oauthtest.Options{})
	w.store = NewFileStore(t.TempDir())
	w.storeAsFirstRelease()
	users := make([]string, 6)
	var entries sync.WaitGroup
	for i := range users {
		a := w.authorizer(Config{})
		entries.Go(func() { users[i] = w.entry(fmt.Sprint("entry", i)).user(a) })
	}
	entries.Wait()
	if strings.Join(users, "") != "ada" {
		t.Fatalf("the entries act as %q", users)
	}
}

type undeletableStore struct{ Store }

func (undeletableStore) Delete(context.Context, string) error { return errors.New("the process died") }

func TestAnInterruptedMoveGivesNoSecondEntryTheToken(t *testing.T) {
	w := newWorld(t, oauthtest.Options{})
	w.storeAsFirstRelease()
	dying := must[*Authorizer](t)(New(Config{Store: undeletableStore{w.store}}))
	_, err := dying.Token(t.Context(), w.server)
	wantError(t, err, "the process died")
	a := w.authorizer(Config{})
	if w.entry("other").user(a) != "" || w.user(a) != "ada" {
		t.Fatal("the token should serve the first entry alone")
	}
}

func (w *world) signInID(a *Authorizer) string {
	w.Helper()
	return must[string](w)(a.SignInID(w.Context(), w.server))
}

func TestASignInIDSurvivesARefreshButNotANewSignIn(t *testing.T) {
	w := newWorld(t, oauthtest.Options{})
	a := w.authorizer(Config{})
	if id := w.signInID(a); id != "" {
		t.Fatalf("before a sign-in: %q", id)
	}
	w.loginExpired()
	first := w.signInID(a)
	w.wantRequests("refresh_token", 0)
	w.wantLive(w.token(a), nil)
	if first == "" || w.signInID(a) != first || w.signInID(w.authorizer(Config{})) != first {
		t.Fatal("a refresh changed the id")
	}
	must[*SignOut](t)(a.Logout(t.Context(), w.server))
	if id := w.signInID(a); id != "" {
		t.Fatalf("after a logout: %q", id)
	}
	w.loginAs("bob")
	if second := w.signInID(w.authorizer(Config{})); second == "" || second == first {
		t.Fatalf("another user's sign-in has the id %q", second)
	}
}

func TestLogoutByNameAlone(t *testing.T) {
	w := newWorld(t, oauthtest.Options{})
	keychain := &fakeKeychain{}
	w.store = keychain.store(t.TempDir())
	w.login()
	moved := w.entry("notes")
	moved.server.URL = w.mcp.SSEURL
	moved.login()
	w.entry("kept").login()

	a := w.authorizer(Config{})
	out := must[*SignOut](t)(a.Logout(t.Context(), &mcphub.Server{Name: "notes"}))
	if !out.WasSignedIn || out.NotRevoked != nil || w.issuer.LiveTokens() != 2 || len(keychain.items) != 1 {
		t.Fatalf("got %+v, with %d live tokens and %d keychain items", out, w.issuer.LiveTokens(), len(keychain.items))
	}
	if w.entry("kept").user(a) != "ada" {
		t.Fatal("another entry was signed out")
	}
}

func TestOnlyTheIssuersRefusalEndsASignIn(t *testing.T) {
	for _, c := range []struct {
		status     int
		body       string
		ends       bool
		needsLogin bool
	}{
		{status: 408, body: `{"error":"invalid_grant"}`},
		{status: 403, body: `{"error":"forbidden"}`},
		{status: 400, body: `<html>Request blocked</html>`},
		{status: 401, body: `{"message":"Unauthorized"}`},
		{status: 404, body: `{"error":"not_found"}`},
		{status: 200, body: `<html>Sign in to the Wi-Fi</html>`},
		{status: 400, body: `{"error":"invalid_request"}`, needsLogin: true},
		{status: 400, body: `{"error":"interaction_required"}`, needsLogin: true},
		{status: 400, body: `{"error":"invalid_grant"}`, ends: true, needsLogin: true},
		{status: 403, body: `{"error":"invalid_grant"}`, ends: true, needsLogin: true},
		{status: 200, body: `{"error":"bad_refresh_token"}`, ends: true, needsLogin: true},
	} {
		t.Run(fmt.Sprint(c.status, c.body), func(t *testing.T) {
			w := newWorld(t, oauthtest.Options{})
			stale := w.login()
			w.intercept("/token", func(rw http.ResponseWriter, _ *http.Request) {
				if strings.HasPrefix(c.body, "{") {
					rw.Header().Set("Content-Type", "application/json")
				}
				rw.WriteHeader(c.status)
				_, _ = io.WriteString(rw, c.body)
			})
			_, err := w.renew(w.authorizer(Config{}), stale)
			if err == nil || errors.Is(err, mcphub.ErrNeedsLogin) != c.needsLogin {
				t.Fatalf("the error is %v", err)
			}
			w.intercept("", nil)
			if _, err := w.renew(w.authorizer(Config{}), stale); (err != nil) != c.ends {
				t.Fatalf("once the issuer answers again, the error is %v", err)
			}
		})
	}
}

func TestAMistypedSecretDoesNotEndASignIn(t *testing.T) {
	w := newWorld(t, oauthtest.Options{})
	w.preRegister("app", "canary-secret").Close()
	stale := w.login()
	w.server.OAuth.ClientSecret = secret.New("canary-typo")
	_, err := w.renew(w.authorizer(Config{}), stale)
	wantError(t, err, "invalid_client")
	w.server.OAuth.ClientSecret = secret.New("canary-secret")
	w.wantLive(w.renew(w.authorizer(Config{}), stale))
}

func TestASecretGoesOnlyToAConfiguredOrConfirmedIssuer(t *testing.T) {
	for _, machine := range []bool{false, true} {
		w := newWorld(t, oauthtest.Options{})
		w.preRegister("app", "canary-secret").Close()
		w.server.OAuth.Issuer = ""
		w.server.OAuth.ClientCredentials = machine
		line := fmt.Sprintf(`"issuer": %q`, w.issuer.URL)
		var asked []string
		answering := func(yes bool) *Authorizer {
			return w.authorizer(Config{
				OpenURL: oauthtest.Browser("ada"),
				ConfirmIssuer: func(_ context.Context, _, issuer string) (bool, error) {
					asked = append(asked, issuer)
					return yes, nil
				},
			})
		}
		wantError(t, w.withBrowser().Login(t.Context(), w.server), line)
		wantError(t, answering(false).Login(t.Context(), w.server), line)
		w.wantRequests("/token", 0)

		w.wantLive(w.renew(answering(true), secret.Value{}))
		unattended := w.authorizer(Config{})
		w.wantLive(w.renew(unattended, w.token(unattended)))
		if len(asked) != 2 || asked[1] != w.issuer.URL {
			t.Errorf("the user was asked about %q", asked)
		}
		must[*SignOut](t)(unattended.Logout(t.Context(), w.server))
		wantError(t, w.withBrowser().Login(t.Context(), w.server), line)
	}
}

func TestAnIssuerOfTheFirstReleaseCountsAsConfirmedOnlyIfAPersonSignedIn(t *testing.T) {
	for _, machine := range []bool{false, true} {
		w := newWorld(t, oauthtest.Options{})
		w.preRegister("app", "canary-secret").Close()
		w.server.OAuth.ClientCredentials = machine
		w.storeAsFirstRelease()
		w.server.OAuth.Issuer = ""
		a := w.authorizer(Config{})
		w.wantLive(w.token(a), nil)
		if _, err := w.renew(a, w.token(a)); (err != nil) != machine {
			t.Errorf("client credentials %v: the error is %v", machine, err)
		}
	}
}

func TestEveryCredentialInTheTokenFolderIsMasked(t *testing.T) {
	w := newWorld(t, oauthtest.Options{Metadata: map[string]any{"token_endpoint_auth_methods_supported": []string{authBasic}}})
	dir := t.TempDir()
	w.store = NewFileStore(dir)
	bystander := w.authorizer(Config{}) // it uses no server
	wantMasked := func() {
		t.Helper()
		var files string
		for _, path := range must[[]string](t)(filepath.Glob(filepath.Join(dir, "*"))) {
			files += string(must[[]byte](t)(os.ReadFile(path)))
		}
		masked := bystander.Mask(files)
		if !strings.Contains(files, oauthtest.Canary) || strings.Contains(masked, oauthtest.Canary) || !strings.Contains(masked, w.issuer.URL) {
			t.Fatalf("masked: %s", masked)
		}
	}
	token := w.login()
	wantMasked()
	w.wantLive(w.renew(w.authorizer(Config{}), token)) // as another process would
	wantMasked()
	w.begin("bob")
	wantMasked()
	if err := w.store.Put(t.Context(), "session-key", []byte(`{"secret":"canary-7f3a9c"}`)); err != nil {
		t.Fatal(err)
	}
	wantMasked()
}

func TestTokensThatWereReceivedOrReadAreMasked(t *testing.T) {
	w := newWorld(t, oauthtest.Options{})
	w.intercept("/token", func(rw http.ResponseWriter, _ *http.Request) {
		oauthtest.Reply(rw, http.StatusOK, map[string]any{"access_token": "canary-a1b2", "refresh_token": "canary-r3s4", "id_token": "canary-i5d6"})
	})
	receiver := w.withBrowser()
	reader := w.authorizer(Config{})
	must[secret.Value](t)(w.renew(receiver, secret.Value{}))
	w.token(reader)
	for _, masked := range []string{receiver.Mask("canary-a1b2 canary-r3s4 canary-i5d6"), reader.Mask("canary-a1b2 canary-r3s4")} {
		if strings.Contains(masked, oauthtest.Canary) {
			t.Errorf("masked: %s", masked)
		}
	}

	var run secret.Masker
	run.Include(reader)
	if held := run.Partial("it is canary-a1"); held != len("canary-a1") {
		t.Errorf("a stream would hold back %d bytes of a token's start", held)
	}
}
