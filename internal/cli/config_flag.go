package cli

import (
	"errors"
	"fmt"
	"runtime"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/belay-go/belay/internal/httpx"
	"github.com/belay-go/belay/internal/vars"
	"github.com/belay-go/belay/mcpconfig"
)

// addServerFlags applies --server.
func addServerFlags(files *mcpconfig.Config, flags []string) error {
	taken := serverNames(files)
	for _, flag := range flags {
		e, err := parseServerFlag(flag)
		if err != nil {
			return err
		}
		if taken[e.Name] {
			return fmt.Errorf("--server %s: there is already a server of that name; pick another", e.Name)
		}
		taken[e.Name] = true
		files.Entries = append(files.Entries, e)
	}
	return nil
}

// parseServerFlag quotes only the name in its errors: the rest may hold a credential.
func parseServerFlag(flag string) (mcpconfig.Entry, error) {
	name, target, _ := strings.Cut(flag, "=")
	name, target = strings.TrimSpace(name), strings.TrimSpace(target)
	e := mcpconfig.Entry{Name: name, Source: "--server"}
	if name == "" || target == "" || strings.Contains(name, "://") || strings.Contains(name, " -") {
		return e, errors.New("--server takes NAME=URL or 'NAME=COMMAND ARGS'")
	}
	if runtime.GOOS == "windows" {
		target = strings.ReplaceAll(target, `\`, `\\`) // there it separates folders
	}
	words, err := shellquote.Split(target)
	switch {
	case isURL(target):
		e.URL, err = target, nil
	case err != nil || len(words) == 0:
		return e, fmt.Errorf("--server %s: a quote in the command is not closed", name)
	case isURL(words[0]):
		e.URL = words[0]
	default:
		e.Command, e.Args = words[0], words[1:]
	}
	if e.URL != "" && !vars.Has(e.URL) {
		_, err = httpx.ParseURL(e.URL)
	}
	if err != nil {
		return e, fmt.Errorf("--server %s: %w", name, err)
	}
	return e, nil
}

// isURL reports whether s starts with a scheme, once its variables are filled in.
func isURL(s string) bool {
	first, _, _ := strings.Cut(s, " ")
	if vars.Has(first) && !strings.Contains(first, "://") {
		first = mcpconfig.Entry{Command: first}.Server().Command
	}
	return strings.Contains(first, "://")
}
