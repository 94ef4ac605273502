package agentfile

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/belay-go/belay/internal/braces"
	"github.com/belay-go/belay/internal/frontmatter"
	"github.com/belay-go/belay/policy"
)

var keys = []string{"description", "model", "servers", "permissions", "maxTurns", "maxCost", "schema", "subagents", "codeMode"}

// A parser fills in a File from a document.
type parser struct {
	doc  *frontmatter.Document
	read func(path string) ([]byte, error)
	file *File
}

func (p *parser) parse() error {
	if !p.doc.HasMatter {
		return p.checkStraySettings()
	}
	seen := map[string]bool{}
	for _, field := range p.doc.Fields {
		if i := slices.IndexFunc(keys, func(key string) bool { return foldKey(key) == foldKey(field.Key) }); i >= 0 {
			field.Key = keys[i]
		}
		if seen[field.Key] {
			return p.doc.Errorf(field.Line, "%q is given twice", field.Key)
		}
		seen[field.Key] = true
		if err := p.parseField(field); err != nil {
			return err
		}
	}
	return nil
}

// foldKey lets max_turns and max-turns mean maxTurns.
func foldKey(key string) string {
	return strings.NewReplacer("_", "", "-", "", " ", "").Replace(strings.ToLower(key))
}

// checkStraySettings keeps a restriction that has lost its fence from passing for instructions.
func (p *parser) checkStraySettings() error {
	if strings.HasPrefix(p.doc.Body, "+++") {
		return p.doc.Errorf(p.doc.BodyLine, `write the settings in YAML, between two lines of "---", and not in TOML`)
	}
	inCode := false
	for i, line := range strings.Split(p.doc.Body, "\n") {
		if strings.HasPrefix(line, "```") && i > 0 {
			inCode = !inCode
		}
		if key := settingIn(line); key != "" && !inCode {
			return p.doc.Errorf(p.doc.BodyLine+i, `%q looks like a setting; those go at the very top, between two lines of "---"`, key)
		}
	}
	return nil
}

// settingIn returns the setting that a line seems to give, or "". A word with a
// capital, as in "Model: a small one", is prose.
func settingIn(line string) string {
	end := strings.IndexAny(line, ":=")
	if end < 0 {
		return ""
	}
	key := strings.Trim(line[:end], "{\" \t")
	isLimit := foldKey(key) == "maxturns" || foldKey(key) == "maxcost"
	if slices.Contains(keys, key) || isLimit && !strings.Contains(key, " ") {
		return key
	}
	return ""
}

func (p *parser) parseField(field frontmatter.Field) (err error) {
	f := p.file
	switch field.Key {
	case "name", "color": // other applications' files have them
	case "description":
		f.Description, err = p.doc.String(field)
	case "model":
		f.Model, err = p.model(field)
	case "servers":
		f.Servers, err = p.servers(field)
	case "permissions":
		err = p.permissions(field)
	case "maxTurns":
		f.MaxTurns, err = p.count(field)
	case "maxCost":
		f.MaxCost, err = p.dollars(field)
	case "schema":
		f.Schema, err = p.schema(field)
	case "subagents":
		f.Subagents, err = p.names(field)
	case "codeMode":
		f.CodeMode, err = p.flag(field)
	default:
		err = p.unknownKey(field)
	}
	return err
}

const noEndpoints = `an agent file never names an endpoint or a key; set those up in your config, and give the model's or server's name here`

// unknownKey is an error, since the key may be a restriction that is misspelt.
func (p *parser) unknownKey(field frontmatter.Field) error {
	switch foldKey(field.Key) {
	case "baseurl", "url", "endpoint", "apikey", "key", "token", "bearertoken", "headers", "env", "command", "mcpservers", "models":
		return p.doc.Errorf(field.Line, "%q: %s", field.Key, noEndpoints)
	case "tools", "allowedtools", "disallowedtools":
		return p.doc.Errorf(field.Line, `%q is another application's setting; use "servers", and "deny" under "permissions"`, field.Key)
	case "allow", "ask", "deny":
		return p.doc.Errorf(field.Line, `%q must be indented under "permissions"`, field.Key)
	}
	return p.doc.Errorf(field.Line, "unknown setting %.40q; the settings are %s", field.Key, strings.Join(keys, ", "))
}

func (p *parser) model(field frontmatter.Field) (string, error) {
	name := field.Value.Value
	if field.Value.Kind != yaml.ScalarNode || strings.Contains(name, "://") || strings.Contains(name, "${") {
		return "", p.doc.Errorf(field.Line, `"model" must be a name: %s`, noEndpoints)
	}
	if name == "inherit" {
		return "", nil
	}
	return p.doc.String(field)
}

func (p *parser) servers(field frontmatter.Field) ([]string, error) {
	if frontmatter.IsEmpty(field.Value) {
		return nil, p.doc.Errorf(field.Line, `"servers" has no value; write [] for none, or leave it out for all`)
	}
	return p.names(field)
}

// names reads a list, or names with commas between them. The result is not nil.
func (p *parser) names(field frontmatter.Field) ([]string, error) {
	names := []string{}
	for _, item := range items(field.Value) {
		if item.Kind != yaml.ScalarNode || strings.Contains(item.Value, "://") {
			return nil, p.doc.Errorf(item.Line, "%q must be a list of names: %s", field.Key, noEndpoints)
		}
		for name := range strings.SplitSeq(item.Value, ",") {
			name = strings.TrimSpace(name)
			if strings.ContainsAny(name, `[]/\`) && field.Key == "subagents" || strings.ContainsAny(name, "[]") {
				return nil, p.doc.Errorf(item.Line, "%q must be a list of names, as in [a, b]", field.Key)
			}
			if name != "" && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names, nil
}

// items returns a list's items. Any other value is a list of one.
func items(node *yaml.Node) []*yaml.Node {
	list := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		list = nil
		for _, item := range node.Content {
			list = append(list, frontmatter.Resolve(item))
		}
	}
	return slices.DeleteFunc(list, frontmatter.IsEmpty)
}

func (p *parser) permissions(field frontmatter.Field) error {
	lists, err := p.doc.Mapping(field.Value, `"permissions"`)
	if err != nil {
		return err
	}
	const maxRuleBytes = 64 << 10
	size := 0
	for _, list := range lists {
		decision := policy.Decision(strings.ToLower(list.Key))
		if decision != policy.Allow && decision != policy.Ask && decision != policy.Deny {
			return p.doc.Errorf(list.Line, `"permissions" takes "deny" and "ask", not %.40q`, list.Key)
		}
		for _, item := range items(list.Value) {
			rule, err := policy.Parse(decision, ruleText(item), policy.FromProject)
			size += braces.ExpandedSize(rule.String())
			switch {
			case size > maxRuleBytes:
				return p.doc.Errorf(item.Line, "the file has more than the limit of 64 KiB of rules, where each counts once for every alternative of its braces")
			case err != nil && list.Value.Style == yaml.FlowStyle:
				return p.doc.Errorf(item.Line, "%w; between [ and ], put each rule in quotes", err)
			case err != nil:
				return p.doc.Errorf(item.Line, "%w", err)
			case decision == policy.Allow:
				warning := p.doc.Errorf(item.Line, "the allow rule %q is ignored: an agent file can only tighten your rules", rule)
				p.file.Warnings = append(p.file.Warnings, warning.Error())
			default:
				p.file.Rules = append(p.file.Rules, rule)
			}
		}
	}
	return nil
}

// ruleText puts "write(path: docs/**)" together again, which YAML takes for a key and its value.
func ruleText(node *yaml.Node) string {
	if node.Kind == yaml.MappingNode && len(node.Content) == 2 && strings.Contains(node.Content[0].Value, "(") {
		return node.Content[0].Value + ":" + node.Content[1].Value
	}
	return node.Value
}

func (p *parser) count(field frontmatter.Field) (int, error) {
	n, err := strconv.ParseInt(strings.TrimSpace(field.Value.Value), 10, 32)
	if err != nil || n < 1 {
		return 0, p.doc.Errorf(field.Line, "%q must be a whole number above zero", field.Key)
	}
	return int(n), nil
}

func (p *parser) dollars(field frontmatter.Field) (float64, error) {
	usd, err := strconv.ParseFloat(strings.Trim(field.Value.Value, "$ "), 64)
	if err != nil || !(usd > 0) || math.IsInf(usd, 0) {
		return 0, p.doc.Errorf(field.Line, "%q must be US dollars above zero, such as 0.50", field.Key)
	}
	return usd, nil
}

func (p *parser) flag(field frontmatter.Field) (*bool, error) {
	switch strings.ToLower(field.Value.Value) {
	case "true", "yes", "on":
		return new(true), nil
	case "false", "no", "off":
		return new(false), nil
	}
	return nil, p.doc.Errorf(field.Line, "%q must be true or false", field.Key)
}
