package workspace

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"go.uber.org/goleak"

	"github.com/belay-go/belay/internal/testkit/configtest"
)

var (
	wantError    = configtest.WantError
	wantWarnings = configtest.WantWarnings
	wantEntries  = configtest.WantEntries
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// newFolders gives the test an empty home, with belay's files in it, and an empty working folder.
func newFolders(t testing.TB) (home, work string) {
	home = t.TempDir()
	work = t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	t.Setenv("XDG_CONFIG_HOME", filepath.Join(home, ".config"))
	t.Setenv("BELAY_HOME", filepath.Join(home, "belay"))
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

func writeUserConfig(t testing.TB, content string) string {
	t.Helper()
	path, err := UserConfigPath()
	must(t, err)
	return write(t, path, content)
}

func load(t testing.TB, src Sources) *Config {
	t.Helper()
	c, err := Load(src)
	must(t, err)
	return c
}

func trustProject(t testing.TB, content string) {
	t.Helper()
	write(t, ProjectFile, content)
	p, err := ReadProject("")
	must(t, err)
	must(t, p.Trust(t.Context()))
}

// loadTrusted loads a user's config with a trusted project's, in new folders.
func loadTrusted(t testing.TB, user, project string) *Config {
	t.Helper()
	newFolders(t)
	writeUserConfig(t, user)
	trustProject(t, project)
	return load(t, Sources{})
}

// one returns a config whose only server, s, has these members.
func one(members string) string { return `{"mcpServers": {"s": {` + members + `}}}` }

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %#v\nwant %#v", got, want)
	}
}
