package tighten

// The opcodes that the rewrites name. https://webassembly.github.io/spec/core/binary/instructions.html has them all.
const (
	opUnreachable  = 0x00
	opNop          = 0x01
	opBlock        = 0x02
	opLoop         = 0x03
	opIf           = 0x04
	opElse         = 0x05
	opEnd          = 0x0b
	opBr           = 0x0c
	opBrIf         = 0x0d
	opBrTable      = 0x0e
	opReturn       = 0x0f
	opCall         = 0x10
	opCallIndirect = 0x11
	opDrop         = 0x1a
	opSelect       = 0x1b
	opLocalGet     = 0x20
	opLocalSet     = 0x21
	opLocalTee     = 0x22
	opGlobalGet    = 0x23
	opGlobalSet    = 0x24
	opI32Load      = 0x28
	opI64Load32U   = 0x35
	opI32Store     = 0x36
	opI64Store     = 0x37
	opI64Store32   = 0x3e
	opMemorySize   = 0x3f
	opMemoryGrow   = 0x40
	opI32Const     = 0x41
	opI64Const     = 0x42
	opF32Const     = 0x43
	opF64Const     = 0x44
	opI32Eqz       = 0x45
	opI32LtU       = 0x49
	opI64Eqz       = 0x50
	opI64Eq        = 0x51
	opI64GeU       = 0x5a
	opI32Add       = 0x6a
	opI32Sub       = 0x6b
	opI32Mul       = 0x6c
	opI32DivU      = 0x6e
	opI64Add       = 0x7c
	opI64ShrU      = 0x88
	opI64Rotr      = 0x8a
	opWrap         = 0xa7
	opExtendU      = 0xad
	opLastPlain    = 0xc4
	opPrefixed     = 0xfc

	noResult = 0x40
)

// instruction is an opcode and its immediates.
type instruction struct {
	op byte
	// value is a constant, an index, a branch's depth, a block's type or a memory access's offset.
	value int64
	// rest holds any further immediates as they were encoded.
	rest string
}

func op(code byte) instruction { return instruction{op: code} }

func with(code byte, value int64) instruction { return instruction{op: code, value: value} }

func list(code ...instruction) []instruction { return code }

func isLoad(op byte) bool  { return opI32Load <= op && op <= opI64Load32U }
func isStore(op byte) bool { return opI32Store <= op && op <= opI64Store32 }

func hasIndex(op byte) bool {
	return opBlock <= op && op <= opIf || op == opBr || op == opBrIf || op == opCall ||
		opLocalGet <= op && op <= opGlobalSet || op == opMemorySize || op == opMemoryGrow
}

// decode appends the instructions of a function's body, and reports whether it knew them all. It knows those that
// Go 1.26 writes.
func decode(code []instruction, r reader) (_ []instruction, known bool) {
	for len(r) > 0 {
		in := instruction{op: r.take(1)[0]}
		immediates := r
		switch op := in.op; {
		case hasIndex(op):
			in.value, immediates = int64(r.unsigned()), r
		case isLoad(op) || isStore(op):
			r.unsigned() // The alignment is a hint, which no engine takes.
			in.value, immediates = int64(r.unsigned()), r
		case op == opI32Const || op == opI64Const:
			in.value, immediates = r.signed(), r
		case op == opF32Const:
			r.take(4)
		case op == opF64Const:
			r.take(8)
		case op == opBrTable:
			for range r.unsigned() + 1 {
				r.unsigned()
			}
		case op == opCallIndirect:
			r.unsigned()
			r.unsigned()
		case op == opPrefixed:
			memories, known := prefixed[r.unsigned()]
			if !known {
				return code, false
			}
			r.take(memories)
		case op > opLastPlain || op < opI32Eqz && !isPlain[op]:
			return code, false
		}
		in.rest = string(immediates[:len(immediates)-len(r)])
		code = append(code, in)
	}
	return code, true
}

// isPlain has the instructions before the numeric ones that have no immediates.
var isPlain = [opI32Eqz]bool{opUnreachable: true, opNop: true, opElse: true, opEnd: true, opReturn: true, opDrop: true, opSelect: true}

// prefixed has the number of memories that each names: the saturating conversions, memory.copy and memory.fill.
var prefixed = map[int]int{4: 0, 5: 0, 6: 0, 7: 0, 10: 2, 11: 1}

func encode(out []byte, code []instruction) []byte {
	for _, in := range code {
		out = append(out, in.op)
		switch {
		case hasIndex(in.op):
			out = appendUnsigned(out, int(in.value))
		case isLoad(in.op) || isStore(in.op):
			out = appendUnsigned(append(out, 0), int(in.value))
		case in.op == opI32Const || in.op == opI64Const:
			out = appendSigned(out, in.value)
		}
		out = append(out, in.rest...)
	}
	return out
}
