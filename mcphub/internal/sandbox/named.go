package sandbox

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A namedPath is something in the entry that may be a path.
type namedPath struct {
	path   string
	source string // such as "an argument"
	isCode bool   // its flag or variable says that programs are loaded from it
}

func (d *deriver) namedPaths() []namedPath {
	var named []namedPath
	add := func(value, source, label string) {
		value = strings.TrimPrefix(value, "file://")
		path := inFolder(d.dir, value)
		if filepath.IsAbs(value) || strings.HasPrefix(value, "./") || value != "" && exists(path) {
			named = append(named, namedPath{path, source, labelsCode(label)})
		}
	}
	flag := ""
	for _, arg := range d.cmd.Args[1:] {
		value := arg
		if strings.HasPrefix(arg, "-") {
			flag, value, _ = strings.Cut(arg, "=")
		}
		if value != "" {
			add(value, "an argument", flag)
			flag = ""
		}
	}
	for _, name := range slices.Sorted(maps.Keys(d.cfg.Env)) {
		value := d.cfg.Env[name]
		switch {
		case name == "PATH", isReplaced(name), namesSharedFolder(name):
		case isSearchPath(name):
			for _, path := range filepath.SplitList(value) {
				add(path, name, name)
			}
		case strings.Contains(value, "/"):
			add(value, name, name)
		}
	}
	for _, root := range d.cfg.Roots {
		add(root, "a root", "")
	}
	return named
}

func isSearchPath(name string) bool {
	return slices.Contains([]string{"PYTHONPATH", "NODE_PATH", "LD_LIBRARY_PATH", "CLASSPATH", "GEM_PATH"}, name)
}

// labelsCode reports whether a flag or variable, such as --cache-dir, is for a place that programs come from.
func labelsCode(label string) bool {
	words := strings.FieldsFunc(strings.ToLower(label), func(r rune) bool { return r == '-' || r == '_' })
	return isSearchPath(label) || slices.ContainsFunc(words, func(word string) bool {
		return slices.Contains([]string{"cache", "prefix", "config", "bin", "plugins", "browsers", "npm", "pip", "uv", "xdg"}, word)
	})
}

// grantNamed grants the paths that the entry names. Code comes first, since a
// folder that holds some is not to be written.
func (d *deriver) grantNamed(named []namedPath) error {
	var data []namedPath
	for _, n := range named {
		target := d.realPath(n.path)
		if problem := d.planted(n.path); problem != "" {
			d.notef("it cannot reach %s, from %s: that %s", n.path, n.source, problem)
			continue
		}
		if problem := d.forbidden(target); problem != "" {
			return fmt.Errorf("the sandbox cannot grant %s, from %s: it %s; name a narrower path", filepath.Clean(n.path), n.source, problem)
		}
		info, err := os.Stat(target)
		switch {
		case err != nil, info.IsDir():
			data = append(data, n)
		case !info.Mode().IsRegular():
			d.notef("it cannot reach %s, from %s: that is a socket or a device", n.path, n.source)
		case isScript(target):
			d.grantProgram(n.path)
			d.grantScript(target)
		default:
			d.grantProgram(n.path)
			data = append(data, n)
		}
	}
	for _, n := range data {
		d.grantData(n)
	}
	return nil
}

func (d *deriver) grantData(n namedPath) {
	path := d.realPath(n.path)
	// A database makes files beside its own, and a new file needs its folder.
	dir := filepath.Dir(path)
	hasOwnFolder := !isFolder(path) && d.forbidden(dir) == "" && holdsOnly(dir, path)
	if hasOwnFolder && d.whyReadOnly(path, n) == "" && d.whyReadOnly(dir, n) == "" {
		d.add(dir, WriteData, "holds only a file from "+n.source)
		return
	}
	if !exists(path) {
		if isFolder(dir) && dir != "/" && !withinAny(path, d.writable) {
			d.notef(`it cannot make %s, from %s: give it a folder of its own, or add its folder to "write"`, path, n.source)
		}
		return
	}
	if why := d.whyReadOnly(path, n); why != "" {
		d.add(path, Read, fmt.Sprintf("from %s; read-only, as %s", n.source, why))
		return
	}
	d.add(path, WriteData, "from "+n.source)
}

// holdsOnly reports whether dir has nothing but a file and its companions, such as app.db and app.db-wal.
func holdsOnly(dir, file string) bool {
	f, err := os.Open(dir)
	if err != nil {
		return false
	}
	defer f.Close()
	const few = 8
	entries, _ := f.ReadDir(few)
	return len(entries) < few && !slices.ContainsFunc(entries, func(e os.DirEntry) bool {
		return !e.Type().IsRegular() || !strings.HasPrefix(e.Name(), filepath.Base(file))
	})
}

// whyReadOnly says why another program might run what is written at path, or returns "".
func (d *deriver) whyReadOnly(path string, n namedPath) string {
	inHome := d.userHome != "" && d.userHome != "/" && within(path, d.userHome)
	system := append(systemFolders(), "/boot", "/dev", "/proc", "/run", "/sys", "/var/cache", "/var/lib", "/var/spool", "/var/www")
	switch {
	case d.cfg.ReadOnly:
		return `"readOnly" is set`
	case withinAny(path, d.readable), containsAny(path, d.readable):
		return `"read" has it, or a part of it`
	case n.isCode:
		return "it may be a cache or a config"
	case withinAny(path, d.code), containsAny(path, d.code):
		return "programs or their config are there"
	case !inHome && (withinAny(path, system) || slices.Contains([]string{"/tmp", "/var", "/var/tmp"}, path)):
		return "it belongs to the system"
	case d.holdsSettings(n.path):
		return "programs keep their settings there"
	case !isFolder(path) && !isDataFile(path):
		return "it may be a config"
	}
	for _, dir := range d.foldersAbove(path) {
		if holdsAny(dir, codeMarkers()...) {
			return "it is part of the project or cache " + dir
		}
	}
	return findCode(path)
}

// holdsSettings reports whether a path is, or leads through, a place where programs keep
// their settings. Dotfile managers make those places links to ordinary folders.
func (d *deriver) holdsSettings(path string) bool {
	var places []string
	for _, name := range []string{"XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"} {
		places = append(places, d.realPaths(absolutePaths(os.Getenv(name)))...)
	}
	target, links := d.resolve(path)
	return slices.ContainsFunc(append(links, target), func(step string) bool {
		return d.userHome != "" && strings.HasPrefix(step, d.userHome+"/.") || withinAny(step, places)
	})
}

func isDataFile(path string) bool {
	ext := filepath.Ext(path)
	if ext == ".json" {
		return !exists(path) || strings.Contains(filepath.Base(path), "memory") // most are configs or credentials
	}
	return slices.Contains([]string{".db", ".sqlite", ".sqlite3", ".duckdb", ".jsonl", ".csv", ".log", ".xlsx"}, ext)
}
