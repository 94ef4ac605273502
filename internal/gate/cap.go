package gate

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/belay-go/belay/internal/blob"
	"github.com/belay-go/belay/internal/journal"
	"github.com/belay-go/belay/internal/stored"
	"github.com/belay-go/belay/tool"
)

// NoteBytes is what the notes on a cut may add to a result.
const NoteBytes = 250

// maxShownFile is the most that any provider takes. A larger file would only swell the journal.
const maxShownFile = 22 << 20

// A Cap limits what a model sees of one result. What is cut is kept in blobs.
type Cap struct {
	Chars     int // of any result
	Room      int // bytes of the window that this result may fill
	ReadChars int // of one use of [ReadTool]; zero or less if that is not offered

	IDPrefix string // of the ids in its notes, for a caller whose calls span sessions
}

// limit holds content to the cap.
func (a *Attempt) limit(ctx context.Context, content []tool.Content) ([]tool.Content, error) {
	limits := a.offer.Cap
	chars := limits.Chars
	if a.progress.sent && a.tool.Uncapped {
		chars = math.MaxInt
	}
	pages := blob.Paginate(content)
	text := firstPages(pages, mostBytes(chars, limits.Room+NoteBytes)) // if it is not whole, it is too long
	shown := stored.FirstChars(text, chars)
	if shown != text || len(text) > limits.Room+NoteBytes {
		shown = stored.FirstBytes(shown, limits.Room)
	}
	shownChars := utf8.RuneCountInString(shown)
	kept, aside := splitFiles(content, min(chars-shownChars, limits.Room-len(shown)))
	if shown == text && aside == nil {
		return content, nil
	}

	id := limits.IDPrefix + a.call.Key
	var notes []string
	if shown != text {
		total, err := blob.PutText(ctx, a.gate.cfg.Ledger, id, pages)
		if err != nil {
			return nil, err
		}
		notes = append(notes, limits.cutNote(id, shownChars, total))
	}
	for i, block := range aside {
		if err := blob.PutFile(ctx, a.gate.cfg.Ledger, fileKey(id, i+1), block.File); err != nil {
			return nil, err
		}
	}
	if aside != nil {
		notes = append(notes, limits.filesNote(id, len(aside)))
	}
	first := tool.Content{Text: stored.Paragraphs(shown, strings.Join(notes, "\n"))}
	return append([]tool.Content{first}, kept...), nil
}

// firstPages joins as many pages as it takes to pass size bytes.
func firstPages(pages []string, size int) string {
	count := 0
	for ; count < len(pages) && size >= 0; count++ {
		size -= len(pages[count])
	}
	return strings.Join(pages[:count], "")
}

// mostBytes returns how long a text can be that has at most chars characters and room bytes.
func mostBytes(chars, room int) int { return min(min(chars, room)*utf8.UTFMax, room) }

// splitFiles parts the files in content into those that fit room, and the rest.
func splitFiles(content []tool.Content, room int) (kept, aside []tool.Content) {
	for _, block := range content {
		if block.File == nil {
			continue
		}
		weight := journal.FileWeight(block.File)
		if weight > room || len(block.File.Data) > maxShownFile {
			aside = append(aside, block)
			continue
		}
		kept = append(kept, block)
		room -= weight
	}
	return kept, aside
}

func fileKey(id string, n int) string { return id + "/" + strconv.Itoa(n) }

func (c *Cap) cutNote(id string, at, total int) string {
	note := journal.CutNote + fmt.Sprintf("%d of %d characters are left.", total-at, total)
	if c.ReadChars > 0 {
		note += fmt.Sprintf(" To read on, call %s with id %q and offset %d, or give it text to find.", readToolName, id, at)
	}
	return note + "]"
}

func (c *Cap) filesNote(id string, count int) string {
	note := journal.FilesNote + fmt.Sprintf("%d file(s).", count)
	if c.ReadChars > 0 {
		note += fmt.Sprintf(" To see one, call %s with id %q and file 1 to %d.", readToolName, id, count)
	}
	return note + "]"
}
