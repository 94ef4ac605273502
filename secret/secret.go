package secret

import (
	"fmt"
	"io"
	"log/slog"
)

// Redacted is the text that stands in for a credential.
const Redacted = "[redacted]"

// A Value is a credential. It prints, logs and marshals as a mask.
// The zero Value is no credential.
type Value struct {
	// fmt cannot call methods on unexported fields, but prints a pointer as an address.
	text  *string
	plain bool
}

// New wraps s. The empty string gives the zero Value.
func New(s string) Value {
	if s == "" {
		return Value{}
	}
	return Value{text: &s}
}

// Plain wraps a header or variable that is no credential, whatever it looks
// like, such as a tenant's id. It prints as itself and is never masked.
func Plain(s string) Value {
	v := New(s)
	v.plain = s != ""
	return v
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

// String returns the mask, or the text of a [Plain] or zero Value.
func (v Value) String() string {
	if v.IsZero() || v.plain {
		return v.Reveal()
	}
	return Redacted
}

// Format writes the mask for every verb.
func (v Value) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, v.String()) }

// LogValue returns the mask.
func (v Value) LogValue() slog.Value { return slog.StringValue(v.String()) }

// MarshalText returns the mask.
func (v Value) MarshalText() ([]byte, error) { return []byte(v.String()), nil }
