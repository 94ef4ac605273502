package cli

import (
	"net/url"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/belay-go/belay/internal/vars"
)

// credentialsIn returns what may be credentials in a URL or a command line,
// leaving aside variable references. A false alarm costs a retyped flag and a
// miss stores a secret, so it is quick to suspect.
func credentialsIn(typed string) (found []string) {
	const reference = "\x00" // which no argument can hold
	literal, err := vars.Expand(typed, func(ref vars.Ref) (string, error) {
		if ref.Default != "" {
			return ref.Default, nil
		}
		return reference, nil
	})
	if err != nil {
		literal = typed
	}

	unquoted := strings.NewReplacer(`"`, "", "'", "", "{", " ", "}", " ").Replace(literal)
	announced := false // by the word before, as in "--token VALUE"
	for word := range strings.FieldsSeq(unquoted) {
		if strings.EqualFold(word, "Bearer") || strings.EqualFold(word, "Basic") {
			announced = true
			continue
		}
		if announced && !strings.HasPrefix(word, "--") {
			found = append(found, word)
		}
		var value string
		if value, announced = namedCredential(word); announced && value != "" {
			found, announced = append(found, value), false
		}
		found = slices.Concat(found, urlCredentials(word), randomRuns(word))
	}
	for _, variable := range os.Environ() { // the shell may have expanded one
		if name, value, _ := strings.Cut(variable, "="); vars.IsCredential(name) && len(value) >= 8 && strings.Contains(literal, value) {
			found = append(found, value)
		}
	}
	return slices.DeleteFunc(found, func(s string) bool { return strings.Trim(s, reference) == "" })
}

// namedCredential reports whether word is a flag, variable or header that is
// named like a credential, and returns the value that is joined to it.
func namedCredential(word string) (value string, ok bool) {
	i := strings.IndexAny(word, "=:")
	if i < 0 {
		return "", strings.HasPrefix(word, "-") && namesCredential(word)
	}
	value = word[i+1:]
	if !namesCredential(word[:i]) {
		return namedCredential(value) // as in --env=TOKEN=VALUE
	}
	if strings.EqualFold(value, "Bearer") {
		return "", true
	}
	return value, true
}

func namesCredential(name string) bool {
	name = "_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
	return !strings.Contains(name, "/") && (vars.IsCredential(name) || slices.ContainsFunc(
		[]string{"_AUTHORIZATION", "_BEARER", "_COOKIE", "_PWD"}, func(end string) bool { return strings.HasSuffix(name, end) }))
}

// urlCredentials returns the password and the query values of a URL in word.
func urlCredentials(word string) (found []string) {
	_, rest, ok := strings.Cut(word, "://")
	if !ok {
		return nil
	}
	rest, query, _ := strings.Cut(rest, "?")
	host, _, _ := strings.Cut(rest, "/")
	if user, _, ok := strings.Cut(host, "@"); ok {
		found = append(found, user[strings.Index(user, ":")+1:])
	}
	for pair := range strings.SplitSeq(query, "&") {
		value := pair[strings.Index(pair, "=")+1:]
		if plain, err := url.QueryUnescape(value); err == nil {
			value = plain
		}
		found = append(found, value)
	}
	return found
}

// randomRuns returns the long mixes of letters and digits in word, which is
// how an unlabelled token looks. A local path has none, whatever its names.
func randomRuns(word string) []string {
	if _, err := os.Stat(word); err == nil {
		return nil
	}
	runs := strings.FieldsFunc(word, func(r rune) bool { return !isAlphanumeric(r) && r != '-' && r != '_' })
	return slices.DeleteFunc(runs, func(run string) bool {
		changes := 0 // from a letter to a digit
		for i := 1; i < len(run); i++ {
			if unicode.IsLetter(rune(run[i-1])) && unicode.IsDigit(rune(run[i])) {
				changes++
			}
		}
		return len(run) < 20 || changes < 2
	})
}

func isAlphanumeric(r rune) bool {
	return r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r))
}
