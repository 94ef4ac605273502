package pieces

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestTakeReturnsWhatWasAppended(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var b Buffer
	var kept, keptWant []byte
	for range 30 {
		var want []byte
		for range random.IntN(12) {
			piece := bytes.Repeat([]byte{byte(random.Uint32())}, random.IntN(pieceSize/2))
			b.Append(piece)
			want = append(want, piece...)
		}
		if b.Len() != len(want) {
			t.Fatalf("Len is %d, want %d", b.Len(), len(want))
		}
		got, reused := b.Take()
		if !bytes.Equal(got, want) || !bytes.Equal(kept, keptWant) {
			t.Fatalf("a text of %d bytes, or the one kept before it, differs", len(want))
		}
		if !reused {
			kept = got
			keptWant = want
		}
	}
}

func TestATextCanBeReadAsItGrows(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var text Text
	defer text.Reset()
	for range 5 {
		var want strings.Builder
		for range 20 {
			piece := strings.Repeat(string(rune('a'+random.IntN(26))), random.IntN(pieceSize/2))
			text.Append(piece)
			want.WriteString(piece)
			if text.Len() != want.Len() || random.IntN(8) == 0 && text.String() != want.String() {
				t.Fatalf("a text of %d bytes differs, and has %d", want.Len(), text.Len())
			}
		}
		text.Reset()
	}
}
