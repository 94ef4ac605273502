package cli

import (
	"fmt"
	"strings"
	"unicode"
)

// safe escapes the characters of s that could drive a terminal.
func safe(s string) string {
	return escape(s, func(r rune) bool { return r != '\n' && r != '\t' && steers(r) })
}

// safeJSON escapes what JSON allows raw but a terminal obeys. The value is unchanged.
func safeJSON(s string) string {
	return escape(s, func(r rune) bool { return r >= 0x7f && steers(r) })
}

func steers(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }

func escape(s string, needed func(rune) bool) string {
	var b strings.Builder
	b.Grow(len(s))
	for _, r := range s {
		if needed(r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
