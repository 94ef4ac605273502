package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/belay-go/belay/internal/schema"
)

// Arguments returns a call's arguments as a JSON object within the limits.
func Arguments(args json.RawMessage, maxBytes, maxDepth int) (json.RawMessage, error) {
	args = bytes.TrimSpace(args)
	if len(args) == 0 || string(args) == "null" {
		return json.RawMessage("{}"), nil
	}
	if len(args) > maxBytes {
		return nil, fmt.Errorf("the arguments are larger than the limit of %d bytes", maxBytes)
	}
	if err := schema.CheckDepth(args, maxDepth); err != nil {
		return nil, fmt.Errorf("arguments: %w", err)
	}
	if args[0] != '{' || !json.Valid(args) {
		return nil, errors.New("the arguments must be a JSON object")
	}
	return args, nil
}
