//go:build js && wasm

package main

import "runtime/debug"

// ballast counts as live memory, so that a small cluster is not collected after every few requests. It is never
// touched, and so is never resident.
var ballast []byte

// startCollector turns on the garbage collector, which the host has off while the packages initialise.
func startCollector() {
	ballast = make([]byte, 32<<20)
	debug.SetGCPercent(100)
}

// reserveStack grows a new goroutine's stack in one step while it is still shallow. A request would otherwise
// double it several times, and each copy walks every frame.
//
//go:noinline
func reserveStack() byte {
	var frame [24 << 10]byte
	return frame[len(ballast)%len(frame)]
}
