package tighten

import (
	"encoding/binary"
	"maps"
	"slices"
)

// A table by program counter is pairs of varints: a change of the value, which starts at -1, and for how many steps of
// the counter that holds. A change of zero ends it, unless it is the first. No table at all means -1 everywhere.

// tableAt gives the table at an offset.
func (d runtimeData) tableAt(offset int) []byte {
	if offset == 0 {
		return nil
	}
	table := d.image[d.field(fieldPCTables)+offset:]
	rest := reader(table)
	for first := true; rest.unsigned() != 0 || first; first = false {
		rest.unsigned()
	}
	return slices.Clone(table[:len(table)-len(rest)])
}

func valueAt(table reader, counter int) int {
	value := -1
	for len(table) > 1 && counter >= 0 {
		change, width := binary.Varint(table)
		table.take(width)
		value, counter = value+int(change), counter-table.unsigned()
	}
	return value
}

// tableOf makes a table in which each value holds up to the next one's counter, the first from 0 and the last to the end.
func tableOf(values map[int]int) (table []byte) {
	if len(values) == 0 {
		return nil
	}
	value, since := -1, 0
	for _, counter := range slices.Sorted(maps.Keys(values)) {
		if table != nil && values[counter] == value {
			continue
		}
		if table != nil {
			table, since = appendUnsigned(table, counter-since), counter
		}
		table, value = binary.AppendVarint(table, int64(values[counter]-value)), values[counter]
	}
	// The last value's length is the same in every table, so that more of them are alike.
	return append(appendUnsigned(table, blockMask), 0)
}
