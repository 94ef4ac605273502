package sqlstore

import (
	"fmt"
	"hash/crc32"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/belay-go/belay/agent"
)

// maxKey is the longest id, owner or blob key, in bytes. Two of them, escaped,
// fit in an entry of a PostgreSQL index.
const maxKey = 400

func checkKey(what, key string) error {
	if len(key) > maxKey {
		return fmt.Errorf("%w: the %s has %d bytes, and the limit is %d", agent.ErrInvalidInput, what, len(key), maxKey)
	}
	return nil
}

// escape percent-encodes what PostgreSQL refuses in text: NUL and invalid UTF-8.
func escape(s string) string {
	if utf8.ValidString(s) && !strings.ContainsAny(s, "%\x00") {
		return s
	}
	var b strings.Builder
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if r == 0 || r == '%' || r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&b, "%%%02X", s[0])
		} else {
			b.WriteString(s[:size])
		}
		s = s[size:]
	}
	return b.String()
}

// unescape undoes escape. What escape cannot have written stays as it is.
func unescape(s string) string {
	if plain, err := url.PathUnescape(s); err == nil {
		return plain
	}
	return s
}

// notNull returns data such that a driver does not take it for NULL.
func notNull(data []byte) []byte {
	if data == nil {
		return []byte{}
	}
	return data
}

// checksum lets a reader notice changed bytes, which SQLite does not.
func checksum(data []byte) int64 { return int64(crc32.ChecksumIEEE(data)) }
