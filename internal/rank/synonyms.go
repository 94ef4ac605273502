package rank

import (
	_ "embed"
	"strings"
)

// synonymWeight is what a match on a synonym counts, beside one on the word itself.
const synonymWeight = 0.5

// Each line of the thesaurus has a word that APIs use, then those that people say
// in its place. It is general vocabulary: no word belongs there for one server's sake.
//
//go:embed thesaurus.txt
var thesaurus string

// synonyms maps a query's stem to those that it may stand for.
func (s stems) synonyms() map[string][]string {
	synonyms := map[string][]string{}
	for line := range strings.Lines(thesaurus) {
		head, cues, _ := strings.Cut(line, ":")
		for _, cue := range s.terms(cues) {
			synonyms[cue] = append(synonyms[cue], s.terms(head)...)
		}
	}
	return synonyms
}
