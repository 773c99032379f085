package terminal

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
)

// Numbers of WASI.
const (
	badFile        = 8
	notImplemented = 52
	wishSize       = 48
	eventSize      = 32
)

// pauseFile is the file that is ready when nothing else is.
const pauseFile = 3

var (
	wire   = binary.LittleEndian
	loaded = time.Now()
)

// instance is the shell's instance or a process's, with the little of WASI that a host gives it.
type instance struct {
	ctx     context.Context
	module  api.Module
	memory  api.Memory
	exports map[string]api.Function
	// shell is nil for the instance that is only initialised.
	shell *Shell

	// wait is the timeout that the last step has noted, or 0.
	wait        time.Duration
	isFirstPoll bool
	// lastWords is the start of what the instance has written, which is only ever a crash's cause.
	lastWords string
}

type instanceKey struct{}

func (p *Program) instantiate(ctx context.Context, shell *Shell) (*instance, error) {
	module, err := p.runtime.InstantiateModule(ctx, p.compiled, wazero.NewModuleConfig().WithName("").WithStartFunctions())
	if err != nil {
		return nil, err
	}
	made := &instance{module: module, memory: module.Memory(), exports: map[string]api.Function{}, shell: shell}
	made.ctx = context.WithValue(ctx, instanceKey{}, made)
	return made, nil
}

func (i *instance) close() { _ = i.module.Close(i.ctx) } // It has no file that could fail to close.

func (i *instance) global(number int) api.Global {
	return i.module.ExportedGlobal(fmt.Sprint("global", number))
}

// export keeps each function, since wazero gives each a stack of its own.
func (i *instance) export(name string) api.Function {
	if i.exports[name] == nil {
		i.exports[name] = i.module.ExportedFunction(name)
	}
	return i.exports[name]
}

func (i *instance) call(name string, arguments ...uint64) (uint64, error) {
	results, err := i.export(name).Call(i.ctx, arguments...)
	if err != nil {
		// The rest of each is a stack trace.
		cause, _, _ := strings.Cut(i.lastWords+err.Error(), "\n")
		return 0, errors.New(cause)
	}
	return append(results, 0)[0], nil
}

// step runs until all goroutines wait, and says whether one only waits for the next step.
func (i *instance) step() (isBusy bool, err error) {
	i.isFirstPoll = true
	result, err := i.call("step")
	return uint32(result) == 1, err
}

// bytes is a view of the memory. A panic in a call of the program's is that program's trap.
func (i *instance) bytes(address, size uint64) []byte {
	view, ok := i.memory.Read(uint32(address), uint32(size))
	if !ok {
		panic(errors.New("an address is outside the memory"))
	}
	return view
}

// serve answers one of the program's imports.
func (i *instance) serve(name string, a []uint64) uint64 {
	// Nothing else interrupts WebAssembly that runs.
	if err := i.ctx.Err(); err != nil {
		panic(err)
	}
	if i.shell != nil && i != i.shell.instance && name != "poll_oneoff" && name != "sched_yield" {
		return i.passOn(name, a)
	}
	switch name {
	case "send":
		i.shell.receive(i.bytes(a[0], a[1]), i.bytes(a[2], a[3]))
	case "peek":
		copy(i.bytes(a[1], a[2]), i.shell.current.bytes(a[0], a[2]))
	case "poke":
		copy(i.shell.current.bytes(a[0], a[2]), i.bytes(a[1], a[2]))
	case "args_sizes_get", "environ_sizes_get", "sched_yield":
	case "clock_time_get":
		now := int64(time.Since(loaded))
		if uint32(a[0]) == 0 {
			now = time.Now().UnixNano()
		}
		wire.PutUint64(i.bytes(a[2], 8), uint64(now))
	case "random_get":
		_, _ = rand.Read(i.bytes(a[0], a[1])) // It never fails.
	case "fd_fdstat_get":
		const nonBlocking = 4
		copy(i.bytes(a[1], 4), []byte{0, 0, nonBlocking, 0})
	case "fd_write":
		buffer := i.bytes(a[1], 8)
		text := i.lastWords + string(i.bytes(uint64(wire.Uint32(buffer)), uint64(wire.Uint32(buffer[4:]))))
		i.lastWords = text[:min(len(text), 2000)]
		copy(i.bytes(a[3], 4), buffer[4:])
	case "poll_oneoff":
		wire.PutUint32(i.bytes(a[3], 4), i.poll(i.bytes(a[0], a[2]*wishSize), i.bytes(a[1], a[2]*eventSize)))
	case "proc_exit":
		panic(fmt.Errorf("it has exited with status %d", uint32(a[0])))
	default:
		return badFile
	}
	return 0
}

// passOn has the shell's instance answer a process's call.
func (i *instance) passOn(name string, arguments []uint64) uint64 {
	system := i.shell.instance
	if system.export("wasi_"+name) == nil {
		return notImplemented
	}
	result, err := system.call("wasi_"+name, arguments...)
	if err != nil {
		panic(err)
	}
	if name == "proc_exit" {
		panic(errors.New("it has exited"))
	}
	return result
}

// poll writes an event for each file that is to be tried again, and gives their number.
func (i *instance) poll(wishes, events []byte) uint32 {
	var pauses, others [][]byte
	hasTimeout := false
	for i.wait = 0; len(wishes) > 0; wishes = wishes[wishSize:] {
		switch {
		case wishes[8] == 0:
			hasTimeout, i.wait = true, time.Duration(wire.Uint64(wishes[24:]))
		case wire.Uint32(wishes[16:]) == pauseFile:
			pauses = append(pauses, wishes)
		default:
			others = append(others, wishes)
		}
	}
	ready := pauses
	if i.isFirstPoll && len(others) > 0 {
		ready = others
	} else if hasTimeout && i.wait == 0 {
		ready = nil
	}
	i.isFirstPoll = false
	for n, wish := range ready {
		event := events[n*eventSize:]
		copy(event, wish[:8])
		event[10] = wish[8]
	}
	return uint32(len(ready))
}
