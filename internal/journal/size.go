package journal

import (
	"bytes"
	"strings"

	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/tool"
)

// Bytes of text per token. Prose is near the first figure, and JSON and other
// scripts near the second. No text has less than one.
const (
	TypicalDensity  = 4
	CautiousDensity = 3
)

// A model whose window has fewer tokens than SmallWindow is taken to be easily
// led astray, and is told no more than its task needs.
const SmallWindow = 32_768

// Size tracks how much of the window a thread fills: the tokens that were last
// reported, and the bytes added since.
type Size struct {
	Prefix int // bytes of instructions and definitions
	Text   int // bytes of the view that every provider counts as input

	reported   int
	unreported int
	pages      int // tokens that unreported PDFs may have beyond their weight

	reportedBy string // the model whose tokens those are
	most       int    // tokens that the view can have for any model
}

// Tokens estimates the next request's input, at one of the two densities.
func (s *Size) Tokens(density int) int { return s.reported + s.unreported/density }

// MostTokens returns the most that the next request's input can be: a token for
// each byte that this model has not counted. Another's tokenizer may differ by a third.
func (s *Size) MostTokens(model string) int {
	if s.reported > 0 && s.reportedBy != model {
		return max(s.Prefix+s.most, s.Tokens(CautiousDensity))
	}
	if s.unreported < 0 { // definitions have gone
		return s.Tokens(TypicalDensity) + s.pages
	}
	return s.reported + s.unreported + s.pages
}

func (s *Size) report(tokens int, model string) {
	if tokens > 0 {
		s.reported = tokens
		s.reportedBy = model
		s.unreported = 0
		s.pages = 0
	}
}

func (s *Size) setPrefix(size int) {
	s.unreported += size - s.Prefix
	s.Prefix = size
}

func (s *Size) add(m *llm.Message, definitions int) {
	w := weigh(m)
	s.Text += w.text
	s.unreported += w.text + w.other + definitions
	s.pages += w.pages
	s.most += w.text + w.other + definitions + w.pages
}

// load notes the size of the definitions that m's results refer to.
func (t *Thread) load(m *llm.Message, size int) {
	if t.loaded == nil {
		t.loaded = map[*llm.Message]int{}
	}
	t.loaded[m] = size
}

// Weight is that of one of t's messages, with the definitions that it loads.
func (t *Thread) Weight(m *llm.Message) int { return Weight(m) + t.loaded[m] }

// Weight returns about how many bytes of text cost as much as m.
func Weight(m *llm.Message) int {
	w := weigh(m)
	return w.text + w.other
}

type weight struct {
	text  int // bytes that every provider counts
	other int // of files and reasoning
	pages int // see Size.pages
}

func weigh(m *llm.Message) weight {
	var w weight
	for _, p := range m.Parts {
		switch {
		case p.Kind == llm.PartText:
			w.text += len(p.Text)
		case p.File != nil:
			w.addFile(p.File)
		case p.Call != nil:
			w.text += len(p.Call.Name) + len(p.Call.Arguments)
		case p.Result != nil:
			for _, c := range p.Result.Content {
				w.text += len(c.Text)
				if c.File != nil {
					w.addFile(c.File)
				}
			}
		default:
			w.other += len(p.Text)
		}
	}
	return w
}

func (w *weight) addFile(f *tool.File) {
	w.other += FileWeight(f)
	if isPDF(f) {
		w.pages += max(mostPDFTokens(f.Data)-FileWeight(f), 0)
	}
}

// FileWeight returns about how many bytes of text cost as much as f.
func FileWeight(f *tool.File) int {
	const image = 1600 * TypicalDensity // providers scale an image down to about this
	label := len(f.Name) + len(f.MediaType)
	switch {
	case f.IsText():
		return label + len(f.Data)
	case isPDF(f):
		return max(image, label+len(f.Data)/8)
	}
	return max(image, label)
}

func isPDF(f *tool.File) bool {
	return strings.Contains(strings.ToLower(f.MediaType), "application/pdf")
}

// mostPDFTokens bounds a PDF by its pages, each of which is billed as its text
// and a picture. Where compression hides them, a page takes at least 100 bytes.
func mostPDFTokens(data []byte) int {
	const tokensPerPage, smallestPage = 5000, 100
	pages := bytes.Count(data, []byte("/Type /Page")) + bytes.Count(data, []byte("/Type/Page"))
	if pages == 0 && bytes.Contains(data, []byte("/ObjStm")) {
		pages = len(data) / smallestPage
	}
	return pages * tokensPerPage
}
