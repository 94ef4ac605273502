// Package cmdutil holds what commands share: a factory for their dependencies,
// their common flags, and shell completion.
package cmdutil

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"os"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/internal/cli/exit"
	"github.com/belay-go/belay/internal/cli/lifecycle"
	"github.com/belay-go/belay/internal/cli/printer"
	"github.com/belay-go/belay/internal/cli/term"
	"github.com/belay-go/belay/internal/workspace"
	"github.com/belay-go/belay/secret"
)

// A Factory gives commands their dependencies. It reads and opens nothing until
// a command asks, and closes what it opened when the process ends.
type Factory struct {
	Term    *term.Terminal
	Stdin   *os.File
	Print   *printer.Printer
	Process *lifecycle.Process

	// Secrets knows every credential that the command has read.
	Secrets *secret.Masker

	Version string
	Verbose bool   // --verbose
	Trace   string // --trace

	store agent.Store // once it is open
}

// NewFactory returns a factory whose commands print to t.
func NewFactory(t *term.Terminal, process *lifecycle.Process) *Factory {
	secrets := new(secret.Masker)
	return &Factory{Term: t, Print: printer.New(t, secrets), Process: process, Secrets: secrets}
}

// Logger returns the debug log, which is silent without --verbose.
func (f *Factory) Logger() *slog.Logger {
	if !f.Verbose {
		return slog.New(slog.DiscardHandler)
	}
	// The text handler quotes control characters, so servers cannot drive the terminal.
	return slog.New(slog.NewTextHandler(f.Term.Err, &slog.HandlerOptions{Level: slog.LevelDebug, ReplaceAttr: f.maskAttr}))
}

func (f *Factory) maskAttr(_ []string, attr slog.Attr) slog.Attr {
	text := attr.Value.String()
	if masked := f.Secrets.Text(text); masked != text {
		return slog.String(attr.Key, masked)
	}
	return attr
}

// Config loads the config, prints its warnings and declares its credentials.
func (f *Factory) Config(src workspace.Sources) (*workspace.Config, error) {
	cfg, err := workspace.Load(src)
	if err != nil {
		return nil, exit.UsageError(err)
	}
	f.Secrets.Include(cfg.Secrets)
	for _, warning := range cfg.Warnings {
		f.Print.Warnf("%s", warning)
	}
	return cfg, nil
}

// reloadConfig is [Factory.Config] for a command that may load it any number of
// times. It keeps only new credentials, and keeps them for good: one that has left
// the files may still be valid, and may still come back in a result.
func (f *Factory) reloadConfig(src workspace.Sources) (*workspace.Config, error) {
	cfg, err := workspace.Load(src)
	if err != nil {
		return nil, err
	}
	f.Secrets.Merge(cfg.Secrets)
	for _, warning := range cfg.Warnings {
		f.Print.Notef("warning: %s", warning)
	}
	return cfg, nil
}

// EditError tells a mistake in the request or the config from a fault of the disk.
func EditError(err error) error {
	if _, onDisk := errors.AsType[*fs.PathError](err); onDisk {
		return err
	}
	return exit.UsageError(err)
}

// Confirm asks for a yes or a no. The end of input is a no.
func (f *Factory) Confirm(ctx context.Context, question string) (bool, error) {
	ok, err := f.Term.Confirm(ctx, question)
	if errors.Is(err, io.EOF) {
		return false, nil
	}
	return ok && err == nil, err
}
