package cli

import (
	"bytes"
	"strings"
	"testing"

	"github.com/belay-go/belay/tool"
)

func TestAttachmentsShareOneLimit(t *testing.T) {
	earlier := []tool.File{{Data: make([]byte, maxAttachmentBytes-4)}}
	if files, err := attach(earlier, "fits", strings.NewReader("1234")); err != nil || len(files) != 2 {
		t.Errorf("at the limit: %d files, error %v", len(files), err)
	}
	if _, err := attach(earlier, "over", strings.NewReader("12345")); err == nil || !strings.Contains(err.Error(), "32 MiB") {
		t.Errorf("past the limit: error %v", err)
	}
}

func TestAttachedTextIsUTF8(t *testing.T) {
	for _, saved := range []string{"é\n", "\ufeffé\n", "\xff\xfe\xe9\x00\n\x00", "\xfe\xff\x00\xe9\x00\n"} {
		files, err := attach(nil, "a.txt", strings.NewReader(saved))
		if err != nil || files[0].MediaType != "text/plain" || string(files[0].Data) != "é\n" {
			t.Errorf("%q gives %+v, error %v", saved, files, err)
		}
	}
	if _, err := attach(nil, "a.zip", bytes.NewReader([]byte("PK\x03\x04\x00"))); err == nil || !strings.Contains(err.Error(), "a.zip") {
		t.Errorf("a binary file gives error %v", err)
	}
}
