package operation

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay-go/belay/internal/relay"
	"github.com/belay-go/belay/mcphub/internal/elicit"
	"github.com/belay-go/belay/mcphub/internal/session"
	"github.com/belay-go/belay/secret"
)

// answerOrPause answers the requests that need no person, and pauses at the first that does.
func (op *Operation) answerOrPause(ctx context.Context) error {
	caller := relay.FromContext(ctx)
	state := op.State
	if err := state.mask(op.Server.Mask); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(state.Requests)) {
		switch req := state.Requests[key]; {
		case state.Answers[key] != nil:
		case caller != nil && op.relays(req.Method):
			result, err := askCaller(ctx, caller, req.Method, req.Params)
			if err != nil {
				return err
			}
			state.answer(key, result)
		case req.Method == relay.Sample && caller != nil:
			return errNoSampling
		case req.Method == session.Elicit:
			question, err := elicit.Question(req.Params)
			if err != nil {
				return err
			}
			state.Asking = &key
			return state.Pause(question)
		case req.Method == session.ListRoots:
			result, err := listRoots(op.Server.Roots)
			if err != nil {
				return err
			}
			state.answer(key, result)
		default:
			return fmt.Errorf("it asks for %q, which this client does not offer", req.Method)
		}
	}
	return nil
}

// mask makes the state fit to be shown and stored.
func (s *State) mask(mask *secret.Masker) error {
	if s.RequestState != nil && mask.Holds(*s.RequestState) {
		return errors.New("its request for input holds a credential")
	}
	for key, req := range s.Requests {
		params, err := elicit.Mask(req.Params, mask)
		if err != nil {
			return err
		}
		s.Requests[key] = inputRequest{Method: req.Method, Params: params}
	}
	return nil
}

// listRoots returns the result of roots/list for some folders.
func listRoots(dirs []string) (map[string]any, error) {
	roots := make([]map[string]string, len(dirs))
	for i, dir := range dirs {
		if strings.HasPrefix(dir, "file://") {
			roots[i] = map[string]string{"uri": dir, "name": filepath.Base(dir)}
			continue
		}
		path, err := filepath.Abs(dir)
		if err != nil {
			return nil, fmt.Errorf("root %q: %w", dir, err)
		}
		uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
		roots[i] = map[string]string{"uri": uri.String(), "name": filepath.Base(path)}
	}
	return map[string]any{"roots": roots}, nil
}
