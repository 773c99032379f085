package tighten

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"slices"
)

// State is all that a Go program holds while it waits for JavaScript. Its goroutines' stacks are in the memory.
type State struct {
	Memory []byte `json:"-"`
	// SP and G are the stack pointer and the current goroutine.
	SP, G uint32
	// Host is what the host must know to go on. The program carries it, in the custom section "host".
	Host string
}

// ExposeState exports the current goroutine as "g". Go exports the rest of a State itself.
func (m *Module) ExposeState() {
	m.addItem(sectionExport, append(appendSized(nil, []byte("g")), globalExport, globalG))
}

// ExposeGlobals exports each global as "global" and its number. With them and the memory, a host can copy an instance.
func (m *Module) ExposeGlobals() {
	globals := reader(m.sections[sectionGlobal])
	for i := range globals.unsigned() {
		m.addItem(sectionExport, appendUnsigned(append(appendSized(nil, fmt.Append(nil, "global", i)), globalExport), i))
	}
}

const functionExport, globalExport = 0, 3

const pageSize = 64 << 10

// oneWithNoMaximum starts the section of memories.
const oneWithNoMaximum = "\x01\x00"

// StartFrom makes the program's "run" restore a state, from which "resume" goes on. It changes the state's memory.
// The program loses the code that only its start needed. Its stack traces lose their files and lines, and the names of
// functions that do not match named. Those of runtime and reflect must match, since the runtime reads them.
func (m *Module) StartFrom(state State, named *regexp.Regexp) error {
	run, ok := m.numbers["wasm_export_run"]
	if !ok {
		return errors.New("the program does not start as one from Go 1.26 does")
	}
	data, err := findRuntimeData(state.Memory)
	if err != nil {
		return err
	}
	m.bodies[int(run)-m.imported] = bodyOf()
	live := m.dropUnreachable(data)
	fillTables, err := cutFunctionTables(data, live, m.renumberBlocks(data, live), named)
	if err != nil {
		return err
	}
	m.bodies[int(run)-m.imported] = bodyOf(slices.Concat(list(
		with(opI32Const, int64(int32(state.SP))), setGlobalSP,
		with(opI64Const, int64(state.G)), with(opGlobalSet, globalG),
	), cutFunctionIndex(state.Memory), fillTables)...)
	m.sections[sectionMemory] = appendUnsigned([]byte(oneWithNoMaximum), len(state.Memory)/pageSize)
	m.sections[sectionData] = segmentsOf(state.Memory)
	m.custom = append(m.custom, append(appendSized(nil, []byte("host")), state.Host...))
	return nil
}

// Data rewrites the data of a program that starts afresh, as StartFrom does that of one that has started.
func (m *Module) Data() { m.startWith(m.linkedMemory(), nil) }

// linkedMemory gives the memory that the program starts with.
func (m *Module) linkedMemory() []byte {
	limits := reader(m.sections[sectionMemory][len(oneWithNoMaximum):])
	memory := make([]byte, limits.unsigned()*pageSize)
	segments := reader(m.sections[sectionData])
	for range segments.unsigned() {
		segments.take(2) // Each is for the only memory, and its address is a constant.
		address := int(segments.signed())
		segments.take(1)
		copy(memory[address:], segments.sized())
	}
	return memory
}

// startWith gives the program this memory, and code to run before all else.
func (m *Module) startWith(memory []byte, code []instruction) {
	const takesAndGivesNothing, oneLocal = "\x60\x00\x00", "\x01\x01\x7f"
	m.addItem(sectionFunction, appendUnsigned(nil, m.addItem(sectionType, []byte(takesAndGivesNothing))))
	m.sections[sectionStart] = appendUnsigned(nil, m.imported+len(m.bodies))
	m.bodies = append(m.bodies, encode([]byte(oneLocal), slices.Concat(cutFunctionIndex(memory), code, list(op(opEnd)))))
	m.sections[sectionData] = segmentsOf(memory)
}

// The runtime finds a function by its address in a table of buckets. In WebAssembly each function has sixteen,
// which hold its number and zeros: a fifth of the whole program.
const bucketSize, bucketsPerFunction = 20, 16

// cutFunctionIndex clears that table, and returns the code that writes it again.
func cutFunctionIndex(memory []byte) []instruction {
	bucket := func(i int) []byte {
		return binary.LittleEndian.AppendUint32(make([]byte, 0, bucketSize), uint32(i/bucketsPerFunction))[:bucketSize]
	}
	var beginning []byte
	for i := range 4 * bucketsPerFunction {
		beginning = append(beginning, bucket(i)...)
	}
	start, count := bytes.Index(memory, beginning), 0
	if start < 0 {
		return nil
	}
	for bytes.HasPrefix(memory[start+count*bucketSize:], bucket(count)) {
		count++
	}
	clear(memory[start:][:count*bucketSize])
	return repeat(count, list(
		counter, with(opI32Const, bucketSize), op(opI32Mul),
		counter, with(opI32Const, bucketsPerFunction), op(opI32DivU), with(opI32Store, int64(start))))
}

// counter reads the number of the turn in repeat's loop, which counts in its function's first local.
var counter = with(opLocalGet, 0)

func repeat(count int, body []instruction) []instruction {
	return slices.Concat(list(with(opI32Const, 0), with(opLocalSet, 0), with(opLoop, noResult)), body, list(
		counter, with(opI32Const, 1), op(opI32Add), with(opLocalTee, 0), with(opI32Const, int64(count)), op(opI32LtU), with(opBrIf, 0),
		op(opEnd)))
}

// segmentsOf leaves out only long runs of zeros. The addresses of many segments, of which Go's linker makes 100,000,
// compress far worse than the zeros that they save.
func segmentsOf(memory []byte) []byte {
	var segments [][]byte
	gap := make([]byte, 2048)
	for rest := bytes.TrimLeft(memory, "\x00"); len(rest) > 0; {
		data, after, _ := bytes.Cut(rest, gap)
		address := list(with(opI32Const, int64(len(memory)-len(rest))), op(opEnd))
		segments = append(segments, appendSized(encode([]byte{0}, address), data))
		rest = bytes.TrimLeft(after, "\x00")
	}
	return slices.Concat(appendUnsigned(nil, len(segments)), bytes.Join(segments, nil))
}
