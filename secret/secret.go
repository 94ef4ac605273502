// Package secret keeps credentials out of output: a [Value] prints as a mask,
// and a [Masker] removes known credentials from text that comes back.
package secret

import (
	"fmt"
	"io"
	"log/slog"
)

const mask = "[redacted]"

// A Value is a credential. It prints, logs and marshals as a mask.
// The zero Value is no credential.
type Value struct {
	// fmt cannot call methods on unexported fields, but prints a pointer as an address.
	text *string
}

// New wraps s. The empty string gives the zero Value.
func New(s string) Value {
	if s == "" {
		return Value{}
	}
	return Value{&s}
}

// Reveal returns the credential itself.
func (v Value) Reveal() string {
	if v.text == nil {
		return ""
	}
	return *v.text
}

// IsZero reports whether v holds no credential.
func (v Value) IsZero() bool { return v.text == nil }

// String returns the mask, or "" for the zero Value.
func (v Value) String() string {
	if v.IsZero() {
		return ""
	}
	return mask
}

// Format writes the mask for every verb.
func (v Value) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, v.String()) }

// LogValue returns the mask.
func (v Value) LogValue() slog.Value { return slog.StringValue(v.String()) }

// MarshalText returns the mask.
func (v Value) MarshalText() ([]byte, error) { return []byte(v.String()), nil }
