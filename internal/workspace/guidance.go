package workspace

import (
	"cmp"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/agentfile"
	"github.com/belay-go/belay/internal/journal"
	"github.com/belay-go/belay/internal/stored"
	"github.com/belay-go/belay/internal/workspace/repo"
	"github.com/belay-go/belay/internal/workspace/trust"
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/mcpconfig"
	"github.com/belay-go/belay/skills"
)

// OpenRepo returns the project around dir, with the user's own agents and skills.
func OpenRepo(dir string) (*repo.Repo, error) {
	config, err := UserConfigPath()
	if err != nil {
		return nil, err
	}
	records, err := StatePath(trustFile)
	if err != nil {
		return nil, err
	}
	return repo.Open(dir, filepath.Join(filepath.Dir(config), "agents"), trust.Store(records)), nil
}

// findAgent returns the agent that --agent names. To name a file by its path is trust enough.
func findAgent(src Sources, name string) (repo.Agent, error) {
	if isAgentPath(name) {
		file, err := agentfile.Load(InDir(src.Dir, name))
		return repo.Agent{File: file}, err
	}
	r, err := OpenRepo(src.Dir)
	if err != nil {
		return repo.Agent{}, err
	}
	return r.Agent(name)
}

func isAgentPath(name string) bool {
	return strings.ContainsAny(name, `/\`) || strings.HasSuffix(name, ".md")
}

// loadAgent adds the rules of --agent, and checks its servers.
func (l *layers) loadAgent() (err error) {
	if l.src.Agent == "" {
		return nil
	}
	l.agent, err = findAgent(l.src, l.src.Agent)
	if err != nil {
		return err
	}
	file := l.agent.File
	l.files.Warnings = append(l.files.Warnings, file.Warnings...)
	for _, rule := range file.Rules {
		l.files.Rules = append(l.files.Rules, mcpconfig.Rule{Rule: rule, File: file.Path})
	}
	if file.Servers == nil {
		return nil
	}
	known := l.knownServers()
	for _, name := range file.Servers {
		if !known[name] {
			return fmt.Errorf(`%s needs a server named %q, and there is none; "belay servers" lists them`, file.Path, name)
		}
	}
	named := l.src.Named()
	if l.src.Files != "" {
		named = append(named, FilesServer)
	}
	for _, name := range named {
		if !slices.Contains(file.Servers, name) {
			l.warnf("server %q is left out: agent %q does not list it", name, file.Name)
		}
	}
	return nil
}

// Agent returns the agent that --agent names. With none, every field is zero.
func (c *Config) Agent() agentfile.File {
	return *cmp.Or(c.layers.agent.File, new(agentfile.File))
}

// addGuidance gives cfg the project's instructions, the skills, and where and
// when it runs. What changes most often comes last, and nothing changes within
// a day, so that prompt caches hit.
func (c *Config) addGuidance(cfg *agent.Config, now time.Time) (warnings []string, err error) {
	r, err := OpenRepo(c.layers.src.Dir)
	if err != nil {
		return nil, err
	}
	if err := r.CheckTrust(); err != nil && !c.layers.askedForTrust {
		warnings = append(warnings, err.Error())
	}
	instructions, instructionWarnings := r.Instructions()
	found, skillWarnings := r.Skills()
	dir, err := filepath.Abs(c.layers.src.Dir)
	if err != nil {
		return nil, err
	}
	cfg.Middleware = append(cfg.Middleware, agent.Middleware{Instructions: c.Secrets.Mask(instructions)}, skills.New(found...))

	// A small model that is told the folder makes up paths. And any system
	// message takes the place of the one in its chat template.
	if cfg.Model.Info().Window >= journal.SmallWindow {
		place := fmt.Sprintf("The working folder is %s. Today is %s.", dir, now.Format("Monday, 2006-01-02"))
		cfg.Middleware = append(cfg.Middleware, agent.Middleware{Instructions: place})
	}
	return slices.Concat(warnings, instructionWarnings, skillWarnings), nil
}

// applyAgent makes cfg the agent that --agent names. The caller has settled its
// model, limits and code mode, since for those a flag comes before the file.
func (c *Config) applyAgent(cfg *agent.Config, s Settings, logger *slog.Logger) (warnings []string, err error) {
	if c.layers.agent.File == nil {
		return nil, nil
	}
	file := c.Agent()
	file.Rules = nil // the config has them
	file.MaxTurns = 0
	file.MaxCost = 0
	file.CodeMode = nil
	warnings = c.missingServers(&file)
	if c.layers.agent.Own { // the user's own words
		cfg.Instructions = stored.Paragraphs(file.Instructions, cfg.Instructions)
		file.Instructions = ""
	}
	*cfg, err = file.Apply(*cfg, agentfile.Options{
		Model: func(name string) (llm.Model, error) { return c.newSubagentModel(name, s, logger) },
		Subagent: func(name string) (*agentfile.File, error) {
			if isAgentPath(c.layers.src.Agent) {
				name = filepath.Join(filepath.Dir(c.layers.src.Agent), name+".md")
			}
			sub, err := findAgent(c.layers.src, name)
			if err != nil {
				return nil, err
			}
			warnings = slices.Concat(warnings, sub.File.Warnings, c.missingServers(sub.File))
			return sub.File, nil
		},
	})
	return warnings, err
}

// missingServers warns of the servers that an agent's file lists in vain.
func (c *Config) missingServers(file *agentfile.File) (warnings []string) {
	main := c.Agent()
	for _, name := range file.Servers {
		server := c.Server(name)
		switch {
		case server != nil && server.Disabled:
			warnings = append(warnings, fmt.Sprintf("agent %q goes without server %q, which is disabled", file.Name, name))
		case file.Path != main.Path && !c.Uses(name):
			warnings = append(warnings, fmt.Sprintf("sub-agent %q goes without server %q, which %q lacks", file.Name, name, main.Name))
		}
	}
	return warnings
}

// Uses reports whether there is a server of that name which neither --only nor the agent leaves out.
func (c *Config) Uses(server string) bool {
	return c.layers.knownServers()[server] && c.layers.wants(server)
}
