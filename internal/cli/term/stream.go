package term

import (
	"io"
	"os"

	xterm "golang.org/x/term"
)

// A Stream is an output that may be a terminal.
type Stream struct {
	w      io.Writer
	file   *os.File // nil unless it is a terminal
	screen *screen
	ansi   bool // it understands escape sequences
	color  bool

	rewraps bool // it rewraps long lines when its window narrows; xterm does not
}

func (t *Terminal) newStream(w io.Writer) *Stream {
	s := &Stream{w: w, file: terminalFile(w), screen: &t.screen}
	s.ansi = s.file != nil && os.Getenv("TERM") != "dumb" && enableANSI(s.file)
	s.color = s.ansi && os.Getenv("NO_COLOR") == ""
	s.rewraps = os.Getenv("XTERM_VERSION") == "" || os.Getenv("TMUX") != ""
	return s
}

// IsTerminal reports whether the stream goes to a terminal.
func (s *Stream) IsTerminal() bool { return s.file != nil }

// Live reports whether the stream is a terminal that can redraw a line.
func (s *Stream) Live() bool { return s.ansi }

// Write prints p above any status lines. While a question is open, what is
// bound for the terminal waits for the answer.
func (s *Stream) Write(p []byte) (int, error) { return s.WriteString(string(p)) }

// WriteString is Write without a copy of the text.
func (s *Stream) WriteString(text string) (int, error) {
	if err := s.screen.write(s, text); err != nil {
		return 0, err
	}
	return len(text), nil
}

func (s *Stream) control(sequence string) {
	if s.ansi {
		_, _ = io.WriteString(s.w, sequence)
	}
}

// Width returns the terminal's columns, or 80 if they are unknown.
func (s *Stream) Width() int {
	width, _ := s.size()
	return width
}

func (s *Stream) size() (width, height int) {
	if s.file != nil {
		width, height, _ = xterm.GetSize(int(s.file.Fd()))
	}
	if width <= 0 || height <= 0 {
		return 80, 24
	}
	return max(width, 10), max(height, 3)
}

// A Style is a colour or weight of text, as the parameters of an SGR sequence.
type Style string

// The styles. They come from the terminal's own palette, to suit any theme.
const (
	Bold   Style = "1"
	Dim    Style = "2"
	Italic Style = "3"
	Strike Style = "9"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Cyan   Style = "36"
)

// Color reports whether [Stream.Paint] has any effect: the stream is a
// terminal, TERM is not "dumb" and NO_COLOR is not set.
func (s *Stream) Color() bool { return s.color }

// Paint returns text in a style, if the stream takes styles.
func (s *Stream) Paint(style Style, text string) string {
	if !s.color || style == "" || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}
