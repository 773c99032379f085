package verbs

// reserveStack grows a goroutine's stack in one step while it is still shallow. Upstream runs each write in a new
// goroutine, whose stack would otherwise double several times, and each copy walks every frame.
//
//go:noinline
func reserveStack(index int) byte {
	var frame [24 << 10]byte
	return frame[index]
}
