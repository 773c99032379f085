package tighten

import (
	"bytes"
	"slices"
)

// A function's program counter goes up wherever one of its tables changes, a line's number included, and its switch lists
// the block for every value. With no lines to tell apart, the counter can be the block's own number. Every switch is
// then 0, 1, 2 and so on, and two functions that differ only in their lines are the same.

// counterTables are the parts of a function's record that depend on its program counter.
type counterTables struct {
	frameSizes, stackMaps []byte
	deferReturn           int
}

func (d runtimeData) counterTables(record int) counterTables {
	return counterTables{
		frameSizes:  d.tableAt(d.half(record + recordFrameSizes)),
		stackMaps:   d.tableAt(d.table(record, tableStackMaps)),
		deferReturn: d.half(record + recordDeferReturn),
	}
}

// renumberBlocks does that to each live function, and returns every function's tables. It leaves alone the runtime's
// functions, those that are running, and the wrappers that keep a further table.
func (m *Module) renumberBlocks(data runtimeData, live []bool) []counterTables {
	running := map[int]bool{}
	for at := data.field(fieldVariables); at < len(data.image); at += 8 {
		if address := data.word(at); address&blockMask != 0 && address>>32 == 0 {
			running[address>>16-firstNumber] = true
		}
	}
	push, nilPanic := int64(m.imported+len(m.bodies)-1), m.numbers["runtime.sigpanic"]
	tables := make([]counterTables, data.length(fieldIndex)-1)
	var code []instruction
	for function := range tables {
		record := data.record(function)
		tables[function] = data.counterTables(record)
		if !live[function] || running[function] || data.keepsInlining(record) || bytes.HasPrefix(data.name(record), []byte("runtime.")) {
			continue
		}
		body := reader(m.bodies[function])
		body.skipLocals()
		var known bool
		if code, known = decode(code[:0], body); !known {
			continue
		}
		if better, renumbered := renumber(code, tables[function], push, nilPanic); better != nil {
			locals := m.bodies[function][:len(m.bodies[function])-len(body)]
			m.bodies[function], tables[function] = encode(slices.Clone(locals), better), renumbered
		}
	}
	return tables
}

// renumber returns no code for a function that uses its counter in any way but those of Go's compiler.
func renumber(code []instruction, old counterTables, push, nilPanic int64) ([]instruction, counterTables) {
	blocks, out := []int{0}, make([]instruction, 0, len(code))
	blockOf := func(counter int) int { return blocks[min(counter, len(blocks)-1)] }
	// The runtime reads a frame's size at the return address, and its map of pointers at the counter before that.
	frameSize, stackMaps := -1, map[int]int{}
	for i := 0; i < len(code); i++ {
		switch in, last := code[i], len(out)-1; {
		case in.op == opBrTable:
			if len(blocks) > 1 || out[last] != getPC {
				return nil, old
			}
			blocks = targetsOf(in)
			in.rest = string(appendUnsigned(nil, slices.Max(blocks)))
			for block := range slices.Max(blocks) + 1 {
				in.rest += string(appendUnsigned(nil, block))
			}
			out = append(out, in)
		case in == setPC && out[last].op == opI32Const:
			out[last].value = int64(blockOf(int(out[last].value)))
			out = append(out, in)
		case in == with(opCall, push) && out[last].value != 0: // The call that grows the stack returns to 0, before there is a frame.
			counter := int(out[last].value)
			size := valueAt(old.frameSizes, counter)
			if frameSize >= 0 && size != frameSize {
				return nil, old
			}
			frameSize = size
			if afterNilPanic := list(with(opCall, nilPanic), getGlobalSP, setSP); startsWith(code[i+1:], slices.Concat(afterNilPanic, unwinding)) {
				// This call returns only to unwind, and the runtime reads no map for it.
				out[last].value = 1
				out = append(out, in, afterNilPanic[0], op(opReturn))
				i += len(afterNilPanic) + len(unwinding)
				continue
			}
			if blockOf(counter) == blockOf(counter-1) {
				return nil, old
			}
			stackMaps[blockOf(counter)-1] = valueAt(old.stackMaps, counter-1)
			out[last].value = int64(blockOf(counter))
			out = append(out, in)
		default:
			out = append(out, in)
		}
	}
	// A recovered function goes on in the block that calls its deferred functions, and the map is that call's.
	deferReturn := blockOf(old.deferReturn)
	_, isCall := stackMaps[deferReturn]
	if frameSize < 0 || valueAt(old.frameSizes, 0) != 0 ||
		old.deferReturn != 0 && (deferReturn == 0 || !isCall || blockOf(old.deferReturn+1) != deferReturn+1) {
		return nil, old
	}
	return out, counterTables{tableOf(map[int]int{0: 0, 1: frameSize}), tableOf(stackMaps), deferReturn}
}

func startsWith(code, start []instruction) bool {
	return len(code) >= len(start) && slices.Equal(code[:len(start)], start)
}
