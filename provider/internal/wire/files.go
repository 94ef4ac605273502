package wire

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"image"
	"image/jpeg"
	"image/png"
	"net/http"
	"slices"
	"strings"

	"github.com/belay-go/belay/tool"
)

// PDF is the one media type besides images that is sent as a file.
const PDF = "application/pdf"

// FileRules says which files a model reads. A zero limit means the usual one, or none.
type FileRules struct {
	MediaTypes   []string
	MaxImageSize int // in bytes
	MaxSide      int // in pixels

	MaxCount, MaxTotal  int // files and their bytes, in one request
	Many, MaxSideOfMany int // with more than Many files, an image must be smaller
}

// The usual limits. Once encoded, the sizes stay under 20 MB, 32 MB and 50 MB.
const (
	maxImageSize = 14 << 20
	maxPDFSize   = 22 << 20
	maxFilesSize = 32 << 20
	maxFiles     = 500
)

// FireworksFiles returns the rules of both of Fireworks' APIs, which take 10 MB of images.
func FireworksFiles() FileRules {
	return FileRules{MediaTypes: []string{"image/jpeg", "image/png", "image/gif"}, MaxImageSize: 7 << 20, MaxTotal: 7 << 20, MaxCount: 30}
}

// appendContent adds what the model can read of blocks: no blank text, text
// files as text, and a note for any other file that it cannot take.
func (r *FileRules) appendContent(list []tool.Content, blocks ...tool.Content) []tool.Content {
	for _, c := range blocks {
		if strings.TrimSpace(c.Text) != "" {
			list = append(list, tool.Content{Text: validText(c.Text)})
		}
		if c.File == nil {
			continue
		}
		switch f, _, ok := r.inspect(c.File); {
		case ok:
			list = append(list, tool.Content{File: f})
		case f.IsText():
			list = append(list, tool.Content{Text: fmt.Sprintf("[%s]\n%s", cmp.Or(f.Name, f.MediaType), validText(string(f.Data)))})
		default:
			list = append(list, tool.Content{Text: Describe(f)})
		}
	}
	return list
}

const unknownSide = -1

// inspect returns a file under its true type and its longer side, and reports
// whether it can be sent. One that fails a request would fail every later one.
func (r *FileRules) inspect(file *tool.File) (f *tool.File, side int, ok bool) {
	f = &tool.File{Name: validText(file.Name), MediaType: mediaType(file), Data: file.Data}
	if len(f.Data) == 0 || !slices.Contains(r.MediaTypes, f.MediaType) {
		return f, 0, false
	}
	if f.MediaType == PDF {
		return f, 0, len(f.Data) <= maxPDFSize
	}
	side, err := longerSide(f)
	return f, side, err == nil && len(f.Data) <= cmp.Or(r.MaxImageSize, maxImageSize) && (r.MaxSide == 0 || side <= r.MaxSide)
}

func longerSide(f *tool.File) (_ int, err error) {
	var size image.Config
	switch data := bytes.NewReader(f.Data); f.MediaType {
	case "image/png":
		size, err = png.DecodeConfig(data)
	case "image/jpeg":
		size, err = jpeg.DecodeConfig(data)
	default:
		return unknownSide, nil
	}
	if _, rare := errors.AsType[jpeg.UnsupportedError](err); rare {
		return unknownSide, nil
	}
	return max(size.Width, size.Height), err
}

// mediaType trusts an image's bytes over its label, as a mismatch fails the request.
func mediaType(f *tool.File) string {
	declared, _, _ := strings.Cut(strings.ToLower(f.MediaType), ";")
	if strings.HasPrefix(declared, "image/") {
		if sniffed := http.DetectContentType(f.Data); strings.HasPrefix(sniffed, "image/") {
			return sniffed
		}
	}
	return cmp.Or(strings.TrimSpace(declared), "application/octet-stream")
}

// Describe returns the note that stands for a file which is not sent.
func Describe(f *tool.File) string {
	return "[A file was left out because the model cannot read it here: " + label(f) + "]"
}

func label(f *tool.File) string {
	return fmt.Sprintf("%s, %d bytes", strings.TrimSpace(f.Name+" "+f.MediaType), len(f.Data))
}

// DataURL returns f as a data: URL.
func DataURL(f *tool.File) string {
	return "data:" + f.MediaType + ";base64," + base64.StdEncoding.EncodeToString(f.Data)
}
