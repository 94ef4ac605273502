package toolname

import (
	"math/rand/v2"
	"testing"

	"github.com/agext/levenshtein"
)

func TestIsWithinAgreesWithTheEditDistance(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func() []rune {
		runes := make([]rune, random.IntN(7))
		for i := range runes {
			runes[i] = []rune("ab名")[random.IntN(3)]
		}
		return runes
	}
	for range 5000 {
		a := word()
		b := word()
		slips := random.IntN(3)
		if got := isWithin(a, b, slips); got != (levenshtein.Distance(string(a), string(b), nil) <= slips) {
			t.Fatalf("%q and %q within %d: got %v", string(a), string(b), slips, got)
		}
	}
}
