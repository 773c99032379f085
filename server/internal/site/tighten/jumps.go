package tighten

import "slices"

// Go compiles a function to one switch over its basic blocks, so that a goroutine can resume in any of them:
//
//	block $unwind
//	  loop $jump
//	    block; block; ...; local.get $pc; br_table; end
//	    FIRST BLOCK; end; SECOND BLOCK; end; ...
//	end; i32.const 1
//
// Every jump is "i32.const N; local.set $pc; br $jump". A browser takes each for a turn of a long loop, finds even code
// that runs once hot, and spends seconds on optimising it. The block numbers and depths also compress badly.

// nesting is how an instruction changes the number of open labels.
func nesting(in instruction) int {
	switch in.op {
	case opBlock, opLoop, opIf:
		return 1
	case opEnd:
		return -1
	}
	return 0
}

// directJumps turns each forward jump into a branch to the very label that the switch would choose.
func directJumps(code []instruction) []instruction {
	table, blocks, start := findSwitch(code)
	if table == nil {
		return code
	}
	// These count the labels inside the loop: all that are open, and the switch's that are.
	out, open, ahead := code[:start], blocks, blocks
	for _, in := range code[start:] {
		open += nesting(in)
		ahead = min(ahead, open)
		if last := len(out) - 1; in == with(opBr, int64(open)) && out[last] == setPC && out[last-1].op == opI32Const {
			if label := blocks - table[min(int(uint32(out[last-1].value)), len(table)-1)]; label <= ahead {
				out, in.value = out[:last-1], int64(open-label)
			}
		}
		out = append(out, in)
	}
	return out
}

// findSwitch returns the switch's table, the number of blocks around it, and where the code after it starts.
// The table is nil if the function has no jump, or reads the block's number anywhere else.
func findSwitch(code []instruction) (table []int, blocks, start int) {
	loop := 2
	if code[loop].op == opBlock {
		loop++
	}
	if code[loop].op != opLoop {
		return nil, 0, 0
	}
	blocks = slices.IndexFunc(code[loop+1:], func(in instruction) bool { return in.op != opBlock })
	if start = loop + blocks + 3; code[start-2] != getPC || code[start-1].op != opBrTable {
		return nil, 0, 0
	}
	for i := start; i < len(code); i++ {
		// An indirect call borrows the local for two instructions.
		if code[i] == getPC && (code[i-2] != setPC || code[i-1].op != opI32Const) {
			return nil, 0, 0
		}
	}
	return targetsOf(code[start-1]), blocks, start
}

// targetsOf gives the labels of a br_table, with the default last.
func targetsOf(table instruction) []int {
	entries := reader(table.rest)
	targets := make([]int, entries.unsigned()+1)
	for i := range targets {
		targets[i] = entries.unsigned()
	}
	return targets
}

// unwinding follows a call, and returns at once if the callee has said that the goroutine is to be switched.
var unwinding = list(with(opIf, noResult), with(opI32Const, 1), op(opReturn), op(opEnd))

// directReturns spells out the branch to $unwind after each call. That is longer, but the same every time.
func directReturns(code []instruction) []instruction {
	if code[2].op != opBlock || !slices.Equal(code[len(code)-3:], list(op(opEnd), with(opI32Const, 1), op(opEnd))) {
		return code
	}
	out, open := slices.Clone(code[:3]), 0
	for i, in := range code[3:] {
		if open += nesting(in); open < 0 {
			if i != len(code)-6 {
				return code // The first block ends elsewhere, so it is not $unwind.
			}
			return append(out, code[3+i:]...)
		}
		if in == with(opBrIf, int64(open)) {
			out = append(out, unwinding...)
		} else {
			out = append(out, in)
		}
	}
	return code
}
