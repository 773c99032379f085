package tighten

import "slices"

// A Go function takes the number of the block to start in, and returns 1 if the goroutine is to be switched. It keeps
// a copy of the stack pointer in its first local.
const (
	localPC, localSP  = 0, 1
	globalSP, globalG = 0, 2
)

var (
	getPC, setPC        = with(opLocalGet, localPC), with(opLocalSet, localPC)
	getSP, teeSP, setSP = with(opLocalGet, localSP), with(opLocalTee, localSP), with(opLocalSet, localSP)
	getGlobalSP         = with(opGlobalGet, globalSP)
	setGlobalSP         = with(opGlobalSet, globalSP)
)

// Code rewrites each of Go's functions. It leaves those that are written in assembly to other conventions, and any
// with an instruction that it does not know.
func (m *Module) Code() {
	push := int64(m.imported + len(m.bodies))
	rules := newRules(push)
	var code, better []instruction
	for i, body := range m.bodies {
		r := reader(body)
		r.skipLocals()
		var known bool
		if code, known = decode(code[:0], r); known && code[0] == getGlobalSP && code[1] == setSP {
			better = directReturns(foldOffsets(rules.apply(better[:0], directJumps(code))))
			locals := slices.Clone(body[:len(body)-len(r)])
			if split := splitReturnAddresses(better, push); split != nil {
				better = split
				locals[1]++ // The count of the first group, which has the stack pointer's copy alone.
			}
			m.bodies[i] = encode(locals, better)
		}
	}
	m.addItem(sectionFunction, appendUnsigned(nil, m.addItem(sectionType, []byte(pushType))))
	m.bodies = append(m.bodies, pushBody)
}
