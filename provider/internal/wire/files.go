package wire

import (
	"bytes"
	"cmp"
	"encoding/base64"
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

// appendContent adds what the model can read of blocks: no blank text, text
// files as text, and a note for any other file that it cannot take.
func (r *Rules) appendContent(list []tool.Content, blocks ...tool.Content) []tool.Content {
	for _, c := range blocks {
		if strings.TrimSpace(c.Text) != "" {
			list = append(list, tool.Content{Text: validText(c.Text)})
		}
		if c.File == nil {
			continue
		}
		f := &tool.File{Name: validText(c.File.Name), MediaType: mediaType(c.File), Data: c.File.Data}
		switch {
		case strings.HasPrefix(f.MediaType, "text/") || f.MediaType == "application/json":
			list = append(list, tool.Content{Text: fmt.Sprintf("[%s]\n%s", cmp.Or(f.Name, f.MediaType), validText(string(f.Data)))})
		case len(f.Data) == 0 || !slices.Contains(r.MediaTypes, f.MediaType) || r.tooLarge(f):
			list = append(list, tool.Content{Text: Describe(f)})
		default:
			list = append(list, tool.Content{File: f})
		}
	}
	return list
}

// Files over these sizes pass 20 MB and 32 MB once they are encoded.
const (
	maxImageSize = 14 << 20
	maxPDFSize   = 22 << 20
)

// tooLarge reports whether f would fail this request, and so every later one.
func (r *Rules) tooLarge(f *tool.File) bool {
	var size image.Config // stays zero if the image cannot be read
	switch f.MediaType {
	case PDF:
		return len(f.Data) > maxPDFSize
	case "image/png":
		size, _ = png.DecodeConfig(bytes.NewReader(f.Data))
	case "image/jpeg":
		size, _ = jpeg.DecodeConfig(bytes.NewReader(f.Data))
	}
	return len(f.Data) > cmp.Or(r.MaxImageSize, maxImageSize) || r.MaxImageSide > 0 && max(size.Width, size.Height) > r.MaxImageSide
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
	return fmt.Sprintf("[A file was left out because the model cannot read it here: %s, %d bytes]",
		strings.TrimSpace(f.Name+" "+f.MediaType), len(f.Data))
}

// DataURL returns f as a data: URL.
func DataURL(f *tool.File) string {
	return "data:" + f.MediaType + ";base64," + base64.StdEncoding.EncodeToString(f.Data)
}
