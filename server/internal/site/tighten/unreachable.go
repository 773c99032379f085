package tighten

import (
	"bytes"
	"regexp"
)

// firstNumber is the number by which Go knows a program's first function. An address is that number and sixteen more bits.
const firstNumber = 0x1000

// noMethod matches the name of a plain function, and of the parts into which the compiler splits an initialisation.
var noMethod = regexp.MustCompile(`^([^(\[]*/)?[^./]+\.(\w+|(map\.)?init\.\d+)$`)

// dropUnreachable empties the functions that only the packages' initialisation needed, and reports which are left.
// It takes every number that could be a function's address for one, so it may keep too much but never too little.
func (m *Module) dropUnreachable(data runtimeData) (live []bool) {
	live = make([]bool, len(m.bodies))
	var waiting []int
	reach := func(function int) {
		if 0 <= function && function < len(live) && !live[function] {
			live[function], waiting = true, append(waiting, function)
		}
	}
	reachAddress := func(address int) { reach(address>>16 - firstNumber) }

	forgetInitTasks(data)
	for at := 0; at < len(data.image); at += 8 {
		// The function tables name every function. An address inside a function is one to return to, and whatever is
		// still running was called by something that is reached here.
		if address := data.word(at); address&blockMask == 0 && (at < data.field(fieldHeader) || at >= data.field(fieldVariables)) {
			reachAddress(address)
		}
	}
	// A type names its methods by their numbers, which cannot be told from other small numbers.
	mayBeNamed := make([]bool, len(live))
	for at := data.field(fieldTypes); at < data.field(fieldEndOfTypes); at += 4 {
		if function := data.half(at) - firstNumber; 0 <= function && function < len(live) {
			mayBeNamed[function] = true
		}
	}
	for function := range data.length(fieldIndex) - 1 {
		if name := data.name(data.record(function)); bytes.HasPrefix(name, []byte("runtime.")) || mayBeNamed[function] && !noMethod.Match(name) {
			reach(function)
		}
	}
	exports := reader(m.sections[sectionExport])
	for range exports.unsigned() {
		exports.sized()
		if kind, number := exports.take(1)[0], exports.unsigned(); kind == functionExport {
			reach(number - m.imported)
		}
	}

	var code []instruction
	for len(waiting) > 0 {
		body := reader(m.bodies[waiting[len(waiting)-1]])
		waiting = waiting[:len(waiting)-1]
		body.skipLocals()
		var known bool
		if code, known = decode(code[:0], body); !known {
			for function := range live {
				reach(function)
			}
		}
		for _, in := range code {
			switch in.op {
			case opCall:
				reach(int(in.value) - m.imported)
			case opI32Const:
				reachAddress(int(uint32(in.value)))
			case opI64Const:
				reachAddress(int(in.value))
			}
		}
	}
	for function := range live {
		if !live[function] {
			m.bodies[function] = bodyOf(op(opUnreachable))
		}
	}
	return live
}

// forgetInitTasks clears the lists of the functions that initialise each package. Each has a state, a count and the addresses.
func forgetInitTasks(data runtimeData) {
	for i := range data.length(fieldInitTasks) {
		task := data.word(data.field(fieldInitTasks) + 8*i)
		clear(data.image[task+4:][:4+8*data.half(task+4)])
	}
}
