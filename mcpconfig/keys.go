package mcpconfig

import (
	"slices"
	"strings"

	"github.com/agext/levenshtein"

	"github.com/belay-go/belay/internal/textfile"
)

// serverRestrictions lists the keys of an entry that restrict something,
// followed by how tool entries and other applications spell them.
func serverRestrictions() []string {
	return []string{
		"approval", "toolApproval", "allowedTools", "blockedTools", "disabled", "pin",
		"require_approval", "includeTools", "excludeTools", "enabledTools", "disabledTools", "deniedTools", "enabled",
	}
}

func toolRestrictions() []string {
	return append(serverRestrictions(), "allowed_tools", "default_config", "configs", "tool_configuration")
}

// unknownKeys warns of the members of o that were not taken. One that looks like
// a restriction is an error: skipping it would allow what the user forbade.
func (r *reader) unknownKeys(o *textfile.Object, restrictions []string) {
	for _, v := range o.Rest {
		if isRemark(v.Key) {
			continue
		}
		restriction := nearest(v.Key, restrictions)
		if restriction == "" && len(r.Warnings) > maxWarnings {
			continue
		}
		switch known := nearest(v.Key, o.Known); {
		case slices.Contains(restrictions, known):
			o.Fail(v.Errorf("unknown key %q; did you mean %q?", v.Key, known))
		case known != "":
			r.warn(v.Errorf("unknown key %q is ignored; did you mean %q?", v.Key, known))
		case len(restriction) > len("pin"): // too many words are near so short a one
			o.Fail(v.Errorf("unknown key %q looks like a restriction, which would be lost; the keys for that here are %s",
				v.Key, strings.Join(among(restrictions, o.Known), ", ")))
		default:
			r.warn(v.Errorf("unknown key %q is ignored", v.Key))
		}
	}
}

// isRemark reports whether a key is one that people use for notes and editors.
func isRemark(key string) bool {
	return key == "$schema" || key == "$comment" || key == "_comment" || strings.HasPrefix(key, "//")
}

// nearest returns the closest of keys within two edits. Case and the marks
// between words cost nothing.
func nearest(typed string, keys []string) string {
	if len(typed) > 40 {
		return ""
	}
	best, least := "", 3
	typed = fold(typed)
	for _, key := range keys {
		if d := levenshtein.Distance(typed, fold(key), nil); d < least {
			best, least = key, d
		}
	}
	return best
}

func fold(key string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return r
	}, strings.ToLower(key))
}

// among returns the members of a that are in b. It is not nil.
func among(a, b []string) []string {
	in := make(map[string]bool, len(b))
	for _, s := range b {
		in[s] = true
	}
	return slices.DeleteFunc(append([]string{}, a...), func(s string) bool { return !in[s] })
}
