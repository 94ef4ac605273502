package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

const (
	// settingsNote is the key of the session note that holds the settings.
	settingsNote = "cli/settings"

	// withheld stands in for a value that was not stored, since it holds a credential.
	withheld = "..."
)

// storable returns s without the values that hold a credential.
func (s settings) storable() settings {
	if len(credentialsIn(s.BaseURL)) > 0 {
		s.BaseURL = withheld
	}
	s.Servers = slices.Clone(s.Servers)
	for i, server := range s.Servers {
		if name, address, _ := strings.Cut(server, "="); len(credentialsIn(address)) > 0 {
			s.Servers[i] = name + "=" + withheld
		}
	}
	return s
}

// notes returns what a session must keep for "belay resume" to rebuild the agent.
func (s settings) notes() (map[string]json.RawMessage, error) {
	if s.Dir == "" {
		s.Dir, _ = os.Getwd() // without one, a resumed run uses its own
	}
	note, err := json.Marshal(s.storable())
	return map[string]json.RawMessage{settingsNote: note}, err
}

// missing returns the flags that must be given again, as a shell would take them.
func (s settings) missing() (flags []string) {
	for _, server := range s.Servers {
		if strings.HasSuffix(server, "="+withheld) {
			flags = append(flags, "--server "+shellQuote(server))
		}
	}
	if s.BaseURL == withheld {
		flags = append(flags, "--base-url "+withheld)
	}
	return flags
}

func errWithheld(flags []string) error {
	return usagef("credentials are not stored with a session; give this again: %s", strings.Join(flags, " "))
}

// recall returns the stored settings, overlaid with the flags that were given now.
func recall(note json.RawMessage, given settings, flags *pflag.FlagSet) (settings, error) {
	if note == nil {
		return given, nil
	}
	var s settings
	if err := json.Unmarshal(note, &s); err != nil {
		return s, fmt.Errorf("the session's settings are unreadable: %w", err)
	}
	given.Servers = replaceServers(s.Servers, given.Servers)
	if err := given.anchor(); err != nil {
		return s, err
	}

	merged, now := fieldsOf(s), fieldsOf(given)
	flags.Visit(func(f *pflag.Flag) { merged[f.Name] = now[f.Name] })
	data, err := json.Marshal(merged)
	if err != nil {
		return s, err
	}
	s = settings{}
	err = json.Unmarshal(data, &s)
	s.given = &given
	return s, err
}

func fieldsOf(s settings) (fields map[string]json.RawMessage) {
	data, _ := json.Marshal(s) // only strings and finite numbers
	_ = json.Unmarshal(data, &fields)
	return fields
}

// replaceServers adds the --server values in given, each in the place of any
// with its name: the order decides published names.
func replaceServers(stored, given []string) []string {
	servers := slices.Clone(stored)
	for _, server := range given {
		name, _, _ := strings.Cut(server, "=")
		if i := slices.IndexFunc(stored, func(s string) bool { return strings.HasPrefix(s, name+"=") }); i >= 0 {
			servers[i] = server
		} else {
			servers = append(servers, server)
		}
	}
	return servers
}

// anchor makes the paths absolute, so that they keep their meaning beside
// those that were typed in another folder.
func (s *sources) anchor() (err error) {
	for i, path := range s.Configs {
		if s.Configs[i], err = filepath.Abs(path); err != nil {
			return err
		}
	}
	if s.Files != "" {
		s.Files, err = filepath.Abs(s.Files)
	}
	return err
}

func shellQuote(word string) string {
	plain := func(r rune) bool { return isAlphanumeric(r) || strings.ContainsRune("-_.,/:=@", r) }
	if word != "" && strings.TrimFunc(word, plain) == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
