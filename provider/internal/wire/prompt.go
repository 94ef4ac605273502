package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/provider/internal/adapt"
)

// A Prompt is a request that has been checked and fitted to a format.
type Prompt struct {
	Req       *llm.Request
	Catalogue *Catalogue
	Warnings  []string

	Instructions string       // with the output schema, where it has to go there
	Answer       adapt.Answer // the output schema, where it has a field of its own
	MaxOutput    int

	// Resume is the unfinished reply that this request continues, if any.
	Resume *Reply

	format     Format
	hosted     []byte // encoded entries
	noTools    bool
	transcript *transcript
}

// NewPrompt checks req. It does not look at the messages.
func NewPrompt(f Format, catalogues *Catalogues, req *llm.Request, maxOutput int) (*Prompt, error) {
	p := &Prompt{Req: req, format: f, Instructions: validText(req.Instructions), MaxOutput: cmp.Or(max(req.MaxOutputTokens, 0), maxOutput)}
	if len(req.Hosted) > 0 || req.HostedSearch {
		entries, warnings, err := f.Hosted(req)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			p.hosted = appendItem(p.hosted, marshal(entry))
		}
		p.Warnings = warnings
	}
	if t := remembered(req); t != nil && t.catalogue.serves(f, req) {
		p.Catalogue = t.catalogue
	} else {
		p.Catalogue = catalogues.get(f, req)
	}
	p.Warnings = append(p.Warnings, p.Catalogue.warnings...)
	if len(req.Schema) > 0 {
		if err := p.placeSchema(); err != nil {
			return nil, Unsupported("the output schema cannot be used: %v", err)
		}
	}
	return p, nil
}

func (p *Prompt) placeSchema() (err error) {
	rules := p.format.Rules()
	if p.Answer, err = adapt.Output(p.Req.Schema, rules.Dialect); err != nil {
		return err
	}
	if !rules.SchemaWithTools {
		p.noTools = p.Req.ForbidCalls
		if !p.noTools && len(p.Req.Tools)+len(p.Req.Hosted) > 0 {
			p.Answer = adapt.Answer{}
		}
	}
	if p.Answer.Schema == nil || rules.SchemaUnseen {
		p.Instructions = strings.TrimSpace(p.Instructions +
			"\n\nYour final answer must be one JSON value that fits this JSON Schema, with no other text and no code fence:\n" +
			string(marshal(p.Req.Schema)))
	}
	return nil
}

// HasTools reports whether the request defines any tool.
func (p *Prompt) HasTools() bool {
	return !p.noTools && len(p.Catalogue.fixed)+len(p.hosted)+len(p.found()) > 0
}

// HasFiles reports whether the encoded request holds an image or a PDF.
func (p *Prompt) HasFiles() bool { return len(p.transcript.album.kept) > 0 }

// Hosts reports whether the request has a hosted server with the given label.
func (p *Prompt) Hosts(label string) bool {
	return slices.ContainsFunc(p.Req.Hosted, func(h llm.Hosted) bool { return h.Label == label })
}

// found returns the deferred tools that must be defined because results refer
// to them: the latest that fit the provider's limit.
func (p *Prompt) found() []string {
	if p.Catalogue.Native {
		return nil
	}
	names := p.transcript.found
	room := max(p.format.Rules().MaxTools-p.Catalogue.count, 0)
	if len(names) <= room {
		return names
	}
	order := p.transcript.foundAt
	latest := slices.SortedFunc(slices.Values(names), func(a, b string) int { return order[b] - order[a] })
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return order[name] <= order[latest[room]] })
}

// Body returns the pieces of the request's body. The large ones are shared
// with other requests and must not be changed. Extra is a merge patch.
func (p *Prompt) Body(r *Request, extra gjson.Result) [][]byte {
	head := []byte("{")
	if len(r.Lead) > 0 {
		head = marshal(r.Lead)
		head[len(head)-1] = ','
	}
	body := [][]byte{head}
	list := func(open string, items [][]byte, end string) {
		body = append(body, []byte(open))
		for i, item := range slices.DeleteFunc(items, func(b []byte) bool { return len(b) == 0 }) {
			if i > 0 {
				body = append(body, []byte(","))
			}
			body = append(body, item)
		}
		body = append(body, []byte(end))
	}

	if p.HasTools() {
		tools := [][]byte{p.Catalogue.fixed, p.hosted}
		for _, name := range p.found() {
			tools = append(tools, p.Catalogue.deferred[name])
		}
		list(`"tools":[`+r.ToolsOpen, tools, r.ToolsClose+"],")
	}
	var first []byte
	if r.First != nil {
		first = marshal(r.First)
	}
	list(`"`+r.ListKey+`":[`, [][]byte{first, p.transcript.encoded}, "]")

	if extra.Exists() {
		merge(r.Fields, extra)
	}
	tail := marshal(r.Fields)
	if len(r.Fields) == 0 {
		return append(body, tail[1:])
	}
	tail[0] = ','
	return append(body, tail)
}

// ParseExtra checks a merge patch for [Prompt.Body].
func ParseExtra(raw json.RawMessage) (gjson.Result, error) {
	if raw = bytes.TrimSpace(raw); len(raw) == 0 || string(raw) == "null" {
		return gjson.Result{}, nil
	}
	if raw[0] != '{' || !json.Valid(raw) {
		return gjson.Result{}, errors.New("the extra body must be a JSON object")
	}
	extra := gjson.ParseBytes(raw)
	for key := range extra.ForEach {
		switch key.Str {
		case "messages", "input", "contents", "system", "instructions", "systemInstruction", "tools", "mcp_servers":
			return gjson.Result{}, fmt.Errorf("the extra body cannot set %q, which belay writes; remove it", key.Str)
		}
	}
	return extra, nil
}
