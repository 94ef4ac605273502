package toolset

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/belay-go/belay/internal/literal"
	"github.com/belay-go/belay/internal/schema"
)

// Repair mends the slips that small models make in arguments, as the schema
// shows them to be: a list, object, number or boolean sent as a string,
// one item for a list, a null for an argument that is optional, an
// enum value in another case, and all of them wrapped in "arguments". It returns
// nil unless the arguments do not fit the schema, or fit it only because the tool
// would pass over their wrapper, and the mended ones do.
func (t *Tool) Repair(arguments json.RawMessage) json.RawMessage {
	if schema.CheckItems(arguments) != nil {
		return nil
	}
	r := repairer{root: gjson.ParseBytes(t.Spec.InputSchema), steps: maxRepairSteps}
	value, wrapped := r.unwrap(gjson.ParseBytes(arguments))
	if _, invalid := t.Validate(arguments); invalid == nil && (!wrapped || !r.namesOnlyProperties(value)) {
		return nil
	}
	mended := r.mend(value, []gjson.Result{r.root})

	var compacted bytes.Buffer
	if r.steps <= 0 || json.Compact(&compacted, []byte(mended)) != nil {
		return nil
	}
	repaired := compacted.Bytes()
	if repaired[0] != '{' || schema.CheckDepth(repaired, schema.DefaultMaxDepth) != nil {
		return nil
	}
	if _, invalid := t.Validate(repaired); invalid != nil {
		return nil
	}
	return repaired
}

// maxRepairSteps bounds the work on a hostile schema or huge arguments.
const maxRepairSteps = 20_000

type repairer struct {
	root  gjson.Result
	steps int // that are left
}

// unwrap returns what is inside {"arguments": {...}}, unless the tool has such an argument.
func (r *repairer) unwrap(arguments gjson.Result) (inner gjson.Result, wrapped bool) {
	members := arguments.Map()
	for _, key := range []string{"arguments", "parameters", "properties", "args", "input"} {
		inner, found := members[key]
		if found && len(members) == 1 && len(property(r.branches([]gjson.Result{r.root}), key)) == 0 {
			return inner, true
		}
	}
	return arguments, false
}

// namesOnlyProperties reports whether value is an object with members, all of which the tool lists.
func (r *repairer) namesOnlyProperties(value gjson.Result) bool {
	if value.Type == gjson.String {
		value = gjson.Parse(value.Str)
	}
	branches := r.branches([]gjson.Result{r.root})
	members := value.Map()
	for name := range members {
		if len(property(branches, name)) == 0 {
			return false
		}
	}
	return len(members) > 0
}

// branches returns schemas with all that they refer to or combine.
func (r *repairer) branches(schemas []gjson.Result) []gjson.Result {
	all := slices.Clone(schemas)
	followed := map[string]bool{}
	for i := 0; i < len(all) && r.steps > 0; i++ {
		r.steps--
		if ref := all[i].Get(`\$ref`).Str; strings.HasPrefix(ref, "#") && !followed[ref] {
			followed[ref] = true
			all = append(all, r.lookUp(ref))
		}
		for _, keyword := range []string{"anyOf", "oneOf", "allOf"} {
			all = append(all, all[i].Get(keyword).Array()...)
		}
	}
	return all
}

func (r *repairer) lookUp(ref string) gjson.Result {
	node := r.root
	for _, name := range strings.Split(ref, "/")[1:] {
		node = node.Get(gjson.Escape(name))
	}
	return node
}

func property(branches []gjson.Result, name string) []gjson.Result {
	return collect(branches, "properties."+gjson.Escape(name))
}

func collect(branches []gjson.Result, path string) []gjson.Result {
	var found []gjson.Result
	for _, branch := range branches {
		if node := branch.Get(path); node.Exists() {
			found = append(found, node)
		}
	}
	return found
}

// listed reports whether a keyword of some branch, such as "type", has the given word.
func listed(branches []gjson.Result, keyword, word string) bool {
	return slices.ContainsFunc(collect(branches, keyword), func(list gjson.Result) bool {
		return slices.ContainsFunc(list.Array(), func(item gjson.Result) bool { return item.Str == word })
	})
}

// allows reports whether the schemas take a value of this one's type.
func allows(branches []gjson.Result, value gjson.Result) bool {
	if len(collect(branches, "type")) == 0 {
		return true
	}
	switch {
	case value.IsObject():
		return listed(branches, "type", "object")
	case value.IsArray():
		return listed(branches, "type", "array")
	case value.IsBool():
		return listed(branches, "type", "boolean")
	case value.Type == gjson.Number:
		return listed(branches, "type", "number") || listed(branches, "type", "integer")
	case value.Type == gjson.String:
		return listed(branches, "type", "string")
	}
	return listed(branches, "type", "null")
}

// mend returns value as JSON text, in a form that the schemas may take.
func (r *repairer) mend(value gjson.Result, schemas []gjson.Result) string {
	if len(schemas) == 0 || r.steps <= 0 {
		return value.Raw
	}
	branches := r.branches(schemas)
	if !allows(branches, value) {
		value = convert(value, branches)
	}
	switch {
	case value.IsObject():
		return r.mendObject(value, branches)
	case value.IsArray():
		itemSchemas := collect(branches, "items")
		var items []string
		for _, item := range value.Array() {
			items = append(items, r.mend(item, itemSchemas))
		}
		return "[" + strings.Join(items, ",") + "]"
	case value.Type == gjson.String:
		return matchEnum(value, branches)
	}
	return value.Raw
}

func (r *repairer) mendObject(object gjson.Result, branches []gjson.Result) string {
	var members []string
	for key, value := range object.ForEach {
		schemas := property(branches, key.Str)
		if len(schemas) == 0 {
			schemas = collect(branches, "additionalProperties")
		}
		if spellsNull(value) && !allows(r.branches(schemas), value) {
			value = gjson.Parse("null")
		}
		if value.Type == gjson.Null && !allows(r.branches(schemas), value) && !listed(branches, "required", key.Str) {
			continue
		}
		members = append(members, key.Raw+":"+r.mend(value, schemas))
	}
	return "{" + strings.Join(members, ",") + "}"
}

func spellsNull(value gjson.Result) bool { return value.Str == "null" || value.Str == "None" }

// convert returns value as one of the types that the schemas take, if it can stand for one.
func convert(value gjson.Result, branches []gjson.Result) gjson.Result {
	if value.Type == gjson.String {
		text := strings.TrimSpace(value.Str)
		if lower := strings.ToLower(text); lower == "true" || lower == "false" {
			text = lower // Python's spelling
		}
		if parsed, ok := literal.Parse(text); ok && allows(branches, gjson.Parse(parsed)) {
			return gjson.Parse(parsed)
		}
		if text == "" || strings.HasPrefix(text, "[") || strings.Contains(text, ",") {
			return value // it may mean no items, or several
		}
	}
	if value.Type != gjson.Null && listed(branches, "type", "array") {
		return gjson.Parse("[" + value.Raw + "]")
	}
	return value
}

// matchEnum returns the one allowed value that differs from value only in case, or else value.
func matchEnum(value gjson.Result, branches []gjson.Result) string {
	var matches []string
	for _, enum := range collect(branches, "enum") {
		for _, allowed := range enum.Array() {
			if allowed.Type == gjson.String && strings.EqualFold(allowed.Str, value.Str) {
				matches = append(matches, allowed.Raw)
			}
		}
	}
	if len(matches) != 1 {
		return value.Raw
	}
	return matches[0]
}
