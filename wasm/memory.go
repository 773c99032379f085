//go:build js && wasm

package main

import (
	"runtime"
	"runtime/debug"
)

// ballast counts as live memory, so that a small cluster is not collected after every few requests. It has no
// pointers, so no collection scans it.
var ballast []byte

// spaceCollections adds the ballast at the first collection, since adding it now would start one. Until then a higher
// percentage has the same effect.
func spaceCollections() {
	debug.SetGCPercent(800)
	runtime.AddCleanup(new(*int), func(size int) {
		ballast = make([]byte, size)
		debug.SetGCPercent(100)
	}, 32<<20)
}

// reserveStack grows a new goroutine's stack in one step while it is still shallow. A request would otherwise
// double it several times, and each copy walks every frame.
//
//go:noinline
func reserveStack() byte {
	var frame [24 << 10]byte
	return frame[len(ballast)%len(frame)]
}
