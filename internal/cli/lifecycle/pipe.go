package lifecycle

import (
	"context"
	"fmt"
	"os"
	"sync/atomic"
	"time"
)

// A process that is stopping waits readerGrace for a pipe's reader to take chunkSize bytes.
const (
	readerGrace = 2 * time.Second
	chunkSize   = 64 << 10
)

// A pipe gives up on a reader that takes nothing once the process is stopping.
// An inherited descriptor blocks and takes no deadline, so the write is left behind.
type pipe struct {
	file      *os.File
	stopping  context.Context
	abandoned atomic.Bool
}

// Write copies data, since the write may outlast the call.
func (p *pipe) Write(data []byte) (int, error) { return p.WriteString(string(data)) }

func (p *pipe) WriteString(text string) (int, error) {
	for written := 0; written < len(text); written += chunkSize {
		if err := p.writeChunk(text[written:min(written+chunkSize, len(text))]); err != nil {
			return written, err
		}
	}
	return len(text), nil
}

func (p *pipe) writeChunk(chunk string) error {
	if p.abandoned.Load() {
		return p.unreadError()
	}
	done := make(chan error, 1)
	go func() {
		_, err := p.file.WriteString(chunk)
		done <- err
	}()
	select {
	case err := <-done:
		return err
	case <-p.stopping.Done():
	}
	select {
	case err := <-done:
		return err
	case <-time.After(readerGrace):
		p.abandoned.Store(true)
		return p.unreadError()
	}
}

func (p *pipe) unreadError() error {
	return fmt.Errorf("nobody reads it: %w", context.Cause(p.stopping))
}
