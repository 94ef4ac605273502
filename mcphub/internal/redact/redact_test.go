package redact

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/belay-go/belay/secret"
)

func masker(secrets ...string) *Masker {
	m := new(Masker)
	for _, s := range secrets {
		m.Add(secret.New(s))
	}
	return m
}

func TestJSON(t *testing.T) {
	m := masker("abc+defgh", "12345678", `","b":"x`, "database")
	for in, want := range map[string]string{
		`{"z": 1.10, "a":"\u00e9"}`:     `{"z": 1.10, "a":"\u00e9"}`,
		`["abc\u002Bdefgh","\\"]`:       `["[redacted]","\\"]`,
		`{"pin":123456789,"n":1234567}`: `{"pin":"[redacted]9","n":1234567}`,
		`{"a":"","b":"x"}`:              `{"a":"","b":"x"}`,
		`{"database":"a \"database\""}`: `{"[redacted]":"a \"[redacted]\""}`,
	} {
		if got := string(m.JSON([]byte(in))); got != want {
			t.Errorf("%s gives %s, want %s", in, got, want)
		}
	}
	const schema = `{"required":["database"],"properties":{"database":{"default":"database"}}}`
	if got := string(m.Schema([]byte(schema))); got != strings.Replace(schema, `:"database"`, `:"[redacted]"`, 1) {
		t.Errorf("the schema became %s", got)
	}
}

func TestNamesThatSuggestCredentials(t *testing.T) {
	for want, names := range map[bool]string{
		true:  "API_KEY apiKey GITHUB_PAT --access-token PGPASSWORD MYSQL_PWD AWS_SECRET_ACCESS_KEY AUTH_HEADER API_KEYS",
		false: "PWD OLDPWD PATH SSH_AUTH_SOCK GIT_AUTHOR_NAME TOKEN_FILE KEYBOARD AUTH_MODE --port",
	} {
		for name := range strings.FieldsSeq(names) {
			if suggestsCredential(name) != want {
				t.Errorf("%s: want %t", name, want)
			}
		}
	}
}

func FuzzJSON(f *testing.F) {
	f.Add(`{"a":["canary-1",-1e5,"\\\"canary\u002d1"]}`)
	m := masker("canary-1", "00000000")
	f.Fuzz(func(t *testing.T, in string) {
		out := m.JSON([]byte(in))
		if json.Valid([]byte(in)) && (!json.Valid(out) || strings.Contains(string(out), `"canary-1`)) {
			t.Fatalf("%s gives %s", in, out)
		}
	})
}
