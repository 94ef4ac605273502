package stdio

import (
	"maps"
	"os"
	"slices"
	"strings"
)

// Environment returns a child's variables: extra, over either a small base set
// or all of this process's.
func Environment(extra map[string]string, inherit bool) []string {
	env := []string{} // never nil, which exec reads as everything
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); inherit || isBase(name) {
			env = append(env, entry)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(extra)) {
		env = append(env, name+"="+extra[name])
	}
	return env
}

func isBase(name string) bool {
	name = strings.ToUpper(name)
	switch name {
	case "PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "LANG", "TZ", "TMPDIR", "TEMP", "TMP",
		"XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR",
		"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY",
		"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE",
		"APPDATA", "LOCALAPPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "PATHEXT", "PROCESSOR_ARCHITECTURE",
		"PROGRAMDATA", "PROGRAMFILES", "PROGRAMFILES(X86)", "SYSTEMDRIVE", "SYSTEMROOT", "USERNAME", "USERPROFILE", "WINDIR":
		return true
	}
	return strings.HasPrefix(name, "LC_")
}
