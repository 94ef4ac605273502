package mcpconfig

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/belay-go/belay/internal/braces"
	"github.com/belay-go/belay/mcpconfig/internal/jsonfile"
	"github.com/belay-go/belay/mcphub"
	"github.com/belay-go/belay/policy"
	"github.com/belay-go/belay/tool"
)

// Each rule is tried on every call, so a file may have only so many.
const (
	maxRules     = 10_000
	maxRuleBytes = 1 << 20 // of them all, by braces.ExpandedSize
)

// A Rule is one of a file's "permissions".
type Rule struct {
	policy.Rule
	File string
}

// Restricts reports whether r is a deny or ask rule that may cover a tool of the server.
func (r Rule) Restricts(server string) bool {
	return r.Decision() != policy.Allow && r.MayCover(server)
}

// ServersAndPolicy resolves the entries, and compiles the rules for this process's
// working folder. Give the servers to a hub, and the policy to the agent that uses it.
func (c *Config) ServersAndPolicy() ([]mcphub.Server, *policy.Policy, error) {
	dir, err := os.Getwd()
	if err != nil {
		return nil, nil, err
	}
	cfg := policy.Config{Dir: dir}
	cfg.Home, _ = os.UserHomeDir() // without one, rules err on the strict side
	for _, r := range c.Rules {
		cfg.Rules = append(cfg.Rules, r.Rule)
	}
	p, err := policy.New(cfg)
	if err != nil {
		return nil, nil, err
	}
	return c.resolveEntries(), p, nil
}

// withholdRestricted keeps a caller that has no policy from a server that the rules restrict.
func (c *Config) withholdRestricted(s mcphub.Server) mcphub.Server {
	for _, r := range c.Rules {
		if r.Restricts(s.Name) {
			why := fmt.Errorf("the %s rule %q in %s needs a policy; use Config.ServersAndPolicy", r.Decision(), r.String(), r.File)
			return mcphub.Server{Name: s.Name, Disabled: s.Disabled, Required: s.Required, Unusable: why}
		}
	}
	return s
}

func (r *reader) readPermissions(top *jsonfile.Object) {
	source := policy.FromConfig
	if r.loader.Project {
		source = policy.FromProject
	}
	o := top.Child(top.Take("permissions"))
	size := 0
	for _, decision := range []policy.Decision{policy.Deny, policy.Ask, policy.Allow} {
		list := o.Take(string(decision))
		if len(r.config.Rules)+len(o.StringsOf(list)) > maxRules {
			o.Fail(list.Errorf("the file has more than the limit of %d rules; remove some", maxRules))
		}
		for item := range list.Items {
			if o.Err() != nil {
				return
			}
			rule, err := parseRule(decision, item, source)
			if err != nil {
				o.Fail(item.Errorf("%w", err))
			}
			size += braces.ExpandedSize(rule.String())
			if size > maxRuleBytes {
				o.Fail(item.Errorf("the file has more than the limit of 1 MiB of rules, where each counts once for every alternative of its braces; remove some"))
			}
			r.config.Rules = append(r.config.Rules, Rule{Rule: rule, File: r.path})
		}
	}
	refuseUnknownKeys(o)
}

func parseRule(decision policy.Decision, v jsonfile.Value, source policy.Source) (policy.Rule, error) {
	text, _ := v.Text()
	return policy.Parse(decision, trimName(text), source)
}

func readToolLabels(entry *jsonfile.Object) map[string]tool.Labels {
	const key = "toolLabels"
	var byTool map[string]tool.Labels
	for _, v := range entry.Child(entry.Take(key)).Rest {
		if isComment(v.Key) {
			continue
		}
		name := trimName(v.Key)
		checkToolName(entry, key, name)
		if _, twice := byTool[name]; twice {
			entry.Fail(v.Errorf("%q is given twice; keep one", name))
		}
		if byTool == nil {
			byTool = map[string]tool.Labels{}
		}
		byTool[name] = readLabels(entry.Child(v))
	}
	return byTool
}

func readLabels(o *jsonfile.Object) tool.Labels {
	flag := func(key string) *bool {
		value := o.Bool(key, false)
		if !o.Get(key).Exists() {
			return nil
		}
		return &value
	}
	labels := tool.Labels{
		ReadOnly:     flag("readOnly"),
		Destructive:  flag("destructive"),
		OpenWorld:    flag("openWorld"),
		Trusted:      flag("trusted"),
		Private:      flag("private"),
		Destinations: mapList(o.Strings("destinations"), trimName),
	}
	refuseUnknownKeys(o)
	return labels
}

// AddRules adds rules to the "permissions" of a config file, which need not
// exist. Each is an edit of its own, and one that is there already stays as it is.
func AddRules(ctx context.Context, path string, rules ...policy.Rule) error {
	for _, rule := range rules {
		if err := addRule(ctx, path, rule); err != nil {
			return err
		}
	}
	return nil
}

func addRule(ctx context.Context, path string, rule policy.Rule) error {
	key := string(rule.Decision())
	text, _ := jsonfile.Marshal(rule.String()) // a string always marshals
	return jsonfile.Update(ctx, path, func(root jsonfile.Value) ([]byte, error) {
		list := root.Get("permissions", key)
		switch _, found := findRule(list, rule); {
		case found:
			return root.Source(), nil
		case list.IsList():
			return list.Append(text), nil
		case list.Exists():
			return nil, list.Errorf("%q must be a list of rules, in [ ]", key)
		}
		return root.Put([]string{"permissions"}, jsonfile.Member{Key: key, Value: slices.Concat([]byte("["), text, []byte("]"))})
	})
}

// RemoveRule takes a rule out of the "permissions" of a config file.
func RemoveRule(ctx context.Context, path string, rule policy.Rule) error {
	return jsonfile.Update(ctx, path, func(root jsonfile.Value) ([]byte, error) {
		list := root.Get("permissions", string(rule.Decision()))
		item, found := findRule(list, rule)
		if !found {
			return nil, fmt.Errorf("%s has no %s rule %q", path, rule.Decision(), rule.String())
		}
		return list.Remove(item), nil
	})
}

// findRule returns the item of list that is a spelling of rule.
func findRule(list jsonfile.Value, rule policy.Rule) (jsonfile.Value, bool) {
	for item := range list.Items {
		if other, err := parseRule(rule.Decision(), item, rule.Source); err == nil && other.String() == rule.String() {
			return item, true
		}
	}
	return jsonfile.Value{}, false
}
