package trust

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// Whatever the file holds, accepting adds one record and changes no other, or fails and leaves the file alone.
func FuzzAcceptKeepsTheOtherRecords(f *testing.F) {
	f.Add([]byte(`{"version":1,"files":{"/a/.mcp.json":"00"},"sandboxed":{"/a/.mcp.json":true},"folders":["/a"],"agents":{"/a/r.md":{"servers":[]}}}`))
	f.Add([]byte("\ufeff// mine\r\n{\"version\": 1, \"files\": null,}"))
	f.Add([]byte(`{"version":2}`))
	f.Add([]byte(""))
	dir := f.TempDir()
	s := Store(filepath.Join(dir, "trust.json"))
	path := filepath.Join(dir, ".mcp.json")
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := os.WriteFile(string(s), data, 0o600); err != nil {
			t.Fatal(err)
		}
		if state, _ := s.Check(path, []byte("new")); state == Trusted {
			t.Fatal("a file is trusted that nobody accepted")
		}
		before, readErr := s.read()
		err := s.Accept(t.Context(), path, []byte("new"))
		if readErr != nil {
			if kept, _ := os.ReadFile(string(s)); err == nil || !bytes.Equal(kept, data) {
				t.Fatalf("records that cannot be read became %q, %v", kept, err)
			}
			return
		}
		if state, checkErr := s.Check(path, []byte("new")); state != Trusted {
			t.Fatalf("after Accept gave %v, the file is %v, %v", err, state, checkErr)
		}
		after, _ := s.read() // Check has read them
		key, _ := identify(path, nil)
		delete(after.Files, key)
		if !maps.Equal(before.Files, after.Files) || !maps.Equal(before.Sandboxed, after.Sandboxed) ||
			!slices.Equal(before.Folders, after.Folders) || len(before.Agents) != len(after.Agents) {
			t.Errorf("%+v became %+v", before, after)
		}
	})
}
