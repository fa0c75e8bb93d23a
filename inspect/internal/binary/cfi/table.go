// Package cfi reads call frame information (.eh_frame and .debug_frame): for
// each instruction, the rules that recover the caller's registers.
package cfi

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"perch/inspect/internal/binary/cpu"
	"perch/inspect/internal/binary/decode"
)

// Table finds the rules for an address. Addresses are the link-time ones.
type Table struct {
	frames *decode.Section
	debug  bool // .debug_frame's dialect
	count  int
	// entry gives the i-th function in order of address: its start, and the
	// position of its FDE in frames.
	entry func(i int) (start, position uint64)
}

// Pointer encodings: a format in the low bits, and what it is relative to.
const (
	formatMask   = 0x0f
	formatWord   = 0x00
	formatULEB   = 0x01
	formatUint16 = 0x02
	formatUint32 = 0x03
	formatUint64 = 0x04
	formatSLEB   = 0x09
	formatInt16  = 0x0a
	formatInt32  = 0x0b
	formatInt64  = 0x0c

	relativeMask   = 0x70
	relativeToSelf = 0x10
	relativeToData = 0x30
)

func readPointer(c *decode.Cursor, encoding byte) uint64 {
	var base uint64
	if encoding&relativeMask == relativeToSelf {
		base = c.Pos()
	}
	switch encoding & formatMask {
	case formatWord, formatUint64, formatInt64:
		return base + c.Uint(8)
	case formatULEB:
		return base + c.ULEB()
	case formatSLEB:
		return base + uint64(c.SLEB())
	case formatUint16:
		return base + c.Uint(2)
	case formatInt16:
		return base + uint64(c.Int(2))
	case formatUint32:
		return base + c.Uint(4)
	case formatInt32:
		return base + uint64(c.Int(4))
	}
	c.Fail()
	return 0
}

// FromHeader searches the linker's index, .eh_frame_hdr, in place. segment
// returns the loaded segment that holds an address. The result is nil if the
// index is unusable.
func FromHeader(address uint64, segment func(address uint64) *decode.Section) *Table {
	const version, entrySize = 1, 8
	index := segment(address)
	c := index.At(address)
	found, frameEncoding, countEncoding, entryEncoding := c.Byte(), c.Byte(), c.Byte(), c.Byte()
	frames, count := readPointer(&c, frameEncoding), readPointer(&c, countEncoding)
	if !c.OK() || found != version || entryEncoding != relativeToData|formatInt32 || count > (c.End()-c.Pos())/entrySize {
		return nil
	}
	return &Table{frames: segment(frames), count: int(count), entry: func(i int) (start, position uint64) {
		entry := index.At(c.Pos() + uint64(i)*entrySize)
		return address + uint64(entry.Int(4)), address + uint64(entry.Int(4))
	}}
}

// FromEHFrame indexes an .eh_frame that has no index, as in a static program.
// The section's positions are its addresses, from start.
func FromEHFrame(frames *decode.Section, start uint64) *Table {
	return (&Table{frames: frames}).scan(start)
}

// FromDebugFrame indexes a .debug_frame section.
func FromDebugFrame(frames *decode.Section) *Table {
	return (&Table{frames: frames, debug: true}).scan(0)
}

func (t *Table) scan(from uint64) *Table {
	type entry struct{ start, position uint64 }
	var entries []entry
	for c := t.frames.At(from); c.More(); {
		position := c.Pos()
		if record, _ := c.Record(); !record.More() {
			break
		}
		// A function that the linker discarded is left at address 0.
		if f, ok := t.function(position); ok && f.start != 0 {
			entries = append(entries, entry{f.start, position})
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.start, b.start) })
	t.count = len(entries)
	t.entry = func(i int) (start, position uint64) { return entries[i].start, entries[i].position }
	return t
}

// Row returns the rules in force at an address, or nil. A nil Table has none.
func (t *Table) Row(address uint64) *Row {
	if t == nil {
		return nil
	}
	after := sort.Search(t.count, func(i int) bool {
		start, _ := t.entry(i)
		return start > address
	})
	if after == 0 {
		return nil
	}
	_, position := t.entry(after - 1)
	f, ok := t.function(position)
	if !ok || address < f.start || address >= f.end {
		return nil
	}
	return f.rowAt(address)
}

// common is a CIE, the part that several FDEs share.
type common struct {
	codeAlign     uint64
	dataAlign     int64
	returnAddress cpu.Reg
	encoding      byte
	augmented     bool
	signal        bool
	prelude       decode.Cursor
}

// function is an FDE, the rules of one function.
type function struct {
	common
	start, end uint64
	program    decode.Cursor
}

func (t *Table) function(position uint64) (f function, ok bool) {
	c := t.frames.At(position)
	c, offsetSize := c.Record()
	here := c.Pos()
	link := c.Uint(offsetSize)
	if t.debug {
		ok = link != math.MaxUint32 && link != math.MaxUint64
	} else {
		link, ok = here-link, link != 0
	}
	if !ok {
		return f, false
	}
	if f.common, ok = t.common(link); !ok {
		return f, false
	}
	f.start = readPointer(&c, f.encoding)
	f.end = f.start + readPointer(&c, f.encoding&formatMask)
	if f.augmented {
		c.Skip(c.ULEB())
	}
	f.program = c
	return f, c.OK()
}

func (t *Table) common(position uint64) (shared common, ok bool) {
	c := t.frames.At(position)
	c, offsetSize := c.Record()
	c.Skip(uint64(offsetSize))
	version, augmentation := c.Byte(), c.Text()
	if version >= 4 {
		c.Skip(2) // the sizes of an address and of a segment selector
	}
	shared.codeAlign, shared.dataAlign = c.ULEB(), c.SLEB()
	if version == 1 {
		shared.returnAddress = cpu.Reg(c.Byte())
	} else {
		shared.returnAddress = cpu.Reg(c.ULEB())
	}
	if augmentation != "" {
		if augmentation[0] != 'z' {
			return shared, false
		}
		shared.augment(augmentation[1:], c.Take(c.ULEB()))
	}
	shared.prelude = c
	return shared, c.OK() && shared.returnAddress < cpu.RegCount
}

func (shared *common) augment(letters string, data decode.Cursor) {
	shared.augmented = true
	for _, letter := range letters {
		switch letter {
		case 'R':
			shared.encoding = data.Byte()
		case 'S':
			shared.signal = true
		case 'L': // the encoding of exception tables
			data.Byte()
		case 'P': // the personality routine
			readPointer(&data, data.Byte())
		}
	}
}
