package wire

import (
	"cmp"
	"encoding/base64"
	"fmt"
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
		tooLarge := r.MaxImageSize > 0 && f.MediaType != PDF && len(f.Data) > r.MaxImageSize
		switch {
		case strings.HasPrefix(f.MediaType, "text/") || f.MediaType == "application/json":
			list = append(list, tool.Content{Text: fmt.Sprintf("[%s]\n%s", cmp.Or(f.Name, f.MediaType), validText(string(f.Data)))})
		case len(f.Data) == 0 || tooLarge || !slices.Contains(r.MediaTypes, f.MediaType):
			list = append(list, tool.Content{Text: Describe(f)})
		default:
			list = append(list, tool.Content{File: f})
		}
	}
	return list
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
