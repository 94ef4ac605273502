package adapt

import (
	"fmt"
	"slices"
	"strings"
)

// Anthropic rejects a request if any tool's parameter has another kind of name.
const (
	keyCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
	maxKeyLength  = 64
)

func needsRenaming(m member) bool {
	return m.key == "" || len(m.key) > maxKeyLength || strings.Trim(m.key, keyCharacters) != ""
}

// rename gives parameters such as OData's "$top" names that Anthropic takes.
func (p *Parameters) rename(root object) object {
	properties, required := slices.Clone(root.object("properties")), slices.Clone(root.list("required"))
	taken := map[string]bool{}
	for _, m := range properties {
		taken[m.key] = true
	}
	p.Originals = map[string]string{}
	renamed, uses := map[string]string{}, map[string]int{}
	var spellings []string
	for i, m := range properties {
		if !needsRenaming(m) {
			continue
		}
		stem := fmt.Sprintf("%.60s", strings.Map(legalInKey, m.key))
		name := stem
		for name == "" || taken[name] {
			uses[stem]++
			suffix := fmt.Sprintf("_%d", uses[stem]+1)
			name = stem[:min(len(stem), maxKeyLength-len(suffix))] + suffix
		}
		properties[i].key, taken[name], renamed[m.key], p.Originals[name] = name, true, name, m.key
		spellings = append(spellings, fmt.Sprintf("%.80q is spelt %q", m.key, name))
	}
	for i, name := range required {
		if to, ok := renamed[text(name)]; ok {
			required[i] = quote(to)
		}
	}
	if required != nil {
		root = root.with("required", required)
	}
	change := "the parameter " + strings.Join(spellings, ", ")
	p.note(true, change)
	p.Rule = strings.TrimSpace(p.Rule + " Here " + change + ".")
	return root.with("properties", properties)
}

func legalInKey(r rune) rune {
	if strings.ContainsRune(keyCharacters, r) {
		return r
	}
	return '_'
}

// Restore returns a call's arguments, a JSON object, under the tool's own names.
// It never makes a key appear twice.
func Restore(arguments []byte, originals map[string]string) []byte {
	if originals == nil {
		return arguments
	}
	o, err := parse(arguments)
	if err != nil {
		return arguments
	}
	given := map[string]bool{}
	for _, m := range o {
		given[m.key] = true
	}
	for i, m := range o {
		if original, ok := originals[m.key]; ok && !given[original] {
			o[i].key = original
		}
	}
	return encode(nil, o)
}
