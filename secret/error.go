package secret

import (
	"errors"
	"net/url"
	"strconv"
	"strings"
)

// Error returns err, or a stand-in if err or any of its causes would show a
// credential. The stand-in has the message masked as by [Masker.Text], and the
// URL of a failed request cut down as by [URL]. It matches all that err does
// with [errors.Is], but unwraps only to causes that are safe to print. An error
// with a method Masked(*Masker) error is replaced by what that returns, so that
// [errors.As] still finds its type.
func (m *Masker) Error(err error) error {
	safe, _ := m.maskError(err)
	return safe
}

func (m *Masker) maskError(err error) (safe error, changed bool) {
	if err == nil {
		return nil, false
	}
	text := err.Error()
	if failed, ok := errors.AsType[*url.Error](err); ok && failed.URL != "" {
		text = strings.ReplaceAll(text, strconv.Quote(failed.URL), strconv.Quote(URL(failed.URL)))
	}
	masked := &maskedError{
		text: m.Text(text),
		is:   func(target error) bool { return errors.Is(err, target) },
	}
	changed = masked.text != err.Error()
	for _, cause := range causesOf(err) {
		safeCause, causeChanged := m.maskError(cause)
		masked.causes = append(masked.causes, safeCause)
		changed = changed || causeChanged
	}
	if !changed {
		return err, false
	}
	if typed, ok := err.(maskable); ok { // only this link of the chain is replaced
		masked.causes = []error{typed.Masked(m)}
	}
	return masked, true
}

// A maskable error can make a copy of itself that holds no credential.
type maskable interface {
	Masked(m *Masker) error
}

func causesOf(err error) []error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		return joined.Unwrap()
	}
	if cause := errors.Unwrap(err); cause != nil {
		return []error{cause}
	}
	return nil
}

type maskedError struct {
	text   string
	causes []error
	is     func(error) bool // a closure, so that printing the error cannot reach the original
}

func (e *maskedError) Error() string        { return e.text }
func (e *maskedError) Is(target error) bool { return e.is(target) }
func (e *maskedError) Unwrap() []error      { return e.causes }
