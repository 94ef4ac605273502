package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/belay-go/belay/internal/blob"
	"github.com/belay-go/belay/internal/ledger"
	"github.com/belay-go/belay/internal/stored"
	"github.com/belay-go/belay/internal/toolset"
	"github.com/belay-go/belay/tool"
)

const readToolName = "read_truncated_result"

type readInput struct {
	ID     string `json:"id" jsonschema:"from the note at the cut"`
	Offset int    `json:"offset,omitempty" jsonschema:"the character to start at"`
	Length int    `json:"length,omitempty" jsonschema:"at most this many characters"`
	Find   string `json:"find,omitempty" jsonschema:"exact text to look for; gives each match with its offset and surroundings"`
	File   int    `json:"file,omitempty" jsonschema:"the number of a file that was left out"`
}

// ReadTool returns the tool with which a model reads what a [Cap] has cut.
func ReadTool() *toolset.Tool {
	t := toolset.Builtin(tool.Func(readToolName, "Reads more of a tool result that was truncated, or finds text in it.", readTruncated))
	t.Uncapped = true
	return t
}

func readTruncated(ctx context.Context, in readInput) (*tool.Result, error) {
	a := FromContext(ctx)
	var content tool.Content
	var err error
	if in.File > 0 {
		content.File, err = blob.File(ctx, a.gate.cfg.Ledger, fileKey(in.ID, in.File))
	} else {
		content.Text, err = readText(ctx, a.gate.cfg.Ledger, in, a.offer.Cap)
	}
	if errors.Is(err, ledger.ErrNotFound) {
		return nil, errors.New("nothing was cut under that id; use the one from the note at the cut")
	}
	if err != nil {
		return nil, err
	}
	return &tool.Result{Content: []tool.Content{content}}, nil
}

func readText(ctx context.Context, l *ledger.Ledger, in readInput, limits *Cap) (string, error) {
	r, err := blob.Open(ctx, l, in.ID, in.Offset)
	if err != nil {
		return "", err
	}
	if in.Offset < 0 || in.Offset >= r.Total {
		return "", fmt.Errorf("the offset must be from 0 to %d", r.Total-1)
	}
	chars := limits.ReadChars
	if in.Length > 0 {
		chars = min(chars, in.Length)
	}
	if in.Find != "" {
		return findAll(ctx, r, in.Find, min(chars, limits.Room))
	}
	if err := r.Load(ctx, mostBytes(chars, limits.Room)); err != nil {
		return "", err
	}
	shown := stored.FirstBytes(stored.FirstChars(r.Text, chars), limits.Room)
	r.Skip(len(shown))
	if r.Offset == r.Total {
		return strings.Clone(shown), nil // so that the session does not keep the page
	}
	return stored.Paragraphs(shown, limits.cutNote(in.ID, r.Offset, r.Total)), nil
}

// findAll lists the matches in the rest of r's text, in about limit bytes.
func findAll(ctx context.Context, r *blob.Reader, query string, limit int) (string, error) {
	const before, after = 80, 160 // bytes
	var found strings.Builder
	for {
		at := strings.Index(r.Text, query)
		if at < 0 && r.AtEnd() {
			return cmp.Or(found.String(), "No match."), nil
		}
		if at < 0 { // a match may begin on this page and end on the next
			r.Skip(len(r.Text) - len(query) - before - utf8.UTFMax)
			if err := r.Load(ctx, len(r.Text)+1); err != nil {
				return "", err
			}
			continue
		}
		if err := r.Load(ctx, at+len(query)+after+utf8.UTFMax); err != nil {
			return "", err
		}
		start := len(stored.FirstBytes(r.Text, at-min(before, limit/4)))
		r.Skip(start)
		at -= start
		excerpt := stored.FirstBytes(r.Text, min(at+len(query)+after, max(limit, utf8.UTFMax)))
		line := fmt.Sprintf("[offset %d] %s\n", r.Offset, excerpt)
		if found.Len() > 0 && found.Len()+len(line) > limit {
			return found.String() + fmt.Sprintf("[There are more matches from offset %d.]", r.Offset), nil
		}
		found.WriteString(line)
		// Go on where a match that the excerpt cuts in two would begin.
		r.Skip(max(len(excerpt)-len(query), at) + utf8.UTFMax)
	}
}
