package cli

import (
	"os"
	"path/filepath"
	"runtime"
)

// userConfigPath returns the user's config file, which need not exist.
func userConfigPath() (string, error) {
	dir, err := belayDir(os.UserConfigDir)
	if err != nil {
		return "", err
	}
	return filepath.Join(dir, "config.json"), nil
}

// statePath returns a path in the state folder, and creates nothing.
func statePath(elem ...string) (string, error) {
	dir, err := belayDir(userStateDir)
	if err != nil {
		return "", err
	}
	return filepath.Join(dir, filepath.Join(elem...)), nil
}

func belayDir(platform func() (string, error)) (string, error) {
	if home := os.Getenv("BELAY_HOME"); home != "" {
		return filepath.Abs(home)
	}
	dir, err := platform()
	if err != nil {
		return "", usagef("cannot find a folder for belay's files: %v; set BELAY_HOME", err)
	}
	return filepath.Join(dir, "belay"), nil
}

// userStateDir is the counterpart of os.UserConfigDir for data that stays on this machine.
func userStateDir() (string, error) {
	switch runtime.GOOS {
	case "windows":
		return os.UserCacheDir() // %LocalAppData%
	case "darwin":
		return os.UserConfigDir()
	}
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state"), err
}
