// Package tool defines what a tool is, wherever it runs. A [Set] lists tools
// and calls them; [Func] makes one from a typed Go function.
package tool

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"

	"github.com/belay-go/belay/internal/stored"
	"github.com/belay-go/belay/secret"
)

// A Set offers tools. It must be safe for concurrent use.
//
// An agent masks the credentials of every set in the results of every tool. A
// set that holds some is a [secret.Holder]. To keep them masked behind a wrapper
// too, it sets [List.Secrets] and calls [secret.Declare] in both methods.
type Set interface {
	// List returns what the set offers now. An agent asks before every model
	// request, so a set should return the same pointer until something changes.
	// An error fails the run.
	List(ctx context.Context) (*List, error)

	// Call runs the tool that call.Server and call.Tool name. An agent shows an
	// error to the model as a failed result, except for a [*Pause].
	Call(ctx context.Context, call *Call) (*Result, error)
}

// A List is what a [Set] offers. It must not be changed once it is returned.
type List struct {
	Tools []Spec

	// Instructions holds each server's advice to the model, by server name.
	Instructions map[string]string

	// Warnings tell the user what is missing from the list, and why.
	Warnings []string

	// Outages names the servers whose tools are not known now, by why: they are
	// down, or want a sign-in, which is a [*Pause]. A tool of such a server may
	// be missing from Tools, and yet not be gone.
	Outages map[string]error `json:"-"`

	// Confirm is set while the list rests on stored definitions of servers that
	// are still starting. It waits until each has answered or failed. The set's
	// next list then says what they really offer.
	Confirm func(ctx context.Context) error `json:"-"`

	// Secrets knows the set's credentials, if it has any.
	Secrets secret.Holder `json:"-"`
}

// FromServer returns the tools that came from the named MCP server, or from
// any server if name is empty.
func (l *List) FromServer(name string) []Spec {
	var specs []Spec
	for _, s := range l.Tools {
		if s.Server != "" && (name == "" || s.Server == name) {
			specs = append(specs, s)
		}
	}
	return specs
}

// A Spec describes a tool.
type Spec struct {
	Name        string `json:"name"`             // as published to the model
	Server      string `json:"server,omitempty"` // empty for a Go function
	Tool        string `json:"tool,omitempty"`   // the server's own spelling; empty means Name
	Approval    Mode   `json:"approval,omitempty"`
	Title       string `json:"title,omitempty"` // a name for people to read
	Description string `json:"description,omitempty"`

	InputSchema  json.RawMessage `json:"inputSchema,omitempty"`
	OutputSchema json.RawMessage `json:"outputSchema,omitempty"`
	Annotations  json.RawMessage `json:"annotations,omitempty"` // as the server sent them

	// Extra is a JSON object with the rest of an MCP server's definition, such
	// as its icons and _meta, or nil. No model is shown it.
	Extra json.RawMessage `json:"-"`

	ReadOnly bool `json:"readOnly,omitempty"` // claims to change nothing; see [AskWrites]
	Alone    bool `json:"alone,omitempty"`    // does not run beside other calls of its turn

	// Labels are what the user says of the tool. They are no part of its fingerprint.
	Labels Labels `json:"labels,omitzero"`

	// Dir is the server's folder, where a relative path in an argument starts.
	// Empty means the working folder.
	Dir string `json:"dir,omitempty"`

	// OtherDirs are more folders where the server may start one, such as those
	// that it serves. DirAssumed says that it may also start one somewhere else.
	OtherDirs  []string `json:"otherDirs,omitempty"`
	DirAssumed bool     `json:"dirAssumed,omitempty"`

	// ForceAsk says that a project set the mode [Ask], which no allow rule lifts.
	ForceAsk bool `json:"forceAsk,omitempty"`

	// Defaulted says that nobody chose Approval: it is the set's own default,
	// and yields to a stricter default of the agent.
	Defaulted bool `json:"-"`
}

// Fingerprint identifies the tool's definition: all that a model or a rule
// reads of it, so not Title or Extra. Key order and spacing in the schemas do not count.
func (s *Spec) Fingerprint() string {
	h := sha256.New()
	fmt.Fprintf(h, "%q %t", s.Description, s.ReadOnly)
	for _, raw := range []json.RawMessage{s.InputSchema, s.OutputSchema, s.Annotations} {
		fmt.Fprintf(h, "\n%s", stored.Canonical(raw))
	}
	return hex.EncodeToString(h.Sum(nil)[:16])
}

// A Mode says whether a call needs a person's yes.
type Mode string

// The approval modes, from the loosest to the strictest, except that Guard and
// AskWrites each ask about calls that the other runs. The empty Mode is unset,
// and takes the default of the hub or agent.
const (
	Approve   Mode = "approve"    // runs unasked
	Guard     Mode = "guard"      // asks if the call is destructive, or an outsider could have steered it
	AskWrites Mode = "ask-writes" // asks unless the tool is marked read-only
	Ask       Mode = "ask"        // always asks
	Deny      Mode = "deny"       // is not offered and never runs
)

// Valid reports whether m is unset or one of the five modes.
func (m Mode) Valid() bool {
	return m == "" || m == Approve || m == Guard || m == AskWrites || m == Ask || m == Deny
}

// Stricter returns the loosest mode that asks or denies whenever m or other does.
// An unset mode yields to the other, and an unknown one counts as [Deny].
func (m Mode) Stricter(other Mode) Mode {
	switch {
	case !m.Valid(), !other.Valid():
		return Deny
	case m == other, other == "":
		return m
	case m == "", m == Approve:
		return other
	case other == Approve:
		return m
	case m == Deny, other == Deny:
		return Deny
	}
	return Ask
}
