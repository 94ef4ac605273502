// Package toolname makes the names under which tools are published, and finds
// the one that was meant.
package toolname

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agext/levenshtein"
)

// maxLength is the shortest limit among the providers.
const maxLength = 64

// Normalize lowercases s and replaces each character outside [a-z0-9_] with _.
func Normalize(s string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, strings.ToLower(s))
}

// Legal reports whether every provider accepts name.
func Legal(name string) bool {
	for i, r := range name {
		letter := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || r == '_'
		if inner := '0' <= r && r <= '9' || r == '-'; !letter && (i == 0 || !inner) {
			return false
		}
	}
	return name != "" && len(name) <= maxLength
}

// Numbered makes a normalized name legal, as the nth of its spelling: the
// first has no suffix, the second _2.
func Numbered(name string, n int) string {
	if name == "" || '0' <= name[0] && name[0] <= '9' {
		name = "_" + name
	}
	suffix := ""
	if n > 1 {
		suffix = "_" + strconv.Itoa(n)
	}
	if len(name)+len(suffix) > maxLength {
		sum := sha256.Sum256([]byte(name))
		suffix = fmt.Sprintf("_%x%s", sum[:4], suffix)
		name = name[:maxLength-len(suffix)]
	}
	return name + suffix
}

// Taken is the set of names that are in use.
type Taken map[string]bool

// Claim takes and returns the first free [Numbered] form of name, from n up.
func (t Taken) Claim(name string, n int) string {
	for ; ; n++ {
		if candidate := Numbered(name, n); !t[candidate] {
			t[candidate] = true
			return candidate
		}
	}
}

// Resolve returns the name that typed means: itself, or else the only one with
// the same normalized form.
func Resolve(typed string, names []string) (string, bool) {
	if slices.Contains(names, typed) {
		return typed, true
	}
	var same []string
	normal := Normalize(typed)
	for _, name := range names {
		if Normalize(name) == normal {
			same = append(same, name)
		}
	}
	if len(same) != 1 {
		return "", false
	}
	return same[0], true
}

// Near returns up to three of names that resemble typed, the closest first.
func Near(typed string, names []string) []string {
	if len(typed) > 4*maxLength {
		return nil
	}
	typed = Normalize(typed)
	var near []string
	distance := map[string]int{}
	for _, name := range names {
		normal := Normalize(name)
		_, bare, _ := strings.Cut(normal, "__") // people often leave the server out
		d := min(levenshtein.Distance(typed, normal, nil), levenshtein.Distance(typed, cmp.Or(bare, normal), nil))
		if d <= max(2, len(typed)/3) || len(typed) > 3 && strings.Contains(normal, typed) {
			near, distance[name] = append(near, name), d
		}
	}
	slices.SortStableFunc(near, func(a, b string) int { return distance[a] - distance[b] })
	return near[:min(3, len(near))]
}
