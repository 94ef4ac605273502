package gate

// GrowStack gives a new goroutine the stack that a call will need, in one step. A
// commit to SQLite goes so deep that the runtime would otherwise double and copy
// the stack several times on the way, at a twentieth of the cost of a gateway's call.
//
//go:noinline
func GrowStack() {
	var frame [20 << 10]byte // the stack doubles until this fits
	keep(frame[:])
}

//go:noinline
func keep([]byte) {}
