package sandbox

import (
	"os"
	"path/filepath"
	"slices"
)

// codeMarkers returns the names that mark a project, an installation or a cache.
func codeMarkers() []string {
	return []string{
		".git", ".hg", ".envrc", ".vscode", ".claude", ".mcp.json", "Makefile", "package.json", "node_modules",
		"pyproject.toml", "setup.py", "pyvenv.cfg", "site-packages", "go.mod", "Cargo.toml", "Gemfile", "pom.xml",
		"CACHEDIR.TAG", "_cacache", "_npx",
	}
}

// A listing is the regular files of one folder.
type listing struct {
	dir   string
	files []string
}

// findCode says what in a folder may be run, or returns "".
func findCode(root string) string {
	const maxNames = 1000 // which bounds what the search adds to a start
	markers := codeMarkers()
	var listings []listing
	seen := 0
	for queue := []string{root}; len(queue) > 0; queue = queue[1:] {
		l := listing{dir: queue[0]}
		f, err := os.Open(l.dir)
		if err != nil {
			continue
		}
		entries, _ := f.ReadDir(maxNames + 1 - seen) // none, for a file
		f.Close()
		for _, e := range entries {
			switch {
			case slices.Contains(markers, e.Name()), isScript(e.Name()):
				return "it holds " + filepath.Join(l.dir, e.Name())
			case e.IsDir():
				queue = append(queue, filepath.Join(l.dir, e.Name()))
			case e.Type().IsRegular():
				l.files = append(l.files, e.Name())
			}
		}
		seen += len(entries)
		if seen > maxNames {
			return "it is too large to check for programs"
		}
		if len(l.files) > 0 {
			listings = append(listings, l)
		}
	}
	// This comes last, as it takes a system call for each file.
	for _, l := range listings {
		name, err := findExecutable(l.dir, l.files)
		switch {
		case err != nil:
			return "it cannot be checked for programs: " + err.Error()
		case name != "":
			return "it holds the program " + name
		}
	}
	return ""
}
