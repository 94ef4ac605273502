package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/belay-go/belay/agent/internal/journal"
	"github.com/belay-go/belay/tool"
)

const (
	readToolName = "read_truncated_result"

	// markerBytes is set aside for the note on a cut. Nothing shorter is worth cutting to save room.
	markerBytes = 250
)

// roomPerResult shares what is left of the window among the latest turn's
// results. The shares are equal, so they do not depend on which call ends first.
func (w *worker) roomPerResult() int {
	left := (w.role.usable() - w.thread.Size.Tokens(journal.CautiousDensity)) * journal.CautiousDensity
	if len(w.cfg.Hosted) > 0 { // the count is inflated; see requestTurn
		left = max(left, w.role.usable()/4*journal.CautiousDensity)
	}
	return max(left/len(w.thread.Calls)-markerBytes, markerBytes)
}

// limit holds content to the cap and to its room. What it cuts is kept in blobs.
func (d *dispatch) limit(ctx context.Context, content []tool.Content) ([]tool.Content, error) {
	chars, room := d.role.resultChars, d.room
	if d.sent && d.selfLimited {
		chars, room = max(d.role.readChars, journal.FileWeight(&tool.File{}))+markerBytes, room+markerBytes
	}
	whole := &tool.Result{Content: content}
	text := whole.Text()
	shown := firstBytes(firstChars(text, chars), room)
	left := min(chars-utf8.RuneCountInString(shown), room-len(shown))

	var kept, aside []tool.Content
	for _, c := range content {
		if c.File == nil {
			continue
		}
		if weight := journal.FileWeight(c.File); weight <= left || d.sent && d.selfLimited && weight <= room {
			kept, left = append(kept, c), left-weight
		} else {
			aside = append(aside, c)
		}
	}
	if shown == text && aside == nil {
		return content, nil
	}

	id := d.call.Key()
	var notes []string
	if shown != text {
		if err := d.putBlob(ctx, id, []byte(text)); err != nil {
			return nil, err
		}
		notes = append(notes, d.cutNote(id, utf8.RuneCountInString(shown), utf8.RuneCountInString(text)))
	}
	for i, c := range aside {
		data, _ := json.Marshal(c.File) // strings and bytes always marshal
		if err := d.putBlob(ctx, fileKey(id, i+1), data); err != nil {
			return nil, err
		}
	}
	if len(aside) > 0 {
		note := fmt.Sprintf("[Left out for lack of room: %d file(s), the first of type %.60s.", len(aside), aside[0].File.MediaType)
		if d.role.readChars > 0 {
			note += fmt.Sprintf(" To see one, call %s with id %q and its number, from 1, as file.", readToolName, id)
		}
		notes = append(notes, note+"]")
	}
	return append([]tool.Content{{Text: paragraphs(shown, strings.Join(notes, "\n"))}}, kept...), nil
}

func fileKey(id string, n int) string { return id + "/" + strconv.Itoa(n) }

func (w *worker) cutNote(id string, at, total int) string {
	note := fmt.Sprintf("[Truncated: %d of %d characters are left.", total-at, total)
	if w.role.readChars > 0 {
		note += fmt.Sprintf(" To read on, call %s with id %q and offset %d, or give it text to find.", readToolName, id, at)
	}
	return note + "]"
}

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
	d.selfLimited = true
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
