package secret

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A place says how much a value's name tells of it.
type place int

const (
	elsewhere place = iota
	possible        // SORT_KEY, a header, a query: a credential if it is unlike ordinary words
	certain         // API_TOKEN, --password
)

// IsCredentialName reports whether a variable, flag, header or key is named
// like one that holds a credential.
func IsCredentialName(name string) bool { return placeOf(name) != elsewhere }

func placeOf(name string) place {
	words := nameWords(name)
	if len(words) == 0 || name == "PWD" {
		return elsewhere
	}
	switch words[len(words)-1] {
	case "file", "path", "dir", "sock", "url", "uri", "endpoint", "host", "type", "mode", "method", "name", "id", "region":
		return elsewhere // it says where or how, not what
	case "algorithm", "audience", "backend", "budget", "count", "encoding", "expiration", "expiry", "format", "interval",
		"issuer", "length", "lifetime", "limit", "location", "model", "namespace", "policy", "prefix", "project", "provider",
		"scheme", "scope", "scopes", "size", "source", "storage", "store", "strategy", "through", "timeout", "ttl", "version":
		return min(placeOfWords(words), possible) // likely a setting, as TOKEN_EXPIRY is
	}
	return placeOfWords(words)
}

func placeOfWords(words []string) place {
	joined := strings.Join(words, "")
	for _, part := range []string{"apikey", "accesskey", "privatekey", "secret", "password", "passwd", "passphrase"} {
		if strings.Contains(joined, part) {
			return certain
		}
	}
	found := elsewhere
	for _, word := range words {
		switch word {
		case "authorization", "bearer", "cookie", "jwt", "pass", "pat", "pwd":
			return certain
		case "auth", "credential", "credentials", "creds", "dsn", "keys", "tokens", "sig", "signature", "webhook":
			found = possible
		}
		if strings.HasSuffix(word, "token") {
			return certain
		}
		if strings.HasSuffix(word, "key") {
			found = possible
		}
	}
	return found
}

// namesTenant reports whether a header or a query's key says whose data is meant,
// as X-Workspace-Id and project_ref do. Such an id is generated, but it grants
// nothing, and results and arguments are full of it.
func namesTenant(name string) bool {
	words := nameWords(name)
	if len(words) < 2 || placeOfWords(words) != elsewhere {
		return false
	}
	tenants := []string{"account", "org", "organisation", "organization", "project", "team", "tenant", "workspace"}
	ids := []string{"id", "name", "ref", "slug", "uuid"}
	return slices.Contains(tenants, words[len(words)-2]) && slices.Contains(ids, words[len(words)-1])
}

// nameWords splits API_KEY, --api-key and apiKey alike.
func nameWords(name string) []string {
	var words []string
	for run := range strings.FieldsFuncSeq(name, func(r rune) bool { return !unicode.IsLetter(r) }) {
		for _, word := range splitCamelCase(run) {
			words = append(words, strings.ToLower(word))
		}
	}
	return words
}

func splitCamelCase(run string) []string {
	var words []string
	start := 0
	previous := 'A'
	for i, r := range run {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			words = append(words, run[start:i])
			start = i
		}
		previous = r
	}
	return append(words, run[start:])
}

// tooShort reports whether a search for value would match other text by chance.
func tooShort(value string) bool {
	if strings.ContainsFunc(value, unicode.IsDigit) && strings.ContainsFunc(value, unicode.IsLetter) {
		return len(value) < 7
	}
	return len(value) < 8
}

// isPlaceholder reports whether value is what people write where a credential
// is required but not checked, or a product's well-known default.
func isPlaceholder(value string) bool {
	fold := func(r rune) rune {
		if strings.ContainsRune("-_ .", r) {
			return -1
		}
		return unicode.ToLower(r)
	}
	switch strings.Map(fold, value) {
	case "lmstudio", "ollama", "llamacpp", "localai", "localhost", "notneeded", "notrequired", "notused",
		"nokey", "noapikey", "nokeyneeded", "nokeyrequired", "sknokeyrequired", "dummy", "dummykey", "skdummy",
		"placeholder", "anything", "whatever", "unused", "empty", "none", "null", "true", "false",
		"postgres", "postgresql", "mysql", "root", "admin", "guest", "test", "example", "default", "changeme",
		"password", "secret", "production", "staging", "development", "enabled", "disabled", "required", "optional":
		return true
	}
	return false
}

// isOrdinary reports whether value is made of words and small numbers, as
// "created_at", "acme-corp-17" and "2025-06-18" are, and a generated key is not.
func isOrdinary(value string) bool {
	if hasTokenPrefix(value) {
		return false
	}
	mixed := 0
	for run := range strings.FieldsFuncSeq(value, isSeparator) {
		switch {
		case isNumber(run), isWords(run):
		case isWords(strings.TrimRightFunc(run, unicode.IsDigit)) && countDigits(run) <= 4, len(run) <= 4:
			mixed++ // sha256, k8s
		default:
			return false
		}
	}
	return mixed <= 2
}

func isSeparator(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

func isNumber(run string) bool {
	const longest = 8 // a date
	return len(run) <= longest && countDigits(run) == len(run)
}

func countDigits(run string) int {
	count := 0
	for _, r := range run {
		if unicode.IsDigit(r) {
			count++
		}
	}
	return count
}

// isWords reports whether run is one word, or several in camel case.
func isWords(run string) bool {
	words := splitCamelCase(run)
	if len(words) > 1 && len(run) < 4*len(words) {
		return false // the case changes at random
	}
	return !slices.ContainsFunc(words, func(word string) bool { return !isWord(word) })
}

// isWord reports whether word is letters alone that could be pronounced.
func isWord(word string) bool {
	const longest, mostConsonants = 15, 5
	if word == "" || utf8.RuneCountInString(word) > longest {
		return false
	}
	consonants := 0
	for _, r := range strings.ToLower(word) {
		consonants++
		if r > unicode.MaxASCII || strings.ContainsRune("aeiouy", r) {
			consonants = 0
		}
		if !unicode.IsLetter(r) || consonants > mostConsonants {
			return false
		}
	}
	return true
}

// hasTokenPrefix reports whether value starts as a well-known service's tokens do.
func hasTokenPrefix(value string) bool {
	const shortest = 16
	prefixes := []string{
		"sk-", "sk_live_", "sk_test_", "rk_live_", "ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-",
		"xoxb-", "xoxp-", "xapp-", "AIza", "ya29.", "eyJ", "ntn_", "lin_api_", "sbp_", "tvly-", "pplx-",
	}
	return len(value) >= shortest && slices.ContainsFunc(prefixes, func(prefix string) bool {
		return strings.HasPrefix(value, prefix)
	})
}

// isPath reports whether value names a file, as GOOGLE_APPLICATION_CREDENTIALS does.
func isPath(value string) bool {
	value = strings.ReplaceAll(value, `\`, "/")
	first, rest, found := strings.Cut(value, "/")
	switch {
	case !found:
		return false
	case first == "":
		top, _, _ := strings.Cut(rest, "/")
		return isWord(top) && top[1:] == strings.ToLower(top[1:])
	}
	isDrive := len(first) == 2 && first[1] == ':'
	return first == "~" || first == "." || first == ".." || isDrive
}
