package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/belay-go/belay/internal/vars"
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/mcpconfig"
	"github.com/belay-go/belay/mcphub"
	"github.com/belay-go/belay/secret"
)

// A config is what the config files and the flags give one command.
type config struct {
	Servers      []mcphub.Server // those of an untrusted project are Unusable, with an untrustedError
	Hosted       []llm.Hosted
	HostedSearch bool

	files *mcpconfig.Config
}

// loadConfig merges the user's config and a trusted project's, or else the
// --config files, then applies --server and --only. It never prompts.
func (a *app) loadConfig(src sources) (*config, error) {
	files, waiting, err := loadFiles(src)
	if err == nil {
		err = addServerFlags(files, src.Servers)
	}
	if err != nil {
		return nil, usageError{err}
	}
	taken := serverNames(files)
	if src.Files != "" {
		taken["files"] = true
	}
	waiting = slices.DeleteFunc(waiting, func(s mcphub.Server) bool { return taken[s.Name] })
	if waiting, err = keepOnly(src.Only, files, waiting, taken); err != nil {
		return nil, err
	}

	c := &config{Servers: append(files.Servers(), waiting...), HostedSearch: files.HostedSearch, files: files}
	for i, s := range c.Servers {
		if s.Command != "" {
			c.Servers[i].Dir = inDir(src.Dir, s.Dir)
		}
		for j, root := range s.Roots {
			s.Roots[j] = inDir(src.Dir, root)
		}
	}
	for _, h := range files.Hosted { // one may sit in the URL's path, which messages quote
		for _, name := range variablesIn(h) {
			if vars.IsCredential(name) {
				a.mask.Add(secret.New(os.Getenv(name)))
			}
		}
	}
	hosted, skipped := files.HostedServers()
	c.Hosted = hosted
	for _, warning := range slices.Concat(files.Warnings, skipped) {
		a.warnf("%s", warning)
	}
	return c, nil
}

// loadFiles also returns the servers that wait for the user's trust.
func loadFiles(src sources) (*mcpconfig.Config, []mcphub.Server, error) {
	if len(src.Configs) > 0 {
		paths := make([]string, len(src.Configs))
		for i, path := range src.Configs {
			paths[i] = inDir(src.Dir, path)
		}
		files, err := mcpconfig.Load(paths...)
		if failed, ok := errors.AsType[*fs.PathError](err); ok {
			err = fmt.Errorf("--config %s: %w", failed.Path, failed.Err)
		}
		return files, nil, err
	}
	files, _, err := loadUserConfig()
	if err != nil {
		return nil, nil, err
	}
	waiting, err := mergeProject(files, src.Dir)
	return files, waiting, err
}

func loadUserConfig() (*mcpconfig.Config, string, error) {
	path, err := userConfigPath()
	if err != nil {
		return nil, "", err
	}
	files, err := mcpconfig.Loader{Native: true}.Load(path)
	if errors.Is(err, fs.ErrNotExist) {
		return new(mcpconfig.Config), path, nil
	}
	return files, path, err
}

func inDir(dir, path string) string {
	if dir == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func serverNames(files *mcpconfig.Config) map[string]bool {
	names := map[string]bool{}
	for _, e := range files.Entries {
		names[e.Name] = true
	}
	for _, h := range files.Hosted {
		names[h.Label()] = true
	}
	return names
}

// keepOnly applies --only to files, and returns what is left of waiting.
func keepOnly(only []string, files *mcpconfig.Config, waiting []mcphub.Server, known map[string]bool) ([]mcphub.Server, error) {
	if only == nil {
		return waiting, nil
	}
	for i, s := range waiting {
		known[s.Name] = true
		waiting[i].Required = true // it is named in the command
	}
	wanted := map[string]bool{}
	for _, name := range only {
		if name = strings.TrimSpace(name); !known[name] {
			return nil, usagef(`--only: there is no server named %q; "belay servers" lists them`, name)
		}
		wanted[name] = true
	}
	if len(wanted) == 0 {
		return nil, usagef("--only needs the name of a server")
	}
	files.Entries = slices.DeleteFunc(files.Entries, func(e mcpconfig.Entry) bool { return !wanted[e.Name] })
	files.Hosted = slices.DeleteFunc(files.Hosted, func(h mcpconfig.HostedEntry) bool { return !wanted[h.Label()] })
	return slices.DeleteFunc(waiting, func(s mcphub.Server) bool { return !wanted[s.Name] }), nil
}

// saveApproval makes the answer "always" last. Its error says why it cannot.
func (a *app) saveApproval(c *config, server, tool string) error {
	path, err := userConfigPath()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	return c.files.ApproveTool(ctx, path, server, tool)
}
