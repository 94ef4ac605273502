package policy_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/belay-go/belay/policy"
	"github.com/belay-go/belay/tool"
)

// A reach says which kinds of rule match a call.
type reach string

const (
	both    reach = "both"      // the call certainly matches
	doubt   reach = "deny only" // it may, so only the stricter side takes it
	neither reach = "neither"
)

// reachOf tries a rule as an allow, an ask and a deny rule.
func reachOf(t *testing.T, cfg policy.Config, rule string, c policy.Call, spec *tool.Spec) reach {
	t.Helper()
	matches := func(d policy.Decision) bool {
		if d == policy.Allow && strings.Contains(rule, "(*:") {
			return false
		}
		cfg.Rules = []policy.Rule{mustParse(t, d, rule, policy.FromConfig)}
		return mustNew(t, cfg).Decide(c, policy.Facts{Spec: spec}).By == policy.ByRule
	}
	allow, deny := matches(policy.Allow), matches(policy.Deny)
	if matches(policy.Ask) != deny {
		t.Errorf("%s on %s: ask and deny differ", rule, c.Arguments)
	}
	switch {
	case allow && deny:
		return both
	case deny:
		return doubt
	case allow:
		return "allow only"
	}
	return neither
}

var folders = policy.Config{Dir: "/home/ann/app", Home: "/home/ann"}

func object(key string, value any) string {
	data, _ := json.Marshal(map[string]any{key: value})
	return string(data)
}

type stringCase struct {
	condition string
	want      reach
	values    []string
}

func checkStrings(t *testing.T, cfg policy.Config, spec *tool.Spec, cases []stringCase) {
	t.Helper()
	for _, tt := range cases {
		key, _, _ := strings.Cut(tt.condition, ":")
		for _, value := range tt.values {
			if got := reachOf(t, cfg, "t("+tt.condition+")", call("t", object(key, value)), spec); got != tt.want {
				t.Errorf("%s on %q: matched by %s, want %s", tt.condition, value, got, tt.want)
			}
		}
	}
}

func TestPathsAreCleanedBeforeTheyAreCompared(t *testing.T) {
	checkStrings(t, folders, nil, []stringCase{
		{"path:docs/**", both, []string{
			"docs/a.md", "./docs/a/b.md", "docs//a", "docs/a/../b", "src/../docs/a", "/home/ann/app/docs/a", "~/app/docs/a", "../app/docs/a",
			"file:///home/ann/app/docs/a", "docs/my notes.md", "docs/100%.md", "docs/a%20b.md", "docs/résumé.md", "docs/a..b",
		}},
		{"path:docs/**", neither, []string{"docs/../.env", "docs2/a", "src/docs/a", "/docs/a", "/home/ann/app2/docs/a", "~/docs/a", "https://evil.com/docs/a", ""}},
		{"path:docs/**", doubt, []string{
			"docs", "Docs/a", `docs/..\.env`, `docs\a`, "docs/%2e%2e/.env", "docs/%252e%252e%252f.env", "docs/．．/.env", "docs/.. /.env", "docs/..;/.env",
			"docs/a\x00/b", "docs/a\n/etc/passwd", " docs/a", `docs/a%2fb/..\..\x`, "file://evil.com/home/ann/app/docs/a", "$HOME/app/docs/a", "~ann/app/docs/a",
		}},
		{"path:docs/*.md", both, []string{"docs/a.md"}},
		{"path:docs/*.md", doubt, []string{"docs/a/b.md"}},
		{"path:docs/**/*.md", both, []string{"docs/a.md", "docs/a/b/c.md"}},
		{"path:**", both, []string{"a", ".", "/home/ann/app/a/b"}},
		{"path:**", doubt, []string{"/etc/passwd", "../x", "~/.ssh/id", "~root/x", "$HOME/x", "host:/etc", `["/etc/passwd"]`, "file:///etc/passwd", `"/etc/passwd"`, `C:\x`}},
		{"target:*", doubt, []string{"..", "~", "/etc"}},
		{"path:README.md", both, []string{"README.md", "./README.md", "/home/ann/app/README.md"}},
		{"path:README.md", neither, []string{"sub/README.md"}},
		{"path:../lib/**", both, []string{"/home/ann/lib/a", "../lib/a"}},
		{"path:~/notes/**", both, []string{"~/notes/a", "/home/ann/notes/a", "../notes/a"}},
		{"path:/etc/**", both, []string{"/etc/passwd", "../../../etc/passwd", "//etc/passwd", "/../etc/passwd"}},
		{"path:*.{pem,key}", both, []string{"a.pem", "a.key"}},
		{"path:*.{pem,key}", doubt, []string{"/etc/ssl/a.pem", "a/b.KEY"}},
		{"path:log[0-9].?", both, []string{"log1.a"}},
		{"path:log[!0-9].?", neither, []string{"log1.a"}},
		{"path:secrets/", doubt, []string{"secrets/a/b"}},
		{`path:"a*b, (c)"`, both, []string{"a*b, (c)", "./a*b, (c)"}},
		{`path:"a*b"`, neither, []string{"aab"}},
	})
}

func TestNoSpellingOfAPathEscapesADenyRule(t *testing.T) {
	checkStrings(t, folders, nil, []stringCase{
		{"*:**/.env", doubt, []string{
			".env", "./.env", "a/.env", "/srv/.env", "../.env", ".ENV", ".env/", ".env/.", ".env/x/..", ".env.", ".env ", ".env\n", `".env"`, ".env::$DATA",
			`a\.env`, "%2eenv", "%252eenv", "a%2f.env", ".env\x00.txt", ".ｅnv", ".e\u200cnv", "~/.env", "file:///srv/.env", "file:///srv/.env?x#y",
			"https://files.example.com/.env?raw=1", `["a", ".env"]`, "a\nb/.env",
		}},
		{"*:**/.env", neither, []string{".envrc", "a.env", "env", "see the .env file for more"}},
		{"path:~/.ssh/**", doubt, []string{"~/.ssh", "~/.SSH/id", "~/.ſsh/id", "${HOME}/.ssh/id", "~ann/.ssh/id", "FILE://localhost/home/ann/%2essh/id#"}},
		{"path:caf\u00e9/**", doubt, []string{"cafe\u0301/a", "CAF\u00c9/a"}},
		{"path:private/**", doubt, []string{"prıvate/a", "private./a", "private/．．/../a"}},
		{"path:private/**", both, []string{"private/.\u200b./../a"}},
	})
}

func TestARelativeValueStartsAtItsServersFolder(t *testing.T) {
	checkStrings(t, folders, &tool.Spec{Dir: "/home/ann/app/docs"}, []stringCase{
		{"path:docs/**", both, []string{"a.md", "/home/ann/app/docs/a.md"}},
		{"path:docs/**", neither, []string{"../.env"}},
		{"path:.env", both, []string{"../.env"}},
	})
	checkStrings(t, folders, &tool.Spec{Dir: "/srv"}, []stringCase{
		{"path:docs/**", doubt, []string{"docs/a.md"}},
		{"path:a.md", doubt, []string{"a.md"}},
		{"path:/srv/keys/**", both, []string{"keys/a"}},
		{"branch:main", both, []string{"main"}},
		{"repo:acme/*", both, []string{"acme/app"}},
		{"repo:acme/*", doubt, []string{"./acme/app", "acme/..", "acme/%2e%2e"}},
		{"target:docs/**", doubt, []string{"docs/a"}},
	})
}

func TestARelativeValueMayStartElsewhere(t *testing.T) {
	checkStrings(t, folders, &tool.Spec{OtherDirs: []string{"/srv/keys", "/srv/site"}}, []stringCase{
		{"path:docs/**", both, []string{"docs/a.md", "src/../docs/a.md"}},
		{"path:docs/**", doubt, []string{"../app/docs/a.md"}},
		{"path:/srv/keys/**", doubt, []string{"a", "../keys/a"}},
		{"path:/srv/site/*.pem", doubt, []string{"a.pem"}},
		{"path:/opt/keys/**", neither, []string{"keys/a"}},
	})
	checkStrings(t, folders, &tool.Spec{DirAssumed: true}, []stringCase{
		{"path:docs/**", both, []string{"docs/a.md"}},
		{"path:docs/**", doubt, []string{"app/docs/a", "ann/app/DOCS", "../../docs/a"}},
		{"path:docs/**", neither, []string{"a.md", "src/docs/a", "docs/../.env", "/docs/a"}},
		{"path:/database/keys/**", doubt, []string{"keys", "keys/a", "database/keys/a", `keys.\a`, "%6beys/a"}},
		{"path:/srv/key*", doubt, []string{"keys/a"}},
		{"path:~/.ssh/**", doubt, []string{".ssh/id"}},
		{"*:docs/private/**", doubt, []string{"private/a"}},
		{"*:docs/private/**", neither, []string{"private"}},
	})
}

func TestUnknownFoldersWidenOnlyDenyRules(t *testing.T) {
	checkStrings(t, policy.Config{}, nil, []stringCase{
		{"path:docs/**", both, []string{"docs/a"}},
		{"path:docs/**", doubt, []string{"/any/docs/a", "~/docs/a"}},
		{"path:docs/*.md", doubt, []string{"/any/docs/a.md"}},
		{"path:.env", doubt, []string{"/any/.env"}},
		{"path:~/.ssh/**", doubt, []string{"~/.ssh/id", "/home/ann/.ssh/id"}},
		{"path:/home/ann/.ssh/**", doubt, []string{"~/.ssh/id"}},
		{"path:/etc/**", neither, []string{"docs/a"}},
	})
}

func TestWindowsPaths(t *testing.T) {
	checkStrings(t, policy.Config{Dir: `C:\Users\Ann\app`, Home: `C:\Users\Ann`}, nil, []stringCase{
		{"path:docs/**", both, []string{`docs\a`, `c:\Users\Ann\app\docs\a`, `\Users\Ann\app\docs\a`, "file:///C:/Users/Ann/app/docs/a"}},
		{"path:docs/**", doubt, []string{`\\?\C:\Users\Ann\app\docs\a`, `C:\USERS\ann\app\DOCS\a`, `C:\..\Users\Ann\app\docs.\a`}},
		{"path:docs/**", neither, []string{`docs\..\.env`, `D:\Users\Ann\app\docs\a`}},
		{"path:D:/data/**", both, []string{`D:\data\a`, `D:\..\data\a`}},
		{"path:/Windows/**", both, []string{`C:\Windows\a`, `/Windows/a`}},
	})
}

func TestURLsAreParsedBeforeTheyAreCompared(t *testing.T) {
	checkStrings(t, folders, nil, []stringCase{
		{"url:https://go.dev/**", both, []string{"https://go.dev", "https://go.dev/", "https://go.dev/doc/a?x=1#y", "HTTPS://GO.DEV/a", "https://go.dev:443/a", "https://go.dev./a"}},
		{"url:https://go.dev/**", neither, []string{
			"https://go.dev.example.com/", "https://go.dev@example.com/", "https://example.com/go.dev/", "https://example.com#@go.dev/", "https://example.com?https://go.dev/",
			"https://notgo.dev/", "https://g\u043e.dev/", "https://go.dev:1@example.com/",
		}},
		{"url:https://go.dev/**", doubt, []string{
			"http://go.dev/", "go.dev/a", "//go.dev/a", "https:go.dev", `https:\\go.dev`, "https://go.dev:8443/", "https://ann@go.dev/", `https://go.dev\@example.com/`,
			`https://example.com\@go.dev/`, "https://go%2edev/", "https://go.\ndev/", " https://go.dev/", "view-source:https://go.dev/",
			"https://go.dev:80:80/", "https://go.dev;.example.com/", "https://go.dev\x00.example.com/", "https://a@go.dev@example.com/", "https://go.dev/a\r\nHost: example.com",
		}},
		{"url:https://go.dev/doc/**", both, []string{"https://go.dev/doc", "https://go.dev/a/../doc/b"}},
		{"url:https://go.dev/doc/**", neither, []string{"https://go.dev/doc/../admin", "https://go.dev/docs", "https://go.dev/?/doc/a"}},
		{"url:https://go.dev/doc/**", doubt, []string{"https://go.dev/doc/%2e%2e/admin", "https://go.dev/%64oc/a", "https://go.dev/DOC/a", "https://go.dev/doc//../a", "https://go.dev/doc;x/a"}},
		{"url:https://*.go.dev/**", both, []string{"https://pkg.go.dev/a"}},
		{"url:https://*.go.dev/**", neither, []string{"https://example.com/.go.dev/", "https://example.com?.go.dev/"}},
		{"url:https://go.dev", doubt, []string{"https://go.dev/a", "https://go.dev/?q=secret"}},
		{"url:https://go.dev/search?q=*", both, []string{"https://go.dev/search?q=a"}},
		{"url:https://go.dev/search?q=*", doubt, []string{"https://go.dev/search?q=a&next=b", "https://go.dev/search?n=1&%71=a"}},
		{"url:https://bücher.example/**", both, []string{"https://xn--bcher-kva.example/", "https://BÜCHER.example/", "https://bücher。example/"}},
		{"url:http://localhost:3000/**", both, []string{"http://localhost:3000/a", "http://localhost:03000/a"}},
		{"url:http://localhost:3000/**", neither, []string{"http://localhost:30001/", "http://localhost/"}},
		{"url:http://localhost:3000/**", doubt, []string{"http://localhost:+3000/", "http://localhost:3_000/", "http://localhost:%33000/", "http://localhost:68536/"}},
		{"url:http://192.0.2.1/**", doubt, []string{"http://3221225985/", "http://0xc0.0.2.1/", "http://0300.0.513/"}},
		{"url:http://192.0.2.1/**", both, []string{"http://[::ffff:c000:201]/"}},
		{"url:http://[::1]:8080/**", both, []string{"http://[0:0::1]:8080/a"}},
		{"url:http://**", both, []string{"http://example.com/a"}},
		{"url:http://**", neither, []string{"https://example.com/a"}},
		{"url:192.0.2.*", doubt, []string{"http://3221225985/"}},
		{"url:*.example.com", doubt, []string{"https://ann@a.example.com:8/b"}},
		{"url:*.go.dev/**", doubt, []string{"example.com?.go.dev/a", "example.com#.go.dev/a"}},
		{`url:"https://go.dev/a?b=*"`, both, []string{"https://go.dev/a?b=*"}},
		{`url:"https://go.dev/a?b=*"`, neither, []string{"https://go.dev/a?b=c"}},
	})
}

func TestTextIsNotCleanedIntoSomethingElse(t *testing.T) {
	checkStrings(t, folders, nil, []stringCase{
		{"command:git status", both, []string{"git status"}},
		{"command:git status", doubt, []string{"rm -rf ~ #/../git status", "GIT STATUS"}},
		{"command:git log *", doubt, []string{"git log a\nrm b"}},
		{`command:"cat /etc/hosts"`, both, []string{"cat /etc/hosts"}},
		{"command:*rm -rf /*", doubt, []string{"sudo rm -rf /../x"}},
		{"repo:acme/*", both, []string{"acme/app"}},
		{"repo:acme/*", doubt, []string{"evil/app?/../../acme/app"}},
		{"name:*app*", neither, []string{"web"}},
		{"to:*@example.com", both, []string{"bob@example.com", "o'brien+x@example.com"}},
		{"to:*@example.com", neither, []string{"bob@example.com.evil.com", "bob@notexample.com"}},
		{"to:*@example.com", doubt, []string{"eve@evil.com,bob@example.com", "eve@evil.com bob@example.com", "Bob <bob@example.com>", "bob@example.com.", "bob@example.com, a@b.org", "eve@evil.com/../b@example.com"}},
		{"to:bob@example.com", doubt, []string{
			"BOB@example.com", "bob+x@example.com", `"bob"@example.com`, `"b\ob"@example.com`, "bob(work)@example.com", "bob@(a(b))example.com",
			"Bob <bob @ example . com>", "bob@example。com", "ann@a.org (bob@example.com)",
		}},
		{"to:*@bücher.example", doubt, []string{"bob@xn--bcher-kva.example"}},
		{"to:*@xn--bcher-kva.example", doubt, []string{"bob@bücher.example"}},
	})
}

func TestTypesListsAndKeys(t *testing.T) {
	for _, tt := range []struct {
		conditions string
		want       reach
		arguments  []string
	}{
		{"amount:<=100", both, []string{`{"amount":100}`, `{"amount":1e2}`, `{"amount":100.00}`, `{"amount":-5}`, `{"amount":[1,2]}`, `{"\u0061mount":1}`}},
		{"amount:<=100", neither, []string{`{"amount":100.01}`, `{"amount":1e3}`, `{"amount":1e999999999999}`, `{}`, ``, `{"amount":[]}`, `{"other":1}`}},
		{"amount:<=100", doubt, []string{
			`{"amount":"50"}`, `{"amount":"500"}`, `{"amount":null}`, `{"amount":true}`, `{"amount":{"value":1}}`, `{"amount":100.00000000000000000001}`,
			`{"amount":[1,500]}`, `{"amount":1,"amount":500}`, `{"amount":500,"amount":1}`, `{"amount":1,"Amount":500}`, `{"AMOUNT":1}`,
			`{"amount":1`, `[1]`, `{"amount":1} {"amount":500}`, "{\"amount\":1,\"x\":\"\xff\"}",
		}},
		{"amount:<=100", doubt, []string{`{"amount":0.` + strings.Repeat("0", 200_000) + `1e200010}`}},
		{"amount:>=100", doubt, []string{`{"amount":99.99999999999999999999}`}},
		{"amount:>0, amount:<10", both, []string{`{"amount":5}`}},
		{"amount:>0, amount:<10", neither, []string{`{"amount":0}`, `{"amount":10}`}},
		{"amount:!=0", neither, []string{`{"amount":-0.0}`}},
		{"id:42", both, []string{`{"id":42}`, `{"id":4.2e1}`, `{"id":"42"}`}},
		{"id:42", doubt, []string{`{"id":"042"}`, `{"id":" 42.0"}`, `{"id":"0x2a"}`, `{"id":"4_2"}`}},
		{"id:42", neither, []string{`{"id":43}`, `{"id":"43"}`}},
		{`id:"42"`, doubt, []string{`{"id":42}`}},
		{"force:true", both, []string{`{"force":true}`}},
		{"force:true", doubt, []string{`{"force":1}`, `{"force":"yes"}`}},
		{"force:true", neither, []string{`{"force":false}`}},
		{"paths:docs/**", both, []string{`{"paths":["docs/a",["docs/b"]]}`, `{"paths":"\u0064ocs\/a"}`}},
		{"paths:docs/**", doubt, []string{`{"paths":["docs/a",".env"]}`, `{"paths":["docs/a",[]]}`, `{"paths":7}`, `{"paths":"docs/a","pathſ":".env"}`, `{"paths":"[\"docs/a\"]"}`}},
		{"paths:docs/**", neither, []string{`{"paths":[]}`, `{"paths":[".env"]}`}},
		{"file_path:docs/**", doubt, []string{`{"file_path":"docs/a","filePath":".env"}`}},
		{"to.address:*@a.org", both, []string{`{"to":{"address":"b@a.org"}}`, `{"to":[{"address":"b@a.org"},{"address":"c@a.org"}]}`, `{"to.address":"b@a.org"}`}},
		{"to.address:*@a.org", doubt, []string{`{"to":[{"address":"b@a.org"},{"id":7}]}`, `{"to":"b@a.org"}`, `{"to":{"address":"b@a.org"},"to.address":"e@evil.com"}`}},
		{"to.address:*@a.org", neither, []string{`{"to":{"name":"b@a.org"}}`, `{"address":"b@a.org"}`}},
		{"a:x, b:y", neither, []string{`{"a":"x"}`, `{"a":"x","b":"z"}`}},
		{"*:**/.env", doubt, []string{`{"a":[{"b":{"c":".env"}}]}`, `{"files":{".env":"text"}}`, `not JSON`}},
		{"*:**/.env", neither, []string{`{"path":"a","head":10,"force":true,"tail":null,"edits":[]}`, `{}`}},
		{"*:>100", doubt, []string{`{"a":{"b":[101]}}`, `{"a":"1e3"}`}},
		{"*:>100", neither, []string{`{"a":5,"note":"text"}`}},
	} {
		for _, arguments := range tt.arguments {
			if got := reachOf(t, folders, "t("+tt.conditions+")", call("t", arguments), nil); got != tt.want {
				t.Errorf("%s on %.80s: matched by %s, want %s", tt.conditions, arguments, got, tt.want)
			}
		}
	}
}

func TestToolsMatchInEverySpelling(t *testing.T) {
	drop := policy.Call{Name: "my_db__drop_table", Server: "My-DB", Tool: "drop.Table"}
	second := policy.Call{Name: "my_db__drop_table_2", Server: "my.db", Tool: "drop_table"}
	for _, tt := range []struct {
		rule string
		call policy.Call
		want reach
	}{
		{"my_db__drop_table", drop, both},
		{"My-DB__drop.Table", drop, both},
		{"mcp__My-DB__drop.Table", drop, both},
		{"mcp__my_db__drop_*", drop, both},
		{"*__{drop,alter}_*", drop, both},
		{"mcp__*", drop, both},
		{"MY_DB__DROP_TABLE", drop, doubt},
		{"my-db__drop_table", drop, doubt},
		{"mcp__My-DB", drop, doubt},
		{"my_db__drop", drop, neither},
		{"drop.Table", drop, doubt},
		{"drop_table", drop, doubt},
		{"drop*", drop, doubt},
		{"other__drop_table", drop, neither},
		{"my.db__drop_table", second, both},
		{"my_db__drop_table", second, doubt},
		{"mcp__*", call("refund", ""), neither},
		{"mcp__list", call("mcp__list", ""), both},
		{"get.Time", policy.Call{Name: "get_time", Tool: "get.Time"}, both},
	} {
		if got := reachOf(t, folders, tt.rule, tt.call, nil); got != tt.want {
			t.Errorf("%s on %s: matched by %s, want %s", tt.rule, tt.call.Name, got, tt.want)
		}
	}
}

var canonical = map[string]string{
	" files__read ":                            "files__read",
	"mcp__files__*( * : **/.env )":             "mcp__files__*(*:**/.env)",
	"refund(amount: <= 1e2,to.id:7)":           "refund(amount:<=1e2, to.id:7)",
	`run(command:"\u0061, (b) \"<c>\"",x:"")`:  `run(command:"a, (b) \"<c>\"", x:"")`,
	"read(path:*.{pem,key},url:https://a.b/*)": "read(path:*.{pem,key}, url:https://a.b/*)",
	`run(command:"a\u007f\u0085")`:             `run(command:"a\u007f\u0085")`,
}

func TestARulePrintsInItsCanonicalSpelling(t *testing.T) {
	for text, want := range canonical {
		if r := mustParse(t, policy.Deny, text, policy.FromFlag); r.String() != want || r.Decision() != policy.Deny {
			t.Errorf("%s printed as %s, want %s", text, r, want)
		}
	}
}

var malformed = map[string]string{
	"":                         "names no tool",
	"(a:b)":                    "names no tool",
	"a, b":                     "write one TOOL",
	"s__a s__b":                "write one TOOL",
	"a)":                       "write one TOOL",
	"a(b:c":                    "must end",
	"a(b:c) d":                 "must end",
	"a()":                      "is not ARG:PATTERN",
	"a(docs/**)":               "is not ARG:PATTERN",
	"a(https://go.dev/**)":     "is not ARG:PATTERN",
	"a(b:c,)":                  "is not ARG:PATTERN",
	"a(:c)":                    "not the name",
	"a(b..c:d)":                "not the name",
	"a(b.*:d)":                 "not the name",
	"a(*:c)":                   "only deny and ask",
	"a(b:)":                    "is empty",
	`a(b:"c)`:                  "no partner",
	`a(b:"c"d)`:                "one JSON string",
	"a(b:'c')":                 "double quotes",
	"a(b:“c”)":                 "straight quotes",
	"a(b:c), d(e:f)":           "no partner",
	"a(b:<ten)":                "a comparison is",
	"a(b:=<1)":                 "a comparison is",
	"a(b:<NaN)":                "a comparison is",
	"a(b:<1e999)":              "a comparison is",
	`a(b:C:\docs\**)`:          "backslash",
	"a(b:[z-a])":               "bad range",
	"a(b:{c,{d,e}})":           "cannot nest",
	"a(b:https:///x)":          "needs a host",
	"a(b:https://u@c.org/)":    "user's name",
	"a(b:c\nd)":                "control character",
	"a\u200b":                  "invisible",
	strings.Repeat("{a,b}", 7): "64 alternatives",
	strings.Repeat("a", 5000):  "longer than",

	strings.Repeat("{a,b}", 6) + strings.Repeat("*a", 200): "16 KiB of alternatives",
}

func TestARuleThatCannotBeParsedSaysWhy(t *testing.T) {
	for text, want := range malformed {
		if _, err := policy.Parse(policy.Allow, text, policy.FromConfig); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want an error with %q", text, err, want)
		}
	}
	if _, err := policy.Parse("permit", "a", policy.FromConfig); err == nil {
		t.Error("an unknown decision gave no error")
	}
}

func FuzzParse(f *testing.F) {
	for _, seeds := range []map[string]string{canonical, malformed} {
		for text := range seeds {
			f.Add(text, `{"path":"../a%2f\\b","url":"https://u@a.b:1/c?d","amount":1e2,"to":[{"id":7}]}`)
		}
	}
	f.Fuzz(func(t *testing.T, text, arguments string) {
		for _, d := range []policy.Decision{policy.Allow, policy.Deny} {
			r, err := policy.Parse(d, text, policy.FromConfig)
			if err != nil {
				continue
			}
			again := mustParse(t, d, r.String(), policy.FromConfig)
			if again.String() != r.String() {
				t.Fatalf("%q printed as %q, and then as %q", text, r, again)
			}
			name, _, _ := strings.Cut(r.String(), "(")
			decide := func(r policy.Rule) policy.Verdict {
				return mustNew(t, policy.Config{Rules: []policy.Rule{r}}).Decide(call(name, arguments), policy.Facts{Mode: tool.Guard})
			}
			if a, b := decide(r), decide(again); a != b {
				t.Fatalf("%q decides %+v, and its canonical spelling %+v", text, a, b)
			}
		}
	})
}

// FuzzValue checks that what certainly matches a pattern also possibly does, and that no value breaks the guard.
func FuzzValue(f *testing.F) {
	for _, seed := range []string{"docs/a/../b", `file:///C:/a\b%2f`, "https://u@[::1]:1/a;b/..?c#d", "~/é", "[a](b@a.org) <a href='//c'>", `["a"]`, "1e2"} {
		f.Add(seed)
	}
	var allowing, denying []*policy.Policy
	for _, cfg := range []policy.Config{folders, {Dir: `C:\app`}, {}} {
		for _, condition := range []string{"path:docs/**", "path:**/*.md", "path:~/*", "to:a/*", "to:https://*.dev/a/**", "to:*@a.org", "to:5"} {
			rule := []string{"t(" + condition + ")"}
			allowing = append(allowing, mustNew(f, policy.Config{Dir: cfg.Dir, Home: cfg.Home, Allow: rule}))
			denying = append(denying, mustNew(f, policy.Config{Dir: cfg.Dir, Home: cfg.Home, Deny: rule}))
		}
	}
	f.Fuzz(func(t *testing.T, value string) {
		for _, key := range []string{"path", "to"} {
			c := call("t", object(key, value))
			for i, p := range allowing {
				allowed := p.Decide(c, policy.Facts{})
				if denied := denying[i].Decide(c, policy.Facts{}); allowed.Decision == policy.Allow && denied.Decision != policy.Deny {
					t.Errorf("%s allows %q, but would not deny it", allowed.Rule, value)
				}
			}
			allowing[0].Narrow(c, nil)
		}
		if v := guard(sender(), tainted(value), object("to", value+"é0")); v.Decision == policy.Allow {
			t.Errorf("%q vouches for more than itself", value)
		}
		guard(sender("to"), tainted("bob "+value), `{"to":"bob","body":`+object("text", value)+`}`)
	})
}
