// Package braces bounds what a rule's braces, as in "*.{pem,key}", cost to compile.
package braces

import "strings"

// MaxAlternatives is how many alternatives the braces of one pattern may give.
const MaxAlternatives = 64

// ExpandedSize bounds the length of a rule's patterns once their braces are written out.
func ExpandedSize(rule string) int {
	alternatives := 1
	for _, rest := range strings.Split(rule, "{")[1:] {
		choices, _, _ := strings.Cut(rest, "}")
		alternatives = min(alternatives*(strings.Count(choices, ",")+1), MaxAlternatives)
	}
	return alternatives * len(rule)
}
