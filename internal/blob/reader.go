package blob

import (
	"context"
	"errors"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/belay-go/belay/internal/pieces"
	"github.com/belay-go/belay/internal/stored"
)

// A Reader is a window on a stored text, which moves forward a page at a time.
type Reader struct {
	Text   string // what is loaded, from Offset on
	Offset int    // in characters
	Total  int    // the characters of the whole text

	store    Store
	key      string
	nextPage int
	pages    int
}

// Open returns a reader at a character's offset, or at the nearest end of the text.
func Open(ctx context.Context, s Store, key string, offset int) (*Reader, error) {
	data, ix, err := get(ctx, s, key)
	if err != nil {
		return nil, err
	}
	r := &Reader{store: s, key: key}
	switch {
	case ix == nil:
		r.Text = string(data)
		r.Total = utf8.RuneCountInString(r.Text)
	case ix.File != nil:
		return nil, errors.New("that is a file, not a text")
	default:
		r.pages = len(ix.Ends)
		r.Total = ix.Ends[r.pages-1]
		r.nextPage, _ = slices.BinarySearch(ix.Ends, min(offset, r.Total)+1)
		if r.nextPage > 0 {
			r.Offset = ix.Ends[r.nextPage-1]
		}
	}
	if err := r.Load(ctx, 1); err != nil {
		return nil, err
	}
	r.Skip(len(stored.FirstChars(r.Text, offset-r.Offset)))
	return r, nil
}

// Text returns a whole text.
func Text(ctx context.Context, s Store, key string) (string, error) {
	r, err := Open(ctx, s, key, 0)
	if err != nil {
		return "", err
	}
	err = r.Load(ctx, math.MaxInt)
	return r.Text, err
}

// Load makes the window at least size bytes long, if the text has so many left.
func (r *Reader) Load(ctx context.Context, size int) error {
	var text pieces.Text
	defer text.Reset()
	text.Append(r.Text)
	for ; text.Len() < size && !r.AtEnd(); r.nextPage++ {
		page, err := r.store.Blob(ctx, pageKey(r.key, r.nextPage))
		if err != nil {
			return err
		}
		text.Append(string(page))
	}
	r.Text = text.String()
	return nil
}

// AtEnd reports whether the window reaches the end of the text.
func (r *Reader) AtEnd() bool { return r.nextPage == r.pages }

// Skip moves the window's start on by at most size bytes, in whole characters.
func (r *Reader) Skip(size int) {
	skipped := stored.FirstBytes(r.Text, size)
	r.Offset += utf8.RuneCountInString(skipped)
	r.Text = r.Text[len(skipped):]
}
