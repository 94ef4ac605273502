package oauth

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/zalando/go-keyring"

	"github.com/belay-go/belay/internal/oauthtest"
	"github.com/belay-go/belay/mcphub"
)

// fakeKeychain has the size limit of Windows' credential manager.
type fakeKeychain struct {
	items map[string]string
	fault error
	uses  int
}

func (k *fakeKeychain) store(dir string) Store {
	if k.items == nil {
		k.items = map[string]string{}
	}
	return &localStore{dir, &keychain{
		get: func(_, item string) (string, error) {
			k.uses++
			value, ok := k.items[item]
			if !ok && k.fault == nil {
				return "", keyring.ErrNotFound
			}
			return value, k.fault
		},
		set: func(_, item, value string) error {
			k.uses++
			if len(value) > 2560 {
				return keyring.ErrSetDataTooBig
			}
			if k.fault == nil {
				k.items[item] = value
			}
			return k.fault
		},
		delete: func(_, item string) error {
			k.uses++
			delete(k.items, item)
			return k.fault
		},
	}}
}

func TestP42ATokenSurvivesARestart(t *testing.T) {
	for name, c := range map[string]struct {
		padding int
		fault   error
		inFile  bool
	}{
		"in the keychain":  {},
		"too large for it": {padding: 6 << 10, inFile: true},
		"with no keychain": {fault: keyring.ErrUnsupportedPlatform, inFile: true},
	} {
		t.Run(name, func(t *testing.T) {
			w, dir := newWorld(t, oauthtest.Options{TokenPadding: c.padding}), filepath.Join(t.TempDir(), "credentials")
			chain := &fakeKeychain{fault: c.fault}
			w.store = chain.store(dir)
			var keptIn string
			err := w.authorizer(Config{OpenURL: oauthtest.Browser("ada"), SignedIn: func(s *SignIn) { keptIn = s.KeptIn }}).Login(t.Context(), w.server)

			w.store = chain.store(dir)
			token := w.token(w.authorizer(Config{}))
			w.wantLive(token, err)
			holder := "the system keychain"
			for _, path := range append(must[[]string](t)(filepath.Glob(dir+"/*")), dir) {
				if mode := must[os.FileInfo](t)(os.Stat(path)).Mode(); mode&0o077 != 0 && runtime.GOOS != "windows" {
					t.Errorf("%s has mode %v", path, mode)
				}
				if data, _ := os.ReadFile(path); strings.Contains(string(data), token.Reveal()) {
					holder = path
				}
			}
			if keptIn != holder || (len(chain.items) == 0) != c.inFile {
				t.Fatalf("said to be in %s, but is in %s, with %d keychain items", keptIn, holder, len(chain.items))
			}

			must[*SignOut](t)(w.authorizer(Config{}).Logout(t.Context(), w.server))
			if left := must[[]string](t)(filepath.Glob(dir + "/*.json")); len(left)+len(chain.items) > 0 {
				t.Fatalf("after logout: files %v, %d keychain items", left, len(chain.items))
			}
		})
	}
}

func TestTheKeychainSleepsUntilASignIn(t *testing.T) {
	w, chain := newWorld(t, oauthtest.Options{}), &fakeKeychain{}
	w.store = chain.store(t.TempDir())
	a := w.authorizer(Config{})
	w.token(a)
	_, err := a.Renew(t.Context(), w.server, &mcphub.Refusal{Status: http.StatusUnauthorized, Challenges: []string{`Bearer scope="notes.read"`}})
	must[*SignOut](t)(a.Logout(t.Context(), w.server))
	if !errors.Is(err, mcphub.ErrNeedsLogin) || chain.uses != 0 {
		t.Fatalf("%d uses; the error is %v", chain.uses, err)
	}
}

func TestALockedKeychainIsNamedAndLosesNothing(t *testing.T) {
	w, chain := newWorld(t, oauthtest.Options{}), &fakeKeychain{}
	w.store = chain.store(t.TempDir())
	w.login()
	a := w.authorizer(Config{})
	chain.fault = errors.New("locked")
	_, err := a.Token(t.Context(), w.server)
	wantError(t, err, "the system keychain did not answer")
	chain.fault = nil
	w.wantLive(w.token(a), nil)
}

func TestADamagedFileIsReplacedByTheNextSignIn(t *testing.T) {
	for _, content := range []string{"", `{"grant":`, "null", "[]", keychainNote} {
		w, dir := newWorld(t, oauthtest.Options{}), t.TempDir()
		w.store = NewFileStore(dir)
		a := w.withBrowser()
		if err := os.WriteFile(filepath.Join(dir, a.account(w.server).recordKey()+".json"), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		w.wantLive(w.renew(a, w.token(a)))
	}
}

func TestLocks(t *testing.T) {
	for _, store := range []Store{newMemoryStore(), NewFileStore(t.TempDir())} {
		unlock := must[func()](t)(store.Lock(t.Context(), "a"))
		must[func()](t)(store.Lock(t.Context(), "../a"))()
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		if _, err := store.Lock(ctx, "a"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%T: a held lock gave %v", store, err)
		}
		cancel()
		unlock()
		must[func()](t)(store.Lock(t.Context(), "a"))()
	}
}
