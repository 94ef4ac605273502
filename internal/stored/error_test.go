package stored

import (
	"errors"
	"fmt"
	"testing"
)

func TestASessionIsNamedOnce(t *testing.T) {
	cause := errors.New(`no table "s"`)
	for want, err := range map[string]error{
		`session "s": no table "s"`:              cause,
		`store: session "s": no table "s"`:       fmt.Errorf("store: %w", InSession("s", cause)),
		`session "s": session "t": no table "s"`: InSession("t", cause),
	} {
		if got := InSession("s", err); got.Error() != want || !errors.Is(got, cause) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
