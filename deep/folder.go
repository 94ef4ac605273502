package deep

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/tool"
)

// Folder adds the tools of [Files] over a real folder, which no path or link
// can leave. Reads run unasked, and writes declare [tool.Ask].
func Folder(dir string) agent.Middleware {
	var mu sync.Mutex
	return agent.Middleware{
		Instructions: "ls, read_file, write_file and edit_file work in one folder on the user's disk, with paths relative to it.",
		Tools: fileTools(func(_ context.Context, use func(fileStore) error) error {
			root, err := os.OpenRoot(dir)
			if err != nil {
				return fmt.Errorf("the agent's folder: %w", err)
			}
			defer root.Close()
			mu.Lock()
			defer mu.Unlock()
			return use(folderStore{root})
		}, tool.Ask),
	}
}

type folderStore struct{ root *os.Root }

func (s folderStore) stat(name string) (fs.FileInfo, error) {
	info, err := s.root.Stat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errNotFound
	}
	return info, err
}

func (s folderStore) list(dir string) ([]string, error) {
	if info, err := s.stat(dir); err != nil {
		return nil, err
	} else if !info.IsDir() {
		return nil, errIsFile
	}
	entries, err := fs.ReadDir(s.root.FS(), dir)
	names := make([]string, len(entries))
	for i, entry := range entries {
		if names[i] = entry.Name(); entry.IsDir() {
			names[i] += "/"
		}
	}
	slices.Sort(names)
	return names, err
}

func (s folderStore) read(name string) (string, error) {
	info, err := s.stat(name)
	if err != nil {
		return "", err
	}
	if err := checkRegular(info); err != nil {
		return "", err
	}
	if info.Size() > maxFileBytes {
		return "", errTooLarge
	}
	data, err := s.root.ReadFile(name)
	if err == nil && (!utf8.Valid(data) || slices.Contains(data, 0)) {
		err = errors.New("is not UTF-8 text")
	}
	return string(data), err
}

// write renames a new file into place, so that a crash or a full disk leaves
// the old one whole.
func (s folderStore) write(name, text string) error {
	old, err := s.root.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = s.root.MkdirAll(path.Dir(name), 0o777)
	case err == nil:
		if err = checkRegular(old); err == nil && old.Mode()&0o200 == 0 {
			err = errors.New("is read-only")
		}
	}
	if err != nil {
		return err
	}
	temp := path.Join(path.Dir(name), ".belay-"+rand.Text())
	file, err := s.root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	if old != nil {
		err = file.Chmod(old.Mode().Perm())
	}
	if err == nil {
		_, err = file.WriteString(text)
	}
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = s.root.Rename(temp, name)
	}
	if err != nil {
		_ = s.root.Remove(temp) // the first error says more
	}
	return err
}

func checkRegular(info fs.FileInfo) error {
	switch mode := info.Mode(); {
	case mode.IsDir():
		return errIsFolder
	case mode&fs.ModeSymlink != 0:
		return errors.New("is a symbolic link; write to its target")
	case !mode.IsRegular():
		return errors.New("is not a regular file") // opening a pipe would block
	}
	return nil
}
