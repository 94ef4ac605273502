package frontmatter

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const clean = "---\nname: notes\ndescription: \"Use when: it's late\"\n---\n\n# Steps\n\nWrite.\n"

func TestFilesAsPeopleSaveThemReadTheSame(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	unquoted := strings.ReplaceAll(clean, `"`, "")
	for name, content := range map[string]string{
		"clean":             clean,
		"byte order mark":   "\ufeff" + clean,
		"UTF-16":            utf16,
		"CRLF":              strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                strings.ReplaceAll(clean, "\n", "\r"),
		"blank lines first": "\n \n" + clean,
		"trailing spaces":   strings.ReplaceAll(clean, "---\n", "--- \n"),
		"no-break spaces":   strings.Replace(clean, ": ", ":\u00a0", 2),
		"unquoted colon":    unquoted,
		"wrapped colon":     strings.Replace(unquoted, "it's late", "it's\n  late\n", 1),
	} {
		d, err := Parse("f.md", []byte(content))
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		if len(d.Fields) != 2 || d.Fields[0].Value.Value != "notes" || d.Fields[1].Value.Value != "Use when: it's late" || d.Body != "# Steps\n\nWrite." {
			t.Errorf("%s: got %+v", name, d)
		}
	}
}

func TestAFaultNamesItsLineAndCause(t *testing.T) {
	for content, want := range map[string]string{
		"\n---\na: b\n":                                 `f.md:2: the front matter that starts here has no closing "---"`,
		"---\na: b\nc: d\na: e\n---\n":                  `f.md:4: "a" is given twice`,
		"---\na:\n\t- b\n---\n":                         "f.md:3: indent the front matter with plain spaces",
		"---\na:\n  b: [*_x]\n---\n":                    `f.md:3: put a value that starts with "*" in quotes`,
		"---\na: b\nc: \x1b[1md\n---\n":                 "f.md:3: this line has a control character",
		"---\na:b\n---\n":                               `f.md:2: the front matter must be lines of "key: value"`,
		"---\na: b\n  maxCost: 1\n---\n":                "f.md:3: the front matter is not valid YAML",
		"---\n  a: b\nmaxCost: 1\n---\n":                "the front matter is not valid YAML",
		"---\na: b\n...\nc: d\n---\n":                   "the front matter is not valid YAML",
		"---\na: caf\xe9\n---\n":                        "f.md:2:7: this is not UTF-8 text",
		"---\n" + strings.Repeat("#\n", 40_000) + "---": "limit of 64 KiB",
	} {
		if _, err := Parse("f.md", []byte(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", content, err, want)
		}
	}
}

func TestAliasesAndNestingAreBounded(t *testing.T) {
	nested := func(levels int) string {
		return "a: " + strings.Repeat("[", levels-1) + "x" + strings.Repeat("]", levels-1)
	}
	repeated := func(times int) string {
		return "a: &a " + strings.Repeat("x", 30_000) + "\nb: [" + strings.Repeat("*a,", times) + "]"
	}
	for matter, want := range map[string]string{
		nested(200):     "",
		nested(201):     "f.md:2: the front matter is nested deeper than the limit of 200 levels",
		"a: &a [*a,*a]": "limit of 200 levels",
		repeated(7):     "",
		repeated(8000):  "f.md:3: aliases take the front matter past the limit of 256 KiB",
	} {
		_, err := Parse("f.md", []byte("---\n"+matter+"\n---"))
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", matter, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(clean)
	f.Add("---\na: b: c\n  d\ne:\n- *f\ng: &x [1]\nh: *x\n---")
	f.Fuzz(func(t *testing.T, content string) {
		d, err := Parse("f.md", []byte(content))
		if err != nil {
			if !strings.HasPrefix(err.Error(), "f.md") {
				t.Errorf("the error does not name the file: %v", err)
			}
			return
		}
		if strings.Contains(d.Body, "\r") {
			t.Errorf("the body has a CR: %q", d.Body)
		}
	})
}
