package mcpconfig_test

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"go.uber.org/goleak"

	"github.com/belay-go/belay/internal/testkit/configtest"
	"github.com/belay-go/belay/mcpconfig"
)

var (
	wantError    = configtest.WantError
	wantWarnings = configtest.WantWarnings
	wantEntries  = configtest.WantEntries
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// sandbox gives the test an empty home and an empty working folder.
func sandbox(t testing.TB) (home, work string) {
	home, work = t.TempDir(), t.TempDir()
	for _, name := range []string{"HOME", "USERPROFILE"} {
		t.Setenv(name, home)
	}
	t.Setenv("XDG_CONFIG_HOME", filepath.Join(home, ".config"))
	t.Chdir(work)
	return home, work
}

func unset(t *testing.T, name string) {
	t.Setenv(name, "")
	must(t, os.Unsetenv(name))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, path, content string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func read(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func tryParse(content string) (*mcpconfig.Config, error) {
	return mcpconfig.Loader{Native: true}.Parse("c.json", []byte(content))
}

func parse(t testing.TB, content string) *mcpconfig.Config {
	t.Helper()
	c, err := tryParse(content)
	must(t, err)
	return c
}

// one returns a config whose only server, s, has these members.
func one(members string) string { return `{"mcpServers": {"s": {` + members + `}}}` }

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %#v\nwant %#v", got, want)
	}
}
