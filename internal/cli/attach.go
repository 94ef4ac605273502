package cli

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/belay-go/belay/internal/textfile"
	"github.com/belay-go/belay/tool"
)

const maxAttachmentBytes = 32 << 20

// readAttachments reads the files of one message.
func readAttachments(paths []string) ([]tool.File, error) {
	var files []tool.File
	for _, path := range paths {
		f, err := os.Open(path)
		if err == nil {
			files, err = attach(files, path, f)
			f.Close()
		}
		if err != nil {
			return nil, usagef("--attach: %w", err)
		}
	}
	return files, nil
}

// attach adds what r holds to files. It reads no further than the limit that they share.
func attach(files []tool.File, name string, r io.Reader) ([]tool.File, error) {
	room := maxAttachmentBytes
	for _, f := range files {
		room -= len(f.Data)
	}
	data, err := io.ReadAll(io.LimitReader(r, int64(room)+1))
	if err != nil {
		return nil, err
	}
	if len(data) > room {
		return nil, fmt.Errorf("%s takes the attachments past their limit of %d MiB", name, maxAttachmentBytes>>20)
	}
	file := tool.File{Name: filepath.Base(name), MediaType: http.DetectContentType(data), Data: data}
	switch file.MediaType {
	case "image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf":
	default:
		file.MediaType = "text/plain"
		if file.Data, err = textfile.UTF8(name, data); err != nil {
			return nil, fmt.Errorf("%w, or attach a PNG, JPEG, GIF, WebP or PDF", err)
		}
	}
	return append(files, file), nil
}

// attachStdin adds standard input to files, if it is redirected and not empty.
func (a *app) attachStdin(ctx context.Context, files []tool.File) ([]tool.File, error) {
	if info, err := a.stdin.Stat(); err != nil || info.Mode()&fs.ModeCharDevice != 0 {
		return files, nil
	}
	// Some callers leave a pipe open that they never write to.
	hint := time.AfterFunc(3*time.Second, func() {
		a.notef("Waiting for standard input to end. If there is none, add </dev/null.")
	})
	defer hint.Stop()

	var all []tool.File
	read := make(chan error, 1)
	go func() {
		var err error
		all, err = attach(files, "stdin", a.stdin)
		read <- err
	}()
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case err := <-read:
		if err != nil {
			return nil, usageError{err}
		}
	}
	if len(all[len(files)].Data) == 0 {
		return files, nil
	}
	return all, nil
}
