// Package cassette is the file that holds a recorded conversation.
package cassette

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/belay-go/belay/internal/textfile"
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/tool"
)

const version = 1

// A File holds each model and tool set, in the order in which the test opened them.
type File struct {
	Version int      `json:"version"`
	Models  []*Model `json:"models"`
	Sets    []*Set   `json:"sets"`
}

// A Model is all that was asked of one model.
type Model struct {
	Info  llm.Info `json:"info"`
	Turns []*Turn  `json:"turns"`
}

// A Turn is a request and its outcome.
type Turn struct {
	Request       Request       `json:"request"`
	Response      *llm.Response `json:"response,omitempty"`
	CostEstimated bool          `json:"costEstimated,omitempty"`
	Error         *Error        `json:"error,omitempty"`

	Live   *llm.Request `json:"-"` // until Request is made from it
	Played bool         `json:"-"`
}

// A Set is all that was asked of one tool set.
type Set struct {
	Lists []*List `json:"lists"`
	Calls []*Call `json:"calls"`
}

// A List is what a set offered from some step on. Each turn and each call is a step.
type List struct {
	FromStep     int               `json:"fromStep"`
	Tools        []Tool            `json:"tools"`
	Instructions map[string]string `json:"instructions,omitempty"`
	Warnings     []string          `json:"warnings,omitempty"`
	Outages      map[string]*Error `json:"outages,omitempty"`
}

// A Tool is a definition, with what approvals depend on and its own JSON leaves out.
type Tool struct {
	tool.Spec
	IsDefaulted bool `json:"defaulted,omitempty"`
	IsDerived   bool `json:"derived,omitempty"`
}

// A Call is a use of a tool and its outcome.
type Call struct {
	Request    CallRequest  `json:"request"`
	Result     *tool.Result `json:"result,omitempty"`
	References []string     `json:"references,omitempty"`
	Masked     bool         `json:"masked,omitempty"`
	Error      *Error       `json:"error,omitempty"`

	Played bool `json:"-"`
}

// A CallRequest is what tells one call from another.
type CallRequest struct {
	Server    string          `json:"server,omitempty"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Answer    *tool.Answer    `json:"answer,omitempty"`
}

// NewList returns the stored form of list.
func NewList(list *tool.List, step int) *List {
	l := &List{FromStep: step, Instructions: list.Instructions, Warnings: list.Warnings, Outages: map[string]*Error{}}
	for _, spec := range list.Tools {
		l.Tools = append(l.Tools, Tool{Spec: spec, IsDefaulted: spec.Defaulted, IsDerived: spec.Labels.Derived})
	}
	for server, err := range list.Outages {
		l.Outages[server] = NewError(err)
	}
	return l
}

// Restore returns the list that l was made from.
func (l *List) Restore() *tool.List {
	list := &tool.List{Instructions: l.Instructions, Warnings: l.Warnings, Outages: map[string]error{}}
	for _, t := range l.Tools {
		t.Defaulted = t.IsDefaulted
		t.Labels.Derived = t.IsDerived
		list.Tools = append(list.Tools, t.Spec)
	}
	for server, err := range l.Outages {
		list.Outages[server] = err.Restore()
	}
	return list
}

// Load reads a file.
func Load(path string) (*File, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, err := textfile.UTF8(path, data)
	if err != nil {
		return nil, err
	}
	var compact bytes.Buffer // or raw values would keep the file's indentation
	if err := json.Compact(&compact, text); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	f := new(File)
	if err := json.Unmarshal(compact.Bytes(), f); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if f.Version != version {
		return nil, fmt.Errorf("%s has format %d, and this release reads format %d", path, f.Version, version)
	}
	if f.hasGap() {
		return nil, fmt.Errorf("%s is damaged: it has null in place of a record", path)
	}
	return f, nil
}

func (f *File) hasGap() bool {
	modelHasGap := func(m *Model) bool { return m == nil || slices.Contains(m.Turns, nil) }
	listHasGap := func(l *List) bool { return l == nil || slices.Contains(slices.Collect(maps.Values(l.Outages)), nil) }
	setHasGap := func(s *Set) bool {
		return s == nil || slices.Contains(s.Calls, nil) || slices.ContainsFunc(s.Lists, listHasGap)
	}
	return slices.ContainsFunc(f.Models, modelHasGap) || slices.ContainsFunc(f.Sets, setHasGap)
}

// Save writes f with no credential that the filter knows. Nothing is masked
// sooner, since a credential may be declared after the step that showed it.
func (f *File) Save(path string, filter *Filter) error {
	f.Version = version
	for _, m := range f.Models {
		for _, turn := range m.Turns {
			turn.Request = filter.Request(turn.Live)
			filter.maskResponse(turn.Response)
		}
	}
	for _, s := range f.Sets {
		for _, call := range s.Calls {
			filter.maskResult(call)
		}
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false) // a structured result reaches the model as it is spelt
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(f); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	return os.WriteFile(path, filter.Secrets.JSON(out.Bytes()), 0o600)
}
