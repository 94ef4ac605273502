package workspace

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/natefinch/atomic"

	"github.com/belay-go/belay/internal/workspace/repo"
)

// A Watch tells when files have been written, made or removed.
type Watch struct {
	seen map[string]fs.FileInfo // nil for one that cannot be seen
}

// NewWatch starts from how the files or folders are now.
func NewWatch(paths ...string) *Watch {
	w := &Watch{seen: map[string]fs.FileInfo{}}
	for _, path := range paths {
		w.seen[path] = nil
	}
	w.Changed()
	return w
}

// WatchConfig watches the files from which [Load] takes servers and rules.
func WatchConfig(src Sources) *Watch {
	// Where there is no path, Load has nothing to read either.
	user, _ := UserConfigPath()
	grants, _ := StatePath(grantsFile)
	paths := []string{user, grants}
	for _, path := range src.Configs {
		// A pipe, as from a shell's <(…), can be read only once.
		path = InDir(src.Dir, path)
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
			return NewWatch()
		}
		paths = append(paths, path)
	}
	if len(src.Configs) == 0 {
		records, _ := StatePath(trustFile)
		paths = append(paths, records)
		for _, folder := range repo.Folders(src.Dir) {
			paths = append(paths, filepath.Join(folder, ProjectFile))
		}
	}
	return NewWatch(paths...)
}

// signInsFile is replaced at each sign-in and sign-out. The tokens themselves would
// not do: they may be in the keychain, and they change at each refresh.
const signInsFile = "sign-ins-changed"

// WatchAccess watches what "belay trust SERVER", "belay login" and "belay logout" write.
func WatchAccess() (*Watch, error) {
	pins, err := ListsPath()
	if err != nil {
		return nil, err
	}
	signIns, err := StatePath(signInsFile)
	if err != nil {
		return nil, err
	}
	return NewWatch(pins, signIns), nil
}

// AnnounceSignIns tells running gateways that a sign-in has begun or ended.
func AnnounceSignIns() {
	if path, err := StatePath(signInsFile); err == nil {
		// If this fails, they find out by themselves within a minute or two.
		_ = os.MkdirAll(filepath.Dir(path), 0o700)
		_ = atomic.WriteFile(path, strings.NewReader(""))
	}
}

// Changed reports whether any file differs from when it was last asked.
func (w *Watch) Changed() bool {
	changed := false
	for path, before := range w.seen {
		now, _ := os.Stat(path) // whoever reads it finds out why
		if !sameVersion(before, now) {
			w.seen[path] = now
			changed = true
		}
	}
	return changed
}

func sameVersion(a, b fs.FileInfo) bool {
	if a == nil || b == nil {
		return a == b
	}
	return os.SameFile(a, b) && a.ModTime().Equal(b.ModTime()) && a.Size() == b.Size() && a.Mode() == b.Mode()
}
