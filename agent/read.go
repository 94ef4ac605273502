package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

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

func readTool() *tool.Function {
	return tool.Func(readToolName, "Reads more of a tool result that was truncated, or finds text in it.", readTruncated)
}

func readTruncated(ctx context.Context, in readInput) (*tool.Result, error) {
	d := ScopeOf(ctx).call
	key := in.ID
	if in.File > 0 {
		key = fileKey(in.ID, in.File)
	}
	data, err := d.journal.Blob(ctx, key)
	if errors.Is(err, ErrNotFound) {
		return nil, errors.New("nothing was cut under that id; use the one from the note at the cut")
	} else if err != nil {
		return nil, err
	}
	if in.File > 0 {
		var f tool.File
		err := json.Unmarshal(data, &f)
		return &tool.Result{Content: []tool.Content{{File: &f}}}, err
	}

	text, chars := string(data), d.role.readChars
	total := utf8.RuneCountInString(text)
	if in.Offset < 0 || in.Offset >= total {
		return nil, fmt.Errorf("the offset must be from 0 to %d", total-1)
	}
	if in.Length > 0 {
		chars = min(chars, in.Length)
	}
	rest := text[len(firstChars(text, in.Offset)):]
	if in.Find != "" {
		return tool.Text(findAll(rest, in.Find, in.Offset, min(chars, d.room))), nil
	}
	shown := firstBytes(firstChars(rest, chars), d.room)
	if len(shown) < len(rest) {
		shown = paragraphs(shown, d.cutNote(in.ID, in.Offset+utf8.RuneCountInString(shown), total))
	}
	return tool.Text(shown), nil
}

// findAll lists the matches in text, which starts at character offset, in about limit bytes.
func findAll(text, query string, offset, limit int) string {
	const before, after = 80, 160 // bytes
	var found strings.Builder
	for {
		at := strings.Index(text, query)
		if at < 0 {
			return cmp.Or(found.String(), "No match.")
		}
		start := len(firstBytes(text, at-min(before, limit/4)))
		offset += utf8.RuneCountInString(text[:start])
		excerpt := firstBytes(text[start:], min(at-start+len(query)+after, max(limit, utf8.UTFMax)))
		line := fmt.Sprintf("[offset %d] %s\n", offset, excerpt)
		if found.Len() > 0 && found.Len()+len(line) > limit {
			return found.String() + fmt.Sprintf("[There are more matches from offset %d.]", offset)
		}
		found.WriteString(line)
		// Go on where a match that the excerpt cuts in two would begin.
		seen := firstBytes(text[start:], max(len(excerpt)-len(query), at-start)+utf8.UTFMax)
		text, offset = text[start+len(seen):], offset+utf8.RuneCountInString(seen)
	}
}
