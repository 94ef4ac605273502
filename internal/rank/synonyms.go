package rank

import (
	"slices"
	"strings"
)

// synonymWeight is what a match on a synonym counts, beside one on the word itself.
const synonymWeight = 0.5

// thesaurus has a line for each group of words that software uses for one thing.
// It is general vocabulary: no word belongs here for the sake of one server.
const thesaurus = `create make add new insert
get read show view fetch retrieve load display
update edit change modify
delete remove erase destroy
search find query locate lookup
write save store
run execute invoke
start begin launch
stop end finish cancel terminate
close quit exit
send post publish
select choose pick
copy duplicate clone
directory folder
image picture photo
email mail
issue ticket bug
user account member
repository repo
database db
configuration config settings`

// synonyms maps a stem to the others of its group.
func (s stems) synonyms() map[string][]string {
	synonyms := map[string][]string{}
	for line := range strings.Lines(thesaurus) {
		group := s.terms(line)
		for i, term := range group {
			synonyms[term] = slices.Concat(group[:i], group[i+1:])
		}
	}
	return synonyms
}
