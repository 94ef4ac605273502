package textfile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// Update replaces a JSON file by what edit makes of it, all at once or not at
// all. Updates wait for each other, across processes. A missing file counts as
// empty and is created for its owner alone; an existing one keeps its
// permissions, and a symbolic link stays a link.
func Update(ctx context.Context, path string, edit func(root Value) ([]byte, error)) error {
	failed := func(err error) error { return fmt.Errorf("cannot change %s: %w", path, err) }
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return failed(err)
	}
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return failed(err)
	}
	defer lock.Close()

	data, err := Read(path, Limits{})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	root, err := Parse(path, data, Limits{})
	if err != nil {
		return err
	}
	text, err := edit(root)
	if err != nil {
		return err
	}
	if _, err := Parse("the result", text, Limits{}); err != nil {
		return failed(err)
	}
	if err := replaceFile(target(path), text); err != nil {
		return failed(err)
	}
	return nil
}

// target follows links, also one to a file that does not exist yet.
func target(path string) string {
	for range 40 {
		dir, name := filepath.Split(path)
		if resolved, err := filepath.EvalSymlinks(dir); err == nil {
			dir = resolved
		}
		path = filepath.Join(dir, name)
		link, err := os.Readlink(path)
		if err != nil {
			break
		}
		if path = link; !filepath.IsAbs(link) {
			path = dir + string(filepath.Separator) + link
		}
	}
	return path
}

func replaceFile(path string, text []byte) error {
	perm := fs.FileMode(0o600)
	if info, err := os.Stat(path); err == nil {
		// A rename would get past this.
		if perm = info.Mode().Perm(); perm&0o200 == 0 {
			return errors.New("it is read-only")
		}
	}
	tmp, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(tmp.Name())
	_, err = tmp.Write(text)
	if err := errors.Join(err, tmp.Chmod(perm), tmp.Sync(), tmp.Close()); err != nil {
		return err
	}
	return os.Rename(tmp.Name(), path)
}
