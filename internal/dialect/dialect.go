// Package dialect rewrites other applications' MCP configs in belay's keys. It
// checks only what it rewrites, and leaves every other key for mcpconfig.
package dialect

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"

	"github.com/belay-go/belay/internal/textfile"
)

// Every rule is tried on every server, so a file may have only so many of each.
const (
	MaxServers = 1000
	maxRules   = 10_000
)

// Options say how a file is read.
type Options struct {
	Limits     textfile.Limits
	MaxServers int // zero means [MaxServers]

	Native  bool // it is belay's own, whatever it looks like
	Project bool // it is a trusted .mcp.json, and that trust covers no other file
	Import  bool // its entries will be moved to another file, with their grants

	// Input asks for one of VS Code's inputs. It may be nil, or give no answer.
	Input func(server, question string) string
}

// A File is a config in belay's keys.
type File struct {
	App      App
	Servers  iter.Seq[Server] // rewrites them one by one, so a large file is not held twice
	Settings *textfile.Object // what is left at the top, if it may be belay's
	Notes    []error
}

// A Server is one entry, or the reason why it is skipped.
type Server struct {
	*textfile.Object
	Notes []error
	Skip  error
}

// Strict reports whether the file may be written for belay, so that a bad entry
// is the user's to fix and not something to skip.
func (f *File) Strict() bool { return f.App == Belay || f.App == ClaudeProject || f.App == Unsettled }

// A source is the file that is being read.
type source struct {
	Options
	File
	path    string
	root    textfile.Value
	named   bool   // the path names the application
	project string // the folder that the file belongs to, if any
	workDir string

	inputs          map[string]textfile.Value // those that VS Code declares, by id
	answers         map[string]string
	rules, switches rules
}

// Read parses a file's content and rewrites its entries.
func Read(path string, data []byte, opt Options) (*File, error) {
	s := &source{Options: opt, path: path}
	var err error
	if s.root, err = parse(path, data, opt); err != nil {
		return nil, err
	}
	// Refuse the usual huge file before anything is built from it.
	if err := s.checkCounts(count(s.root.Get("mcpServers"))); err != nil {
		return nil, err
	}
	s.workDir, _ = os.Getwd() // without one, no folder is the current project
	s.detect()

	top := s.root.Object()
	if !s.App.sharesFile() && !s.root.Get("mcp", "servers").Exists() {
		s.Settings = top
	}
	entries := s.entries(top)
	if err := cmp.Or(top.Err(), s.checkCounts(len(entries))); err != nil {
		return nil, err
	}
	if len(bytes.TrimSpace(data)) == 0 && !s.Native {
		s.note(fmt.Errorf("%s is empty", path))
	}
	if s.App == Unsettled {
		s.note(fmt.Errorf("%s has keys of another application, and neither its name nor its content says which; "+
			"taking the stricter reading, with every restriction in it and no grant unasked", path))
	}
	s.Servers = func(yield func(Server) bool) {
		for _, v := range entries {
			if !yield(s.rewrite(v)) {
				return
			}
		}
	}
	return &s.File, nil
}

func (s *source) checkCounts(servers int) error {
	if tools := s.root.Get("tools"); s.Settings != nil && tools.IsList() {
		servers += count(tools)
	}
	switch limit := cmp.Or(s.MaxServers, MaxServers); {
	case servers > limit:
		return fmt.Errorf("%s has more than the limit of %d servers; split it into several files", s.path, limit)
	case len(s.rules.patterns)+len(s.switches.patterns) > maxRules:
		return fmt.Errorf("%s comes with more than the limit of %d tool rules; remove some", s.path, maxRules)
	}
	return nil
}

func count(v textfile.Value) (n int) {
	for range v.Items {
		n++
	}
	return n
}

// entries finds the servers, and reads the rules that stand outside them.
func (s *source) entries(top *textfile.Object) []textfile.Value {
	switch s.App {
	case VSCode:
		return s.vsCode(top)
	case Codex:
		return top.Child(top.Take("mcp_servers")).Rest
	case Zed:
		return s.zed(top)
	case OpenCode:
		return s.openCode(top)
	case ClaudeUser, ClaudeProject:
		return s.claudeCode(top)
	case Gemini, Unsettled:
		s.gemini(top)
	}
	return top.Child(top.Take("mcpServers")).Rest
}

func (s *source) note(err error) { s.Notes = append(s.Notes, err) }

// beside reads another of the application's files, for the rules in it.
func (s *source) beside(read func(*textfile.Object), elem ...string) {
	if elem[0] == "" || s.Project || !s.named {
		return
	}
	path := filepath.Join(elem...)
	if info, err := os.Stat(path); err != nil && !errors.Is(err, os.ErrPermission) || err == nil && !info.Mode().IsRegular() {
		return
	}
	data, readErr := textfile.Read(path, s.Limits)
	root, err := textfile.Parse(path, data, s.Limits)
	if err = cmp.Or(readErr, err); err == nil {
		o := root.Object()
		read(o)
		err = o.Err()
	}
	if err != nil {
		s.rules.noGrants = true
		s.note(fmt.Errorf("%w; its rules for %s could not be carried over, so every call asks", err, s.path))
	}
}

func homeDir() string {
	home, _ := os.UserHomeDir() // without one, its files are not found
	return home
}

func sameDir(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
