package tighten

import "slices"

// Before a call, Go puts the return address on its own stack. The address is the caller's number, and in the low
// sixteen bits the block to resume in.
const blockMask = 1<<16 - 1

// localBase is a new local that holds the address of its function's first block.
const localBase = localSP + 1

// pushType is that of a function from two 32-bit integers to one.
const pushType = "\x60\x02\x7f\x7f\x01\x7f"

// pushBody is a function that puts the sum of its arguments on Go's stack as a return address, and returns the callee's
// first block.
var pushBody = bodyOf(
	getGlobalSP, with(opI32Const, 8), op(opI32Sub), setGlobalSP,
	getGlobalSP, with(opLocalGet, 0), with(opLocalGet, 1), op(opI32Add), op(opExtendU), op(opI64Store), with(opI32Const, 0))

// splitReturnAddresses gives each call of push its two arguments in place of a whole address. A function then has its own
// number in one place, so that two which do the same have nearly the same bytes. The locals from localBase on move up by one.
func splitReturnAddresses(code []instruction, push int64) []instruction {
	first := slices.Index(code, with(opCall, push))
	if first < 0 {
		return nil
	}
	base := code[first-1].value &^ blockMask
	out := list(with(opI32Const, base), with(opLocalSet, localBase))
	for _, in := range code {
		switch last := len(out) - 1; {
		case opLocalGet <= in.op && in.op <= opLocalTee && in.value >= localBase:
			in.value++
		case in == with(opCall, push):
			out = append(out[:last], with(opLocalGet, localBase), with(opI32Const, out[last].value-base))
		}
		out = append(out, in)
	}
	return out
}
