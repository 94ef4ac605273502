package mcpconfig

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/belay-go/belay/internal/textfile"
	"github.com/belay-go/belay/internal/vars"
)

// A reader builds the Config of one file.
type reader struct {
	Config
	path    string
	project bool
	names   map[string]bool
}

const maxWarnings = 100

func (r *reader) warn(err error) {
	switch n := len(r.Warnings); {
	case n < maxWarnings:
		r.Warnings = append(r.Warnings, err.Error())
	case n == maxWarnings:
		r.Warnings = append(r.Warnings, r.path+": further warnings are left out")
	}
}

// skipped words its error only if it is shown.
type skipped struct{ error }

func (s skipped) Error() string { return s.error.Error() + "; the server is skipped" }

func (r *reader) server(o *textfile.Object) error {
	e, err := r.entry(o)
	switch {
	case err != nil:
		return err
	case strings.TrimSpace(e.Name) == "":
		return o.Errorf("a server needs a name")
	case !e.hasAddress() && !r.project:
		return about("server", e.Name, o.Errorf("%w%s", errNoAddress, misspeltAddress(o)))
	}
	if doubt := doubtAbout(e); doubt != "" {
		r.warn(o.Errorf("server %q: %s", e.Name, doubt))
	}
	r.Entries = append(r.Entries, e)
	return r.claim(o.Value, e.Name)
}

// doubtAbout finds a value that is valid, yet most likely not what was meant.
func doubtAbout(e Entry) string {
	values := slices.AppendSeq(slices.AppendSeq([]string{e.BearerToken}, maps.Values(e.Headers)), maps.Values(e.Env))
	bare := func(value string) bool {
		name, ok := strings.CutPrefix(value[strings.LastIndexByte(value, ' ')+1:], "$")
		return ok && vars.IsName(name) && name == strings.ToUpper(name)
	}
	copied := func(value string) bool { return strings.ContainsFunc(value, isInvisible) }
	switch {
	case slices.ContainsFunc(values, bare):
		return "a value such as $NAME is used as it is; write ${NAME} for a variable"
	case slices.ContainsFunc(slices.Concat(values, e.Args, []string{e.Command, e.URL}), copied):
		return "a value holds a no-break or zero-width space, as copied text may; retype it"
	}
	return ""
}

func misspeltAddress(o *textfile.Object) string {
	for _, v := range o.Rest {
		if key := nearest(v.Key, []string{"command", "url"}); key != "" {
			return fmt.Sprintf("; is %q meant to be %q?", v.Key, key)
		}
	}
	return ""
}

func (r *reader) claim(at textfile.Value, name string) error {
	if name != "" && r.names[name] {
		return at.Errorf("two servers are named %q; rename one", name)
	}
	if r.names == nil {
		r.names = map[string]bool{}
	}
	r.names[name] = true
	return nil
}

// settings reads what a file has beside "mcpServers".
func (r *reader) settings(top *textfile.Object) error {
	r.Model = top.String("model")
	r.models = map[string]*model{}
	for _, v := range top.Child(top.Take("models")).Rest {
		m, err := r.model(v.Object())
		top.Fail(err)
		r.models[v.Key] = m
	}
	tools := top.Take("tools")
	if tools.Exists() && !tools.IsList() {
		top.Fail(tools.Errorf(`"tools" must be a list, in [ ]`))
	}
	for v := range tools.Items {
		if top.Err() != nil {
			break
		}
		top.Fail(r.tool(v.Object()))
	}
	restrictions := each(serverRestrictions(), fold)
	for _, v := range top.Rest {
		if slices.Contains(restrictions, fold(v.Key)) {
			top.Fail(v.Errorf("%q restricts nothing here; move it into a server's entry", v.Key))
		}
	}
	r.unknownKeys(top, nil)
	return top.Err()
}

// about says whose fault err is, after its place in the file.
func about(kind, name string, err error) error {
	if err == nil || name == "" {
		return err
	}
	placed, ok := errors.AsType[*textfile.Error](err)
	if !ok {
		return fmt.Errorf("%s %q: %w", kind, name, err)
	}
	named := *placed
	named.Err = fmt.Errorf("%s %q: %w", kind, name, placed.Err)
	return &named
}

func sortedKeys[K cmp.Ordered, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }
