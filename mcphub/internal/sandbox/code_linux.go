//go:build amd64 || arm64

package sandbox

import (
	"os"

	"golang.org/x/sys/unix"
)

// findExecutable returns the first of a folder's files that may be run, or "". It
// looks each up from the open folder, which costs far less than by its whole path.
func findExecutable(dir string, files []string) (string, error) {
	fd, err := unix.Open(dir, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", &os.PathError{Op: "open", Path: dir, Err: err}
	}
	defer unix.Close(fd)
	var info unix.Stat_t
	for _, name := range files {
		err := unix.Fstatat(fd, name, &info, unix.AT_SYMLINK_NOFOLLOW)
		if err == nil && info.Mode&unix.S_IFMT == unix.S_IFREG && info.Mode&0o111 != 0 {
			return name, nil
		}
	}
	return "", nil
}
