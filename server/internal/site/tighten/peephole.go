package tighten

import (
	"math"
	"slices"
)

// anyValue in a pattern matches every value.
const anyValue = math.MinInt64

func some(code byte) instruction { return with(code, anyValue) }

// rule replaces a run of instructions. A label is an instruction too, so nothing branches into the middle of a run.
type rule struct {
	pattern []instruction
	// replace returns nil to leave the run as it is.
	replace func(run []instruction) []instruction
}

func to(code ...instruction) func([]instruction) []instruction {
	return func([]instruction) []instruction { return append([]instruction{}, code...) }
}

// rules holds the rules by the last opcode of their patterns.
type rules [256][]rule

func newRules(push int64) *rules {
	all := []rule{
		// Go computes in 64 bits, even conditions and addresses.
		{list(op(opExtendU), op(opWrap)), to()},
		{list(op(opExtendU), op(opI64Eqz)), to(op(opI32Eqz))},
		{list(op(opI32Eqz), op(opI32Eqz), with(opIf, noResult)), to(with(opIf, noResult))},
		{list(some(opI64Const), op(opWrap)), func(run []instruction) []instruction {
			return list(wrapped(run[0]))
		}},
		{list(op(opExtendU), some(opI64Const), op(opI64Add), op(opWrap)), func(run []instruction) []instruction {
			return list(wrapped(run[1]), op(opI32Add))
		}},

		// A call, which splitReturnAddresses completes. The local copy of the stack pointer is read again after it, so it
		// need not be kept up.
		{
			append(pushing(), with(opI32Const, 0), some(opCall), getGlobalSP, setSP),
			func(run []instruction) []instruction {
				return pushed(run, push, nil, run[9:])
			},
		},
		// An indirect one, whose callee's address is on the stack before it.
		{
			append(pushing(), with(opI64Const, 16), op(opI64ShrU), op(opWrap), setPC, with(opI32Const, 0), getPC, some(opCallIndirect), getGlobalSP, setSP),
			func(run []instruction) []instruction {
				return pushed(run, push, run[8:12], run[13:])
			},
		},

		// A branch that has a block to itself.
		{list(with(opIf, noResult), some(opBr), op(opEnd)), func(run []instruction) []instruction {
			if run[1].value == 0 {
				return nil
			}
			return list(with(opBrIf, run[1].value-1))
		}},
	}
	var byLast rules
	for _, r := range all {
		last := r.pattern[len(r.pattern)-1].op
		byLast[last] = append(byLast[last], r)
	}
	return &byLast
}

// pushing is how Go starts a call.
func pushing() []instruction {
	return list(getSP, with(opI32Const, 8), op(opI32Sub), teeSP, setGlobalSP, getSP, some(opI64Const), op(opI64Store))
}

// pushed gives a call of push for the start of such a run, between other instructions.
func pushed(run []instruction, push int64, before, after []instruction) []instruction {
	if run[6].value>>32 != 0 {
		return nil
	}
	return slices.Concat(before, list(wrapped(run[6]), with(opCall, push)), after)
}

func wrapped(constant instruction) instruction { return with(opI32Const, int64(int32(constant.value))) }

func (r rule) matches(run []instruction) bool {
	for i, want := range r.pattern {
		if run[i].op != want.op || want.value != anyValue && run[i].value != want.value {
			return false
		}
	}
	return true
}

// apply appends code to out, and applies the rules wherever an instruction completes a pattern.
func (rules *rules) apply(out, code []instruction) []instruction {
	for _, in := range code {
		out = append(out, in)
		for _, r := range rules[in.op] {
			if from := len(out) - len(r.pattern); from >= 0 && r.matches(out[from:]) {
				if better := r.replace(out[from:]); better != nil {
					out = rules.apply(out[:from], better)
					break
				}
			}
		}
	}
	return out
}

// foldOffsets moves what is added to the stack pointer into the offset of the load or store that uses the sum.
func foldOffsets(code []instruction) []instruction {
	out := code[:0]
	for i := 0; i < len(code); i++ {
		out = append(out, code[i])
		if code[i] == getSP && code[i+1].op == opI32Const && code[i+1].value >= 0 && code[i+2].op == opI32Add {
			if access := accessOf(code[i+3:]); access != nil {
				access.value += code[i+1].value
				i += 2
			}
		}
	}
	return out
}

// accessOf returns the load or store whose address is on top of the stack before code, if that is plain to see.
func accessOf(code []instruction) *instruction {
	above := 0
	for i, in := range code {
		switch op := in.op; {
		case above == 0 && isLoad(op), above == 1 && isStore(op):
			return &code[i]
		case op == opLocalGet || op == opGlobalGet || opI32Const <= op && op <= opF64Const:
			above++
		case above > 0 && (isLoad(op) || op == opWrap || op == opExtendU || op == opI64Eqz || op == opI32Eqz):
		case above > 1 && (opI64Eq <= op && op <= opI64GeU || opI64Add <= op && op <= opI64Rotr || op == opI32Add):
			above--
		default:
			return nil
		}
	}
	return nil
}
