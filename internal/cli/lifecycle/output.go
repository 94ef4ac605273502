package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"unicode"
	"unicode/utf8"

	xterm "golang.org/x/term"

	"github.com/belay-go/belay/internal/cli/exit"
	"github.com/belay-go/belay/internal/cli/term"
)

// Stdout returns standard output. Its first failed write cancels the command,
// so commands need not check each one.
func (p *Process) Stdout() io.Writer {
	if xterm.IsTerminal(int(os.Stdout.Fd())) {
		return os.Stdout // the end of a terminal is a SIGHUP
	}
	p.stdout = &output{w: os.Stdout, onFailure: p.cancel}
	if !isRegular(os.Stdout) {
		p.stdout.w = &pipe{file: os.Stdout, stopping: p.stopping}
		p.stdout.escape = true
	}
	return p.stdout
}

// Stderr returns standard error.
func (p *Process) Stderr() io.Writer {
	if xterm.IsTerminal(int(os.Stderr.Fd())) || isRegular(os.Stderr) {
		return os.Stderr
	}
	p.stderr = &pipe{file: os.Stderr, stopping: p.stopping}
	return p.stderr
}

// StdoutError returns how the command ends if a write to standard output has failed.
func (p *Process) StdoutError() error {
	if p.stdout == nil || p.stdout.err.Load() == nil {
		return nil
	}
	err := *p.stdout.err.Load()
	if errors.Is(err, syscall.EPIPE) { // the reader has seen enough
		return exit.Silent(exit.Interrupted)
	}
	return fmt.Errorf("cannot write the output: %w", err)
}

// StderrError returns why the process gave up on standard error, if it did.
func (p *Process) StderrError() error {
	if p.stderr == nil || !p.stderr.abandoned.Load() {
		return nil
	}
	return context.Cause(p.stopping)
}

func isRegular(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Mode().IsRegular()
}

// An output is standard output when that is no terminal.
type output struct {
	w         io.Writer
	escape    bool // control characters, since a pipe often ends at a terminal
	onFailure func()
	err       atomic.Pointer[error] // of the first failed write
}

func (o *output) Write(p []byte) (int, error) { return o.WriteString(string(p)) }

func (o *output) WriteString(text string) (int, error) {
	shown := text
	if o.escape {
		shown = escapeControls(text)
	}
	if _, err := io.WriteString(o.w, shown); err != nil {
		o.err.CompareAndSwap(nil, &err)
		o.onFailure()
		return 0, err
	}
	return len(text), nil
}

// escapeControls escapes control characters, but not line ends and tabs. It copies no text that has none.
func escapeControls(text string) string {
	text = strings.Map(func(r rune) rune { return r }, text) // replaces each byte that is not UTF-8
	var b strings.Builder
	copied := 0 // text[:copied] is in b
	for i, r := range text {
		if unicode.IsControl(r) && r != '\n' && r != '\t' && !strings.HasPrefix(text[i:], "\r\n") {
			b.WriteString(text[copied:i])
			b.WriteString(term.EscapeLine(string(r)))
			copied = i + utf8.RuneLen(r)
		}
	}
	if copied == 0 {
		return text
	}
	b.WriteString(text[copied:])
	return b.String()
}
