// Package sqlitefile opens the SQLite file in which the CLI keeps its sessions.
package sqlitefile

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	_ "modernc.org/sqlite" // the driver

	"github.com/belay-go/belay/sqlstore"
)

// A File is a store that must be closed.
type File struct {
	*sqlstore.Store
	db *sql.DB
}

// Close closes the database. Journals must be closed first.
func (f *File) Close() error { return f.db.Close() }

// Open opens the database at path, which it creates if need be, with its
// folder, for the owner alone. Its errors, and the store's, name the file.
func Open(ctx context.Context, path string) (*File, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	name := "the session database " + path
	if err := prepare(path); err != nil {
		return nil, fmt.Errorf("%s %w", name, err)
	}
	db, err := sql.Open("sqlite", dataSource(path))
	if err != nil {
		return nil, err
	}
	store, err := sqlstore.New(sqlstore.Config{DB: db, Dialect: sqlstore.SQLite, Name: name})
	if err == nil {
		err = store.Migrate(ctx)
	}
	if err != nil {
		_ = db.Close()
		return nil, err
	}
	return &File{store, db}, nil
}

func dataSource(path string) string {
	pragmas := url.Values{"_pragma": {
		"busy_timeout(1000)", // short, since it ignores Ctrl-C; the store tries again
		"journal_mode(WAL)",
		"synchronous(FULL)", // "call started" must survive a power cut
		"secure_delete(ON)", // a removed session leaves no text behind
	}}
	path = filepath.ToSlash(path)
	if !strings.HasPrefix(path, "/") {
		path = "/" + path // before a drive letter
	}
	return (&url.URL{Scheme: "file", Path: path, RawQuery: pragmas.Encode()}).String()
}

// creating keeps SQLite away from a new file until our own descriptor is
// closed: closing any descriptor of a file drops the process's locks on it.
var creating sync.Mutex

const smallestPage = 512

// prepare creates the file, since SQLite would let everyone read it. The files
// that SQLite puts beside it take its mode.
func prepare(path string) error {
	creating.Lock()
	defer creating.Unlock()
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if err := create(path); err != nil {
			return fmt.Errorf("cannot be created; it needs a folder that is not read-only or full: %w", err)
		}
	case err != nil:
		return fmt.Errorf("cannot be opened: %w", err)
	case !info.Mode().IsRegular():
		return errors.New("is not a file; move it aside")
	case info.Size() > 0 && info.Size() < smallestPage: // SQLite takes some of these for empty, and overwrites them
		return errors.New("is damaged; restore it from a backup, or move it aside to start afresh")
	case info.Mode()&0o077 != 0:
		_ = os.Chmod(path, info.Mode()&0o700) // some file systems have no modes
	}
	return nil
}

func create(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	return f.Close()
}
