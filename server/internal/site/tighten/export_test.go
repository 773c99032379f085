package tighten

import (
	"bytes"
	"regexp"
	"slices"
)

// CutLines does to a program that has not started what StartFrom does to the tables of one that has.
// It counts the functions whose blocks it has renumbered.
func (m *Module) CutLines(named *regexp.Regexp) (renumbered, all int, err error) {
	data, err := findRuntimeData(m.linkedMemory())
	if err != nil {
		return 0, 0, err
	}
	before, live := slices.Clone(m.bodies), slices.Repeat([]bool{true}, len(m.bodies))
	fillTables, err := cutFunctionTables(data, live, m.renumberBlocks(data, live), named)
	for i := range before {
		if !bytes.Equal(before[i], m.bodies[i]) {
			renumbered++
		}
	}
	m.startWith(data.image, fillTables)
	return renumbered, len(before), err
}
