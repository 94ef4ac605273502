// Package skills gives an agent Agent Skills (https://agentskills.io): folders
// of instructions and files, of which the model sees only a name and a
// description until it asks for one.
package skills

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/belay-go/belay/internal/frontmatter"
	"github.com/belay-go/belay/internal/stored"
	"github.com/belay-go/belay/internal/textfile"
)

const fileName = "SKILL.md"

// The specification's limits, in characters.
const (
	maxName        = 64
	maxDescription = 1024
)

// A Skill is a folder with a SKILL.md.
type Skill struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Dir         string `json:"dir"`

	// Hidden says that the skill is not offered to the model, since its file
	// has "disable-model-invocation: true".
	Hidden bool `json:"hidden,omitempty"`

	// Notes say where the skill departs from the specification. It works all the same.
	Notes []string `json:"notes,omitempty"`
}

// load reads the skill in dir.
func load(dir string) (Skill, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Skill{}, err
	}
	doc, err := readDocument(dir)
	if err != nil {
		return Skill{}, err
	}
	s := Skill{Dir: dir}
	for _, field := range doc.Fields {
		switch field.Key {
		case "name":
			s.Name, err = doc.String(field)
		case "description":
			s.Description, err = doc.String(field)
		case "disable-model-invocation":
			s.Hidden = field.Value.Decode(&s.Hidden) != nil || s.Hidden // when in doubt, it is hidden
		}
		if err != nil {
			return Skill{}, err
		}
	}
	if s.Description == "" {
		return Skill{}, doc.Errorf(1, `a skill must start with front matter, between lines of "---", that has a "description"`)
	}
	s.conform()
	return s, nil
}

func readDocument(dir string) (*frontmatter.Document, error) {
	path := filepath.Join(dir, fileName)
	data, err := textfile.ReadInside(dir, fileName, textfile.Limits{Bytes: frontmatter.MaxFileBytes})
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("%s: %w", path, failed.Err)
	}
	if err != nil {
		return nil, err
	}
	return frontmatter.Parse(path, data)
}

// conform mends what the specification tells clients to forgive, and notes it.
func (s *Skill) conform() {
	folder := filepath.Base(s.Dir)
	if s.Name != folder {
		s.notef("its name should be that of its folder, %q", folder)
	}
	s.Name = oneLine(cmp.Or(s.Name, folder))
	if !isValidName(s.Name) {
		s.notef("its name should be at most %d lower-case letters and digits, with single hyphens between them", maxName)
	}
	if utf8.RuneCountInString(s.Description) > maxDescription {
		s.notef("its description should have at most %d characters", maxDescription)
	}
	// Both are sent with every request, so leniency has a limit.
	s.Name = stored.FirstChars(s.Name, 2*maxName)
	s.Description = stored.FirstChars(oneLine(s.Description), 2*maxDescription)
}

func (s *Skill) notef(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

func isValidName(name string) bool {
	isOther := func(r rune) bool { return r != '-' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	if utf8.RuneCountInString(name) > maxName || name != strings.ToLower(name) || strings.ContainsFunc(name, isOther) {
		return false
	}
	return !slices.Contains(strings.Split(name, "-"), "")
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// Find loads the skills in the subfolders of dirs, which need not exist. Of two
// with one name, the first is used. A skill that cannot be loaded is left out,
// with a warning that says why.
func Find(dirs ...string) (found []Skill, warnings []string) {
	var all []Skill
	for _, dir := range dirs {
		entries, err := os.ReadDir(dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			warnings = append(warnings, fmt.Sprintf("skipped skills: %v", err))
		}
		for _, entry := range entries {
			folder := filepath.Join(dir, entry.Name())
			if _, err := os.Lstat(filepath.Join(folder, fileName)); err != nil {
				if path := findMisnamed(folder); path != "" {
					warnings = append(warnings, fmt.Sprintf("skipped a skill: %s must be named %s", path, fileName))
				}
				continue
			}
			s, err := load(folder)
			if err != nil {
				warnings = append(warnings, fmt.Sprintf("skipped a skill: %v", err))
				continue
			}
			all = append(all, s)
		}
	}
	return Unique(all), warnings
}

// findMisnamed returns a file in folder that was surely meant as its SKILL.md, or "".
// One in another case works on macOS and Windows, so its author may not know.
func findMisnamed(folder string) string {
	entries, _ := os.ReadDir(folder) // it may be a plain file
	for _, entry := range entries {
		if slices.Contains([]string{"skill.md", "skills.md", "skill.md.txt"}, strings.ToLower(entry.Name())) {
			return filepath.Join(folder, entry.Name())
		}
	}
	return ""
}

// Unique returns the first skill of each name, with a note on any that it takes the place of.
func Unique(all []Skill) []Skill {
	var unique []Skill
	positions := map[string]int{}
	for _, s := range all {
		at, taken := positions[s.Name]
		switch {
		case !taken:
			positions[s.Name] = len(unique)
			s.Notes = slices.Clip(s.Notes)
			unique = append(unique, s)
		case !sameFolder(unique[at].Dir, s.Dir): // installers link one folder into several places
			unique[at].notef("it takes the place of the skill in %s", s.Dir)
		}
	}
	return unique
}

func sameFolder(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
