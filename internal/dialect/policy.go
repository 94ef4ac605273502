package dialect

import (
	"maps"
	"slices"
	"strings"

	"github.com/belay-go/belay/internal/textfile"
	"github.com/belay-go/belay/tool"
)

// A policy gathers an entry's restrictions and grants.
type policy struct {
	allowed, blocked []string
	modes            map[string]tool.Mode // by tool; "" stands for the server
	disabled         bool
	noGrants         bool
}

func (e *entry) readPolicy() {
	for _, key := range []string{"allowedTools", "includeTools", "enabled_tools"} {
		e.allow(e.toolNames(key))
	}
	for _, key := range []string{"blockedTools", "excludeTools", "disabled_tools", "disabledTools"} {
		e.blocked = append(e.blocked, e.toolNames(key)...)
	}
	off, on := e.Bool("disabled", false), e.Bool("enabled", true)
	e.disabled = off || !on
	if sandboxed := e.Bool("sandboxEnabled", false); sandboxed {
		e.switchOff("it runs in a sandbox there, and belay has none")
	}
	e.Take("sandbox")

	if e.Bool("trust", false) {
		e.setMode("", tool.Approve)
	}
	for _, name := range slices.Concat(e.Strings("autoApprove"), e.Strings("alwaysAllow")) {
		if name != "" {
			e.setMode(name, tool.Approve)
		}
	}
	e.codexMode(e.Object, "", "default_tools_approval_mode")
	if e.Get("tools").IsList() { // the Copilot CLI's allow list
		if names := e.Strings("tools"); !slices.Contains(names, "*") {
			e.allow(names)
		}
	}
	for _, v := range e.Child(e.Take("tools")).Rest {
		o := e.Child(v)
		e.codexMode(o, v.Key, "approval_mode")
		if !o.Bool("enabled", true) {
			e.blocked = append(e.blocked, v.Key)
		}
		for _, rest := range o.Rest {
			e.noGrants = true
			e.notef("unknown key %q of the tool %q is ignored", rest.Key, v.Key)
		}
	}
}

func (e *entry) toolNames(key string) []string {
	names := e.Strings(key)
	for i, name := range names {
		if key == "includeTools" { // Gemini CLI takes name(arguments) for name
			names[i], _, _ = strings.Cut(name, "(")
		}
	}
	return names
}

func (e *entry) codexMode(o *textfile.Object, name, key string) {
	switch value := o.String(key); value {
	case "":
	case "approve":
		e.setMode(name, tool.Approve)
	case "writes":
		e.setMode(name, tool.AskWrites)
	case "prompt", "auto":
		e.setMode(name, tool.Ask)
	default:
		e.Fail(o.Errorf("%q must be auto, prompt, writes or approve, not %q", key, value))
	}
}

// allow narrows the allow list to names, unless they are nil.
func (p *policy) allow(names []string) {
	if p.allowed == nil {
		p.allowed = names
	} else if names != nil {
		in := set(names)
		p.allowed = slices.DeleteFunc(p.allowed, func(name string) bool { return !in[name] })
	}
}

// setMode keeps the stricter of two modes for one tool.
func (p *policy) setMode(name string, mode tool.Mode) {
	if mode != "" {
		put(&p.modes, name, stricter(p.modes[name], mode))
	}
}

// switchOff stands in for a restriction that belay cannot express.
func (e *entry) switchOff(why string) {
	e.disabled = true
	e.notef(`%s, so it is "disabled"`, why)
}

func (e *entry) writePolicy() {
	dropped := false
	maps.DeleteFunc(e.modes, func(_ string, mode tool.Mode) bool {
		drop := (mode == tool.Approve || mode == tool.AskWrites) && (e.noGrants || !e.src.Import)
		dropped = dropped || drop
		return drop
	})
	if dropped {
		e.notef("calls that %s runs unasked will ask here", e.src.App)
	}
	// belay's own keys give way only to a stricter mode. mcpconfig checks their values.
	own := e.StringMap("toolApproval")
	if approval := e.String("approval"); approval != "" {
		put(&own, "", approval)
	}
	for name, text := range own {
		if mode := tool.Mode(text); mode.Valid() {
			e.setMode(name, mode)
		} else {
			put(&e.modes, name, mode)
		}
	}
	e.set("approval", e.modes[""])
	delete(e.modes, "")
	e.set("toolApproval", e.modes)
	e.set("allowedTools", e.allowed)
	e.set("blockedTools", e.blocked)
	e.set("disabled", e.disabled)
}

func put[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}

func set(names []string) map[string]bool {
	in := make(map[string]bool, len(names))
	for _, name := range names {
		in[name] = true
	}
	return in
}
