// Package tighten rewrites a WebAssembly program from Go's linker so that it is smaller, and starts sooner.
// It knows Go's calling convention and nothing of the program, which does all that it did.
package tighten

import (
	"errors"
	"slices"
)

const (
	sectionCustom   = 0
	sectionType     = 1
	sectionImport   = 2
	sectionFunction = 3
	sectionMemory   = 5
	sectionGlobal   = 6
	sectionExport   = 7
	sectionStart    = 8
	sectionCode     = 10
	sectionData     = 11

	header = "\x00asm\x01\x00\x00\x00"
)

// Module is a program that is being rewritten.
type Module struct {
	// sections holds the standard sections by their ids. Go writes those whose ids are in the order of the file.
	sections [sectionData + 1][]byte
	// custom holds the content of the custom sections that are written after them.
	custom [][]byte

	// imported is the number of the first function that has a body.
	imported int
	bodies   [][]byte
	numbers  map[string]int64
}

// Parse reads a program that was linked without -s, so that its functions have names. The names are not kept.
func Parse(program []byte) (*Module, error) {
	m := &Module{numbers: map[string]int64{}}
	r := reader(program)
	if len(r) < len(header) || string(r.take(len(header))) != header {
		return nil, errors.New("the program is not WebAssembly")
	}
	for len(r) > 0 {
		switch id, content := r.take(1)[0], reader(r.sized()); {
		case id > sectionData:
			return nil, errors.New("the program has a section that Go 1.26 does not write")
		case id != sectionCustom:
			m.sections[id] = content
		case string(content.sized()) == "name":
			content.take(1)
			names := reader(content.sized())
			for range names.unsigned() {
				number := names.unsigned()
				m.numbers[string(names.sized())] = int64(number)
			}
		}
	}
	if len(m.numbers) == 0 {
		return nil, errors.New("the program's functions have no names")
	}
	imports, code := reader(m.sections[sectionImport]), reader(m.sections[sectionCode])
	m.imported = imports.unsigned() // Go imports only functions.
	for range code.unsigned() {
		m.bodies = append(m.bodies, code.sized())
	}
	return m, nil
}

// Bytes returns the program as it is now.
func (m *Module) Bytes() []byte {
	code := appendUnsigned(make([]byte, 0, len(m.sections[sectionCode])), len(m.bodies))
	for _, body := range m.bodies {
		code = appendSized(code, body)
	}
	m.sections[sectionCode] = code
	program := []byte(header)
	for id, content := range m.sections {
		if content != nil {
			program = appendSized(append(program, byte(id)), content)
		}
	}
	for _, content := range m.custom {
		program = appendSized(append(program, sectionCustom), content)
	}
	return program
}

// addItem appends to a section that is a count and that many items, and returns the item's index.
func (m *Module) addItem(section int, item []byte) int {
	items := reader(m.sections[section])
	count := items.unsigned()
	m.sections[section] = slices.Concat(appendUnsigned(nil, count+1), items, item)
	return count
}

// bodyOf encodes a function that has no locals but its parameters.
func bodyOf(code ...instruction) []byte {
	return encode([]byte{0}, append(code, op(opEnd)))
}
