package cli

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/belay-go/belay/internal/httpx"
)

// openBrowser starts the user's browser at an http(s) URL, and does not wait for it.
func openBrowser(url string) error {
	if _, err := httpx.ParseURL(url); err != nil {
		return err
	}
	argv, err := browserCommand(url)
	if err != nil {
		return err
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }()
	return nil
}

// browserCommand follows the convention for BROWSER: a list of commands, of
// which the first that exists is run, with the URL in place of %s or last.
func browserCommand(url string) ([]string, error) {
	setting := os.Getenv("BROWSER")
	for _, command := range filepath.SplitList(setting) {
		if _, err := exec.LookPath(command); err == nil { // perhaps a path with spaces
			return []string{command, url}, nil
		}
		argv, _ := shellquote.Split(command)
		if len(argv) == 0 {
			continue
		}
		if _, err := exec.LookPath(argv[0]); err != nil {
			continue
		}
		if !strings.Contains(command, "%s") {
			return append(argv, url), nil
		}
		for i := 1; i < len(argv); i++ {
			argv[i] = strings.ReplaceAll(argv[i], "%s", url)
		}
		return argv, nil
	}
	switch {
	case setting != "":
		return nil, fmt.Errorf("BROWSER is %q, which is not a program", setting)
	case runtime.GOOS == "darwin":
		return []string{"open", url}, nil
	case runtime.GOOS == "windows":
		return []string{"rundll32", "url.dll,FileProtocolHandler", url}, nil
	case os.Getenv("DISPLAY") == "" && os.Getenv("WAYLAND_DISPLAY") == "":
		return nil, errors.New("there is no display")
	}
	return []string{"xdg-open", url}, nil
}
