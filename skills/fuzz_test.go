package skills

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzLoad(f *testing.F) {
	f.Add("---\nname: pdf\ndescription: Use when: a PDF comes\n---\nRead it.")
	f.Add("\ufeff---\r\ndescription: |\r\n  One\r\n  two\r\ndisable-model-invocation: yes\r\n---\r\n")
	f.Add("---\nname: \"a\\nb\"\ndescription: \"\\t\"\n---\n")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(filepath.Join(dir, fileName), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		s, err := load(dir)
		if err != nil {
			return
		}
		for _, line := range []string{s.Name, s.Description} {
			if line == "" || strings.ContainsAny(line, "\r\n") || utf8.RuneCountInString(line) > 2*maxDescription {
				t.Errorf("the model would be offered %q: %q", s.Name, s.Description)
			}
		}
	})
}
