// Package redact finds the credentials in a server's entry, and masks them in
// text and in JSON.
package redact

import (
	"bytes"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/belay-go/belay/secret"
)

// A Masker is a [secret.Masker] that also knows command lines, environments and JSON.
type Masker struct{ secret.Masker }

// AddVariable adds a value whose name suggests a credential, and the
// credentials inside a value that is a URL.
func (m *Masker) AddVariable(name, value string) {
	if u, err := url.Parse(value); err == nil && u.Host != "" {
		password, _ := u.User.Password()
		m.Add(secret.New(password))
		m.AddURL(value)
	}
	if !suggestsCredential(name) {
		return
	}
	m.AddHeader("", secret.New(value))
	if strings.Contains(value, "\n") { // logs are read a line at a time
		for line := range strings.Lines(value) {
			m.Add(secret.New(strings.TrimSpace(line)))
		}
	}
}

// AddArguments adds the credentials in a command line: "--token X",
// "--token=X", "TOKEN=X", "--header 'Name: X'" and those inside URLs.
func (m *Masker) AddArguments(args []string) {
	var flag string
	for _, arg := range args {
		if name, value, ok := strings.Cut(arg, "="); ok && !strings.ContainsAny(name, ":/") {
			m.addOption(name, value)
		}
		if strings.HasPrefix(arg, "-") {
			if flag = arg; strings.Contains(arg, "=") {
				flag = ""
			}
			continue
		}
		m.addOption(flag, arg)
		flag = ""
	}
}

func (m *Masker) addOption(flag, value string) {
	if name, field, ok := strings.Cut(value, ":"); ok && (flag == "--header" || flag == "-H") {
		m.AddHeader(name, secret.New(strings.TrimSpace(field)))
	}
	m.AddVariable(flag, value)
}

func suggestsCredential(name string) bool {
	name = strings.ToLower(name)
	words := strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) })
	if len(words) == 0 || name == "pwd" {
		return false
	}
	switch words[len(words)-1] {
	case "file", "path", "dir", "sock", "url", "type", "mode", "method":
		return false // it says where or how, not what
	}
	return slices.ContainsFunc(words, func(word string) bool {
		switch word {
		case "auth", "authorization", "bearer", "cookie", "dsn", "jwt", "pass", "pat", "pwd":
			return true
		}
		return slices.ContainsFunc([]string{"key", "token", "secret", "password", "passwd", "passphrase", "credential"},
			func(end string) bool { return strings.HasSuffix(strings.TrimSuffix(word, "s"), end) })
	})
}

// JSON masks the strings and numbers of valid JSON, however they are escaped.
// Everything else keeps its bytes.
func (m *Masker) JSON(raw []byte) []byte { return m.walk(raw, false) }

// Schema is JSON, but keeps the names of properties, without which no arguments could fit.
func (m *Masker) Schema(raw []byte) []byte { return m.walk(raw, true) }

func (m *Masker) walk(raw []byte, keepNames bool) []byte {
	if bytes.IndexByte(raw, '\\') < 0 {
		if text := string(raw); m.Text(text) == text {
			return raw
		}
	}
	var out, key []byte
	copied := 0
	for i := 0; i < len(raw); {
		end := tokenEnd(raw, i)
		if end == i {
			i++
			continue
		}
		token := raw[i:end]
		isKey := bytes.HasPrefix(bytes.TrimLeft(raw[end:], " \t\r\n"), []byte(":"))
		if isKey {
			key = token
		}
		if !keepNames || !isKey && string(key) != `"required"` && string(key) != `"$ref"` {
			if masked := m.token(token); masked != nil {
				out, copied = append(append(out, raw[copied:i]...), masked...), end
			}
		}
		i = end
	}
	if out == nil {
		return raw
	}
	return append(out, raw[copied:]...)
}

// tokenEnd returns the end of the string or number at i, or i if there is neither.
func tokenEnd(raw []byte, i int) int {
	if c := raw[i]; c == '-' || '0' <= c && c <= '9' {
		return len(raw) - len(bytes.TrimLeft(raw[i:], "0123456789+-.eE"))
	} else if c != '"' {
		return i
	}
	for i++; i < len(raw); i++ {
		switch raw[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return len(raw)
}

// token returns a string or number as a masked JSON string, or nil if it holds no credential.
func (m *Masker) token(token []byte) []byte {
	if len(token) < 8 {
		return nil
	}
	var text string
	if bytes.IndexByte(token, '\\') < 0 || json.Unmarshal(token, &text) != nil {
		text = string(bytes.Trim(token, `"`))
	}
	masked := m.Text(text)
	if masked == text {
		return nil
	}
	quoted, _ := json.Marshal(masked) // a string always marshals
	return quoted
}
