//go:build wasip1

package host

import (
	"encoding/json"
	"os"
	"sync"
	"time"
	"unsafe"
)

// PauseFile is the number of the file that is ready when nothing else is.
const PauseFile = 3

var pause, _ = os.NewFile(PauseFile, "pause").SyscallConn() // It fails only for a nil file.

//go:linkname firstVariable runtime.noptrdata
var firstVariable byte

// Variables gives the address below which no instance changes its memory. The runtime's description of the program
// lies just before the first variable, and is filled in at the start.
//
//go:wasmexport variables
func Variables() uint32 { return uint32(uintptr(unsafe.Pointer(&firstVariable))) - 4096 }

// timeSlice is how long the shell computes before it lets the host look for a Ctrl-C.
const timeSlice = 20 * time.Millisecond

var turn struct {
	sync.Mutex
	began time.Time
	// next is closed by the next step. It is nil while nobody waits for that.
	next chan struct{}
}

//go:wasmexport step
func RunStep() int32 {
	turn.Lock()
	if turn.next != nil {
		close(turn.next)
	}
	turn.began, turn.next = time.Now(), nil
	turn.Unlock()

	hasWaited := false
	_ = pause.Read(func(uintptr) (isDone bool) { // The file is never closed.
		isDone, hasWaited = hasWaited, true
		return isDone
	})

	turn.Lock()
	defer turn.Unlock()
	if turn.next != nil {
		return 1
	}
	return 0
}

// Yield waits for the next step if this one has taken long. WebAssembly has nothing else that interrupts a loop.
func Yield() {
	turn.Lock()
	if turn.next == nil && time.Since(turn.began) > timeSlice {
		turn.next = make(chan struct{})
	}
	next := turn.next
	turn.Unlock()
	if next != nil {
		<-next
	}
}

// Receive gets each message. It must not wait.
var Receive func(Message, []byte)

var arriving []byte

// Inbox gives the address at which the host is to write a message's JSON, and then its bytes.
//
//go:wasmexport inbox
func Inbox(size uint32) unsafe.Pointer {
	arriving = make([]byte, size)
	return unsafe.Pointer(unsafe.SliceData(arriving))
}

//go:wasmexport deliver
func Deliver(jsonSize uint32) {
	var message Message
	if err := json.Unmarshal(arriving[:jsonSize], &message); err != nil {
		panic("the host has sent what is no message: " + err.Error())
	}
	data := arriving[jsonSize:]
	arriving = nil
	Receive(message, data)
}

// Send gives a message to the host, which copies the bytes.
func Send(message Message, data []byte) {
	text, _ := json.Marshal(message) // Strings and numbers always marshal.
	send(unsafe.SliceData(text), uint32(len(text)), unsafe.SliceData(data), uint32(len(data)))
}

// Peek copies from the memory of the process that is being stepped.
func Peek(address, size uint32) []byte {
	data := make([]byte, size)
	peek(address, unsafe.SliceData(data), size)
	return data
}

// Poke copies into that memory.
func Poke(address uint32, data []byte) {
	poke(address, unsafe.SliceData(data), uint32(len(data)))
}

//go:wasmimport kubepen send
//go:noescape
func send(text *byte, textSize uint32, data *byte, dataSize uint32)

//go:wasmimport kubepen peek
//go:noescape
func peek(theirs uint32, ours *byte, size uint32)

//go:wasmimport kubepen poke
//go:noescape
func poke(theirs uint32, ours *byte, size uint32)
