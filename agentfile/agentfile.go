// Package agentfile reads agents that are kept as Markdown: YAML front matter
// with their settings, and then their instructions. Such a file can tighten the
// rules of whoever runs it, but never loosen them or name an endpoint or a key.
//
// A file may have 1 MiB. Its front matter may have 64 KiB, or 256 KiB with its
// aliases written out, and 200 levels of nesting. Its rules may have 64 KiB, where
// each counts once for every alternative of its braces.
package agentfile

import (
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/belay-go/belay/internal/frontmatter"
	"github.com/belay-go/belay/internal/textfile"
	"github.com/belay-go/belay/policy"
)

// A File is one agent. A zero field leaves its setting to whoever runs it.
type File struct {
	Name         string // the file's, without ".md"
	Path         string
	Description  string
	Instructions string

	Model     string
	Servers   []string      // the only ones that it may use; empty and not nil for none
	Rules     []policy.Rule // deny and ask
	MaxTurns  int
	MaxCost   float64         // in US dollars
	Schema    json.RawMessage // that every answer must fit
	Subagents []string        // the names of other agents
	CodeMode  *bool

	// Warnings say what the file asks for in vain.
	Warnings []string
}

// Load reads the agent at path.
func Load(path string) (*File, error) {
	return load(path, func(path string) ([]byte, error) { return textfile.Read(path, fileLimits) })
}

// LoadInside is [Load] for a file that others can change. Neither it nor its
// schema may lead out of the folder root, by a path or by a link.
func LoadInside(root, path string) (*File, error) {
	return load(path, func(path string) ([]byte, error) {
		name, err := filepath.Rel(root, path)
		if err != nil {
			return nil, err
		}
		return textfile.ReadInside(root, name, fileLimits)
	})
}

var fileLimits = textfile.Limits{Bytes: frontmatter.MaxFileBytes}

func load(path string, read func(path string) ([]byte, error)) (*File, error) {
	data, err := read(path)
	if err != nil {
		return nil, err
	}
	doc, err := frontmatter.Parse(path, data)
	if err != nil {
		return nil, err
	}
	if len(doc.Fields) == 0 && doc.Body == "" {
		return nil, doc.Errorf(1, "the file has neither settings nor instructions")
	}
	name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	p := &parser{doc: doc, read: read, file: &File{Name: name, Path: path, Instructions: doc.Body}}
	if err := p.parse(); err != nil {
		return nil, err
	}
	return p.file, nil
}
