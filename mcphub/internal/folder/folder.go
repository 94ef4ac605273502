// Package folder works out where a server may start a relative path, so that a
// rule judges the file that a call would really reach.
package folder

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay-go/belay/tool"
)

// listsFolders is the tool of the filesystem server, and of its ports. They
// start a relative path at the first folder that they serve, wherever they run.
const listsFolders = "list_allowed_directories"

// An Entry is what a server's entry says of folders.
type Entry struct {
	Dir   string
	Args  []string
	Roots []string
}

// Starts says where a server may start a relative path, as [tool.Spec] has it.
type Starts struct {
	dir     string
	others  []string
	assumed bool
}

// Find works them out from a server's entry and the names of its tools.
func Find(e Entry, tools []string) Starts {
	f := Starts{dir: e.Dir, assumed: true}
	own, _ := filepath.Abs(e.Dir) // without a working folder, only absolute paths are found
	named := e.namedFolders(own)
	switch {
	case len(named) == 0:
		return f
	case len(named) == 1 && sameFolder(named[0], own):
		f.assumed = false
	case slices.Contains(tools, listsFolders):
		f.assumed = false
		if !sameFolder(named[0], own) {
			f.dir = named[0]
		}
	}
	for _, dir := range append(named, own) {
		target, err := filepath.EvalSymlinks(dir)
		if err != nil {
			target = dir
		}
		f.others = append(f.others, dir, target)
	}
	slices.Sort(f.others)
	start, _ := filepath.Abs(f.dir)
	f.others = slices.DeleteFunc(slices.Compact(f.others), func(dir string) bool { return dir == start })
	return f
}

// Apply records them in the definition of one of the server's tools.
func (f Starts) Apply(spec *tool.Spec) {
	spec.Dir = f.dir
	spec.OtherDirs = f.others
	spec.DirAssumed = f.assumed
}

// namedFolders returns the server's roots, and then the folders in its
// arguments, of which a relative one starts at own.
func (e Entry) namedFolders(own string) []string {
	var dirs []string
	for _, root := range e.Roots {
		if u, err := url.Parse(root); err == nil && u.Scheme == "file" {
			root = u.Path
		}
		if dir, err := filepath.Abs(root); err == nil {
			dirs = append(dirs, dir)
		}
	}
	home, _ := os.UserHomeDir()
	for _, arg := range e.Args {
		if strings.HasPrefix(arg, "-") {
			_, arg, _ = strings.Cut(arg, "=")
		}
		switch {
		case arg == "":
			continue
		case arg == "~" || strings.HasPrefix(arg, "~/"):
			arg = filepath.Join(home, arg[1:])
		case !filepath.IsAbs(arg):
			arg = filepath.Join(own, arg)
		}
		if info, err := os.Stat(arg); err == nil && info.IsDir() {
			dirs = append(dirs, filepath.Clean(arg))
		}
	}
	return dirs
}

func sameFolder(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
