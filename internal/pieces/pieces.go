// Package pieces gathers a line or a message of unknown length.
package pieces

// pieceSize is where a Buffer stops growing a slice and starts another.
const pieceSize = 1 << 20

// A Buffer holds a large text only once, where a slice that grows by append
// allocates it five times over. Where it can, it keeps the pieces outside Go's
// heap, so it must be emptied by Take or Reset. The zero value is empty.
type Buffer struct {
	first []byte
	more  []piece
	size  int
}

// A piece has a fixed capacity.
type piece struct {
	data []byte
	free func()
}

// Append adds a copy of p.
func (b *Buffer) Append(p []byte) { add(b, p) }

func add[T string | []byte](b *Buffer, p T) {
	b.size += len(p)
	if b.size <= pieceSize {
		b.first = append(b.first, p...)
		return
	}
	for len(p) > 0 {
		if len(b.more) == 0 || len(b.more[len(b.more)-1].data) == pieceSize {
			b.more = append(b.more, newPiece())
		}
		last := &b.more[len(b.more)-1]
		n := min(len(p), pieceSize-len(last.data))
		last.data = append(last.data, p[:n]...)
		p = p[n:]
	}
}

// Write is Append for [io.Copy]. It never fails.
func (b *Buffer) Write(p []byte) (int, error) {
	b.Append(p)
	return len(p), nil
}

// Len returns the number of bytes so far.
func (b *Buffer) Len() int { return b.size }

// Take empties the buffer and returns what it held. If reused is true, the
// text is valid only until the next Append.
func (b *Buffer) Take() (text []byte, reused bool) {
	if b.more == nil {
		defer b.Reset()
		return b.first, true
	}
	text = make([]byte, 0, b.size+1) // with room for a newline
	b.drain(func(data []byte) { text = append(text, data...) })
	return text, false
}

// drain empties the buffer into write, and frees each piece as soon as it is written.
func (b *Buffer) drain(write func([]byte)) {
	write(b.first)
	for _, p := range b.more {
		write(p.data)
		p.free()
	}
	b.more = nil
	b.Reset()
}

// Reset empties the buffer.
func (b *Buffer) Reset() {
	for _, p := range b.more {
		p.free()
	}
	*b = Buffer{first: b.first[:0]}
}

func heapPiece() piece { return piece{data: make([]byte, 0, pieceSize), free: func() {}} }
