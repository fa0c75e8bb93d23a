// Package debuginfo answers questions about one address from DWARF 2 to 5: its
// source line, the inlined calls around it, and the variables in scope. Unlike
// debug/dwarf it never loads a section, so its memory does not depend on the
// program's size. Damage gives fewer answers.
package debuginfo

import (
	"sort"

	"perch/inspect/internal/binary/decode"
)

const (
	// maxOpenUnits bounds the units whose indexes are kept.
	maxOpenUnits = 8
	// maxSpans bounds one index, which damage could otherwise make far larger
	// than the file.
	maxSpans = 1 << 20
)

// Data is the DWARF of one file. It is not safe for concurrent use.
type Data struct {
	info, abbrev, aranges, line *decode.Section
	str, lineStr, strOffsets    *decode.Section
	addr, ranges, rangeLists    *decode.Section
	loc, locLists               *decode.Section

	// shared holds what dwz moved out of several files; it may be nil.
	shared *Data

	declared   spans    // from .debug_aranges
	undeclared spans    // units that .debug_aranges omits
	scanned    bool     // undeclared is filled
	starts     []uint64 // of every unit; filled at the first cross-unit reference
	open       map[uint64]*unit
}

// New reads DWARF from the named sections; section returns nil for a missing
// one. shared is the file named by .gnu_debugaltlink, or nil.
func New(section func(name string) *decode.Section, shared *Data) *Data {
	d := &Data{
		info: section(".debug_info"), abbrev: section(".debug_abbrev"), aranges: section(".debug_aranges"),
		line: section(".debug_line"), str: section(".debug_str"), lineStr: section(".debug_line_str"),
		strOffsets: section(".debug_str_offsets"), addr: section(".debug_addr"),
		ranges: section(".debug_ranges"), rangeLists: section(".debug_rnglists"),
		loc: section(".debug_loc"), locLists: section(".debug_loclists"),
		shared: shared, open: map[uint64]*unit{},
	}
	d.readDeclared()
	return d
}

// span is a range of addresses, and the position of what describes it.
type span struct{ low, high, position uint64 }

type spans []span

// add leaves out empty ranges and those of functions that the linker
// discarded, which it moves to address 0.
func (s *spans) add(low, high, position uint64) {
	if low != 0 && low < high && len(*s) < maxSpans {
		*s = append(*s, span{low, high, position})
	}
}

// find returns the position for an address. There are few lookups, so a scan
// costs less than sorting would.
func (s spans) find(address uint64) (position uint64, ok bool) {
	for _, span := range s {
		if span.low <= address && address < span.high {
			return span.position, true
		}
	}
	return 0, false
}

func (d *Data) readDeclared() {
	const pairSize = 16
	for c := d.aranges.At(0); c.More(); {
		start := c.Pos()
		set, offsetSize := c.Record()
		set.Skip(2) // version
		position := set.Uint(offsetSize)
		set.Skip(2) // the sizes of an address and of a segment selector
		set.Skip(-(set.Pos() - start) % pairSize)
		if !set.OK() {
			return
		}
		for set.More() {
			low, length := set.Uint(8), set.Uint(8)
			d.declared.add(low, low+length, position)
		}
	}
}

// unitFor returns the unit whose code holds an address, or nil.
func (d *Data) unitFor(address uint64) *unit {
	position, ok := d.declared.find(address)
	if !ok {
		d.scanUndeclared()
		if position, ok = d.undeclared.find(address); !ok {
			return nil
		}
	}
	return d.unitAt(position)
}

// scanUndeclared finds the units of compilers that write no .debug_aranges,
// such as Clang.
func (d *Data) scanUndeclared() {
	if d.scanned {
		return
	}
	d.scanned = true
	declared := map[uint64]bool{}
	for _, span := range d.declared {
		declared[span.position] = true
	}
	for _, position := range d.unitStarts() {
		if declared[position] {
			continue
		}
		if u := d.readUnit(position); u != nil {
			for low, high := range u.root.ranges() {
				d.undeclared.add(low, high, position)
			}
		}
	}
}

func (d *Data) unitStarts() []uint64 {
	if d.starts != nil {
		return d.starts
	}
	for c := d.info.At(0); c.More(); {
		start := c.Pos()
		if record, _ := c.Record(); !record.More() {
			break
		}
		d.starts = append(d.starts, start)
	}
	return d.starts
}

func (d *Data) unitAt(position uint64) *unit {
	u, ok := d.open[position]
	if !ok {
		if len(d.open) == maxOpenUnits {
			for _, other := range d.open {
				other.forget()
			}
			clear(d.open)
		}
		u = d.readUnit(position)
		d.open[position] = u
	}
	return u
}

// entryAt returns the entry at a position of .debug_info, or nil.
func (d *Data) entryAt(position uint64) *entry {
	if d == nil {
		return nil
	}
	starts := d.unitStarts()
	after := sort.Search(len(starts), func(i int) bool { return starts[i] > position })
	if after == 0 {
		return nil
	}
	if u := d.unitAt(starts[after-1]); u != nil {
		return u.entryAt(position)
	}
	return nil
}
