package mcphub

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/belay-go/belay/secret"
)

// A Store keeps a hub's tool lists and pins between runs. Keys are short and
// made of a-z, 0-9 and "-". It must be safe for concurrent use.
type Store interface {
	// Get returns a key's value, or nil if it has none.
	Get(ctx context.Context, key string) ([]byte, error)

	// Put replaces a key's value, whole or not at all.
	Put(ctx context.Context, key string, value []byte) error
}

// NewFileStore returns a [Store] of files in dir that only their owner can read.
// The folder is made when it is first needed, and processes can share it.
func NewFileStore(dir string) Store { return fileStore(dir) }

type fileStore string

func (d fileStore) path(key string) string { return filepath.Join(string(d), key+".json") }

func (d fileStore) Get(_ context.Context, key string) ([]byte, error) {
	value, err := os.ReadFile(d.path(key))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return value, err
}

func (d fileStore) Put(_ context.Context, key string, value []byte) error {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(string(d), ".new-*")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.Write(value)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), d.path(key))
}

type memoryStore struct{ values sync.Map }

func (s *memoryStore) Get(_ context.Context, key string) ([]byte, error) {
	stored, _ := s.values.Load(key)
	value, _ := stored.([]byte)
	return value, nil
}

func (s *memoryStore) Put(_ context.Context, key string, value []byte) error {
	s.values.Store(key, value)
	return nil
}

// recall offers the list that an earlier run stored, until the server answers.
func (m *member) recall(ctx context.Context) {
	store := m.pool.cfg.Store
	if store == nil || m.Unusable != nil {
		return
	}
	m.recalled.Do(func() {
		m.pinning.Lock()
		defer m.pinning.Unlock()
		var stored listing
		data, err := store.Get(ctx, m.listKey())
		if err != nil || json.Unmarshal(data, &stored) != nil {
			return // the live list will replace it
		}
		o, _ := m.offerOf(ctx, &stored, false)
		m.mu.Lock()
		defer m.mu.Unlock()
		if !m.tried {
			m.offer = o
			m.pool.version.Add(1)
		}
	})
}

func (m *member) remember(ctx context.Context, found *listing) {
	store := m.pool.cfg.Store
	if store == nil {
		return
	}
	key, data := m.listKey(), found.encode()
	if old, _ := store.Get(ctx, key); !bytes.Equal(old, data) {
		if err := store.Put(ctx, key, data); err != nil {
			m.log.Warn("cannot store the tool list", "error", err)
		}
	}
}

// listKey covers everything that can change what a server offers us. Of our own
// capabilities only the roots vary; the leading number stands for the others.
func (m *member) listKey() string {
	var dir string
	if m.Command != "" {
		dir, _ = filepath.Abs(m.Dir) // relative arguments depend on it
	}
	return storeKey("tools", 1, m.pool.cfg.Identity, m.Name, m.Transport, m.Roots,
		m.Command, m.Args, reveal(m.Env), m.InheritEnv, dir,
		m.URL, reveal(m.Headers), m.BearerToken.Reveal(),
		m.OAuth.Disabled, m.OAuth.ClientID, m.OAuth.Scopes, m.OAuth.ClientCredentials)
}

// pinKey leaves out arguments and credentials, so that a new version or token
// does not start a new pin.
func (m *member) pinKey() string {
	return storeKey("pin", m.pool.cfg.Identity, m.Name, m.address())
}

func storeKey(kind string, parts ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return fmt.Sprintf("%s-%x", kind, sum[:16])
}

func reveal(values map[string]secret.Value) map[string]string {
	plain := make(map[string]string, len(values))
	for name, v := range values {
		plain[name] = v.Reveal()
	}
	return plain
}
