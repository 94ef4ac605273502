package stored

import (
	"errors"
	"fmt"
)

// InSession returns err with the session's id before it, unless it has that already.
func InSession(id string, err error) error {
	if named, ok := errors.AsType[*sessionError](err); ok && named.id == id {
		return err
	}
	return &sessionError{id: id, err: err}
}

type sessionError struct {
	id  string
	err error
}

func (e *sessionError) Error() string { return fmt.Sprintf("session %q: %v", e.id, e.err) }

func (e *sessionError) Unwrap() error { return e.err }
