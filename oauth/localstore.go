package oauth

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/zalando/go-keyring"
)

// NewFileStore returns a Store of files in dir that only their owner can read.
// The folder is made when it is first needed.
func NewFileStore(dir string) Store { return &localStore{dir: dir} }

// NewKeychainStore returns a Store that keeps credentials in the system
// keychain. Where there is none, or it refuses a value for its size, the value
// goes to a file as in [NewFileStore]. The folder also holds locks and a note
// of each keychain item, so that a server with no sign-in never wakes the keychain.
func NewKeychainStore(dir string) Store {
	return &localStore{dir: dir, keychain: &keychain{keyring.Get, keyring.Set, keyring.Delete}}
}

type keychain struct {
	get    func(service, item string) (string, error)
	set    func(service, item, value string) error
	delete func(service, item string) error
}

const (
	keychainService = "belay"
	keychainNote    = "This value is in the system keychain.\n"
)

type localStore struct {
	dir      string
	keychain *keychain // nil for files alone
}

func (s *localStore) path(key string) string {
	return filepath.Join(s.dir, url.QueryEscape(key)+".json")
}

// item names key in the keychain, which stores in other folders share.
func (s *localStore) item(key string) string {
	dir, _ := filepath.Abs(s.dir)
	return key + "-" + digest(dir)[:8]
}

func (s *localStore) inKeychain(key string) bool {
	data, _ := os.ReadFile(s.path(key))
	return string(data) == keychainNote
}

func (s *localStore) where(key string) string {
	if s.inKeychain(key) {
		return "the system keychain"
	}
	return s.path(key)
}

func (s *localStore) Get(ctx context.Context, key string) ([]byte, error) {
	data, err := os.ReadFile(s.path(key))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil || string(data) != keychainNote:
		return data, err
	case s.keychain == nil:
		return nil, nil
	}
	value, err := await(ctx, func() (string, error) { return s.keychain.get(keychainService, s.item(key)) })
	switch {
	case errors.Is(err, keyring.ErrNotFound):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("the system keychain did not answer; unlock it, or keep tokens in a file: %w", err)
	}
	return []byte(value), nil
}

func (s *localStore) Put(ctx context.Context, key string, value []byte) error {
	// A challenge is no secret, and is noted for servers that never had a sign-in.
	if s.keychain != nil && !strings.HasPrefix(key, challengePrefix) {
		_, err := await(ctx, func() (any, error) {
			return nil, s.keychain.set(keychainService, s.item(key), string(value))
		})
		if err == nil {
			return s.write(key, []byte(keychainNote))
		}
		if ctx.Err() != nil {
			return err
		}
		_ = s.deleteItem(ctx, key) // the file supersedes it either way
	}
	return s.write(key, value)
}

func (s *localStore) write(key string, value []byte) error {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(s.dir, "new-*") // mode 0600
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.Write(value)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	// Windows refuses to replace a file while another process reads it.
	for try := 0; ; try++ {
		if err := os.Rename(f.Name(), s.path(key)); err == nil || runtime.GOOS != "windows" || try == 50 {
			return err
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func (s *localStore) Delete(ctx context.Context, key string) error {
	if err := s.deleteItem(ctx, key); err != nil {
		return err
	}
	if err := os.Remove(s.path(key)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (s *localStore) deleteItem(ctx context.Context, key string) error {
	if s.keychain == nil || !s.inKeychain(key) {
		return nil
	}
	_, err := await(ctx, func() (any, error) { return nil, s.keychain.delete(keychainService, s.item(key)) })
	if err != nil && !errors.Is(err, keyring.ErrNotFound) {
		return fmt.Errorf("the system keychain did not answer: %w", err)
	}
	return nil
}

func (s *localStore) Lock(ctx context.Context, key string) (func(), error) {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(s.dir, url.QueryEscape(key)+".lock"), flock.SetPermissions(0o600))
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, err
	}
	return func() { _ = lock.Unlock() }, nil
}
