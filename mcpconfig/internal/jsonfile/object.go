package jsonfile

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// An Object hands out the members of a JSON object by key and type, and keeps
// those that nobody took. An absent or null member gives the zero value. It
// records the first fault, which it shares with its parent and its children.
type Object struct {
	Value
	Rest  []Value  // the members not yet taken
	Known []string // the keys that were asked for

	err *error
}

// Object returns a reader for v's members.
func (v Value) Object() *Object {
	members, err := v.Members()
	return &Object{Value: v, Rest: members, err: &err}
}

// Err returns the first fault.
func (o *Object) Err() error { return *o.err }

// Fail records a fault, unless err is nil.
func (o *Object) Fail(err error) {
	if *o.err == nil {
		*o.err = err
	}
}

// Child returns a reader for v whose faults are o's too.
func (o *Object) Child(v Value) *Object {
	child := v.Object()
	o.Fail(child.Err())
	child.err = o.err
	return child
}

// Take removes and returns a member. It may not exist. Of several spellings,
// the object may have one.
func (o *Object) Take(keys ...string) Value {
	o.Known = append(o.Known, keys...)
	found := Value{Key: keys[0], file: o.file, offset: o.offset}
	o.Rest = slices.DeleteFunc(o.Rest, func(member Value) bool {
		if !slices.Contains(keys, member.Key) {
			return false
		}
		if found.Exists() && member.Exists() && found.node.Raw != member.node.Raw {
			o.Fail(member.Errorf("%q and %q set the same thing; keep one", found.Key, member.Key))
		}
		if member.Exists() {
			found = member
		}
		return true
	})
	return found
}

// String takes a string. A number or a boolean counts as its text.
func (o *Object) String(keys ...string) string { return o.text(o.Take(keys...)) }

func (o *Object) text(v Value) string {
	s, ok := v.Text()
	if v.Exists() && !ok {
		o.Fail(v.Errorf("%s must be a string", v.label()))
	}
	return s
}

// Strings takes a list of strings. An empty list is not nil.
func (o *Object) Strings(keys ...string) []string { return o.StringsOf(o.Take(keys...)) }

// StringsOf is [Object.Strings] for a value that was already taken.
func (o *Object) StringsOf(v Value) []string {
	if !v.Exists() {
		return nil
	}
	list := []string{}
	ok := v.IsList()
	for item := range v.Items {
		if len(list) == maxItems {
			o.Fail(v.tooManyItems())
			break
		}
		s, isText := item.Text()
		list = append(list, s)
		ok = ok && isText
	}
	if !ok {
		o.Fail(v.Errorf(`%s must be a list of strings, as in ["a", "b"]`, v.label()))
	}
	return list
}

// StringMap takes an object of strings, less its null members.
func (o *Object) StringMap(keys ...string) map[string]string {
	var m map[string]string
	for _, member := range o.Child(o.Take(keys...)).Rest {
		if !member.Exists() {
			continue
		}
		if m == nil {
			m = map[string]string{}
		}
		m[member.Key] = o.text(member)
	}
	return m
}

// Bool takes true or false, quoted or not.
func (o *Object) Bool(key string, absent bool) bool {
	v := o.Take(key)
	if !v.Exists() {
		return absent
	}
	s, _ := v.Text()
	yes := strings.EqualFold(s, "true")
	if !yes && !strings.EqualFold(s, "false") {
		o.Fail(v.Errorf("%s must be true or false", v.label()))
	}
	return yes
}

// Number takes a number from 0 to limit, quoted or not.
func (o *Object) Number(key string, limit float64) float64 {
	v := o.Take(key)
	if !v.Exists() {
		return 0
	}
	s, _ := v.Text()
	n, err := strconv.ParseFloat(s, 64)
	if err != nil || !(0 <= n && n <= limit) {
		o.Fail(v.Errorf("%s must be a number from 0 to %.0f", v.label(), limit))
		return 0
	}
	return n
}

// Int is [Object.Number] for a whole number.
func (o *Object) Int(key string, limit int) int {
	n := o.Number(key, float64(limit))
	if n != math.Trunc(n) {
		o.Fail(o.Get(key).Errorf("%q must be a whole number", key))
	}
	return int(n)
}
