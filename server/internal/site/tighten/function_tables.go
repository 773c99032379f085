package tighten

import (
	"bytes"
	"errors"
	"maps"
	"regexp"
	"slices"
)

// Go describes each function in a record, runtime._func. After its fixed fields come the offsets of its tables by program
// counter, and of its "funcdata". The collector, a growing stack and recover need a few of these. The rest, which is a
// quarter of the whole download, only gives a stack trace its names, files, lines and arguments.
const (
	recordName, recordArguments                   = 4, 8
	recordDeferReturn, recordFrameSizes           = 12, 16
	recordTableCount, recordKind, recordDataCount = 28, 40, 43
	recordFixedSize                               = 44

	tableStackMaps, tableInlining, tableCount = 1, 2, 3
	dataInlining, dataCount                   = 3, 5
	noData                                    = 1<<32 - 1

	recordSize = recordFixedSize + 4*(tableCount+dataCount)
	// indexSize is that of an entry in the list of records: a function's number and its record's offset.
	indexSize = 8

	kindWrapper = 23
)

// unnamed has the form of a method's name, which the runtime takes apart when one is called on a nil pointer.
const unnamed = "library.(*code).unnamed"

// tableWriter lays out the function tables anew. Offsets count from the start of its output.
type tableWriter struct {
	old runtimeData
	// dataStarts has the offset of all funcdata in order, since only the next one's start tells its size.
	dataStarts   []int
	tables, data pool
}

// pool holds each distinct content once.
type pool struct {
	start   int
	content []byte
	offsets map[string]int
}

func (p *pool) add(content []byte, alignment int) int {
	if offset, ok := p.offsets[string(content)]; ok && offset%alignment == 0 {
		return offset
	}
	p.content = append(p.content, make([]byte, -(p.start+len(p.content))&(alignment-1))...)
	p.offsets[string(content)] = p.start + len(p.content)
	p.content = append(p.content, content...)
	return p.offsets[string(content)]
}

// cutFunctionTables leaves each live function what the runtime needs, and its name if that matches.
// It returns the code that fills in the numbers which only count up.
func cutFunctionTables(data runtimeData, live []bool, tables []counterTables, named *regexp.Regexp) ([]instruction, error) {
	count := data.length(fieldIndex) - 1
	records := make([]int, count)
	starts := map[int]bool{data.field(fieldBuckets) - data.field(fieldFuncdata): true}
	for i := range records {
		records[i] = data.record(i)
		if data.half(records[i]) != firstNumber+i || data.half(records[i]+recordTableCount) > tableCount+1 {
			return nil, errors.New("the program's function records are not those of Go 1.26")
		}
		for slot := range int(data.image[records[i]+recordDataCount]) {
			starts[data.funcdata(records[i], slot)] = true
		}
	}

	// The runtime has cached values by the old tables' offsets, so the new ones start where those ended, or later.
	firstRecord := indexSize * (count + 1)
	out := make(image, max(firstRecord+recordSize*count, data.length(fieldPCTables)))
	w := tableWriter{old: data, dataStarts: slices.Sorted(maps.Keys(starts))}
	w.tables, w.data = pool{start: len(out), offsets: map[string]int{}}, pool{offsets: map[string]int{}}
	names := keepNames(data, records, live, named)
	for i, record := range records {
		if live[i] {
			w.rewrite(out[firstRecord+recordSize*i:], record, names[i], tables[i])
		}
	}
	copy(out[indexSize*count:], data.image[data.field(fieldIndex)+indexSize*count:][:4])
	out = append(out, w.tables.content...)
	out = append(out, make([]byte, -len(out)&7)...)

	// Texts that were taken from the names may still be in use, so those stay where they are. All else is replaced.
	start, end := data.field(fieldPCTables)&^7+8, data.field(fieldBuckets)
	if len(out)+len(w.data.content) > end-start {
		return nil, errors.New("the program's function tables have grown")
	}
	clear(data.image[data.field(fieldPCTables):end])
	copy(data.image[start:], slices.Concat(out, w.data.content))
	data.setSlice(fieldPCTables, start, len(out))
	data.setSlice(fieldRecords, start, len(out))
	data.setSlice(fieldIndex, start, count+1)
	data.setWord(data.at+fieldFuncdata, start+len(out))

	times := func(size int) []instruction { return list(counter, with(opI32Const, int64(size)), op(opI32Mul)) }
	number := list(counter, with(opI32Const, firstNumber), op(opI32Add))
	return repeat(count, slices.Concat(
		times(indexSize), number, list(with(opI32Store, int64(start))),
		times(indexSize), times(recordSize), list(with(opI32Const, int64(firstRecord)), op(opI32Add), with(opI32Store, int64(start+4))),
		times(recordSize), number, list(with(opI32Store, int64(start+firstRecord))),
	)), nil
}

// record gives the address of a function's record.
func (d runtimeData) record(function int) int {
	return d.field(fieldRecords) + d.half(d.field(fieldIndex)+indexSize*function+4)
}

func (d runtimeData) name(record int) []byte {
	return d.text(d.field(fieldNames) + d.half(record+recordName))
}

// keepsInlining is true of a wrapper into which something was inlined. recover counts the frames that are no wrappers,
// so it must see those.
func (d runtimeData) keepsInlining(record int) bool {
	return d.image[record+recordKind] == kindWrapper && d.funcdata(record, dataInlining) != noData
}

func (d runtimeData) table(record, slot int) int {
	if slot >= d.half(record+recordTableCount) {
		return 0
	}
	return d.half(record + recordFixedSize + 4*slot)
}

func (d runtimeData) funcdata(record, slot int) int {
	if slot >= int(d.image[record+recordDataCount]) {
		return noData
	}
	return d.half(record + recordFixedSize + 4*(d.half(record+recordTableCount)+slot))
}

func (w *tableWriter) rewrite(out image, record, name int, tables counterTables) {
	old := w.old
	out.setHalf(recordName, name)
	out.setHalf(recordArguments, old.half(record+recordArguments))
	out.setHalf(recordDeferReturn, tables.deferReturn)
	copy(out[recordKind:recordDataCount], old.image[record+recordKind:])
	out.setHalf(recordFrameSizes, w.addTable(tables.frameSizes))
	out.setHalf(recordTableCount, tableCount)
	out[recordDataCount] = dataCount

	out.setHalf(recordFixedSize+4*tableStackMaps, w.addTable(tables.stackMaps))
	if old.keepsInlining(record) {
		out.setHalf(recordFixedSize+4*tableInlining, w.addTable(old.tableAt(old.table(record, tableInlining))))
	}
	for slot := range dataCount {
		offset := old.funcdata(record, slot)
		if slot == dataInlining && !old.keepsInlining(record) {
			offset = noData
		}
		out.setHalf(recordFixedSize+4*(tableCount+slot), w.copyData(offset))
	}
}

func (w *tableWriter) addTable(table []byte) int {
	if table == nil {
		return 0
	}
	return w.tables.add(table, 1)
}

func (w *tableWriter) copyData(offset int) int {
	if offset == noData {
		return noData
	}
	at, _ := slices.BinarySearch(w.dataStarts, offset)
	base := w.old.field(fieldFuncdata)
	// WebAssembly loads from any address, but the runtime's own checks may count on this much.
	const alignment = 4
	return w.data.add(w.old.image[base+offset:base+w.dataStarts[at+1]], alignment)
}

// keepNames clears the names of functions and files that are not wanted, and returns each function's offset among them.
func keepNames(data runtimeData, records []int, live []bool, named *regexp.Regexp) []int {
	start, end := data.field(fieldNames), data.field(fieldPCTables)
	old := image(bytes.Clone(data.image[start:end]))
	clear(data.image[start:end])
	keep := func(offset int) { copy(data.image[start+offset:], old.text(offset)) }
	for at := data.field(fieldVariables); at < len(data.image); at += 8 {
		if address := data.word(at); start < address && address < end {
			keep(address - start)
		}
	}
	offsets := make([]int, len(records))
	for i, record := range records {
		if offsets[i] = data.half(record + recordName); live[i] && named.Match(old.text(offsets[i])) {
			keep(offsets[i])
		} else {
			offsets[i] = -1
		}
	}
	shared := bytes.Index(data.image[start+1:end], make([]byte, len(unnamed)+2)) + 2
	copy(data.image[start+shared:], unnamed)
	for i := range offsets {
		if offsets[i] < 0 {
			offsets[i] = shared
		}
	}
	return offsets
}
