package debuginfo

import (
	"math"

	"perch/inspect/internal/binary/cpu"
	"perch/inspect/internal/binary/decode"
)

// The kinds of item in a DWARF 5 list of locations. A list of ranges has no
// default, and numbers the kinds after it one lower.
const (
	itemEnd = iota
	itemBaseIndex
	itemIndexPair
	itemIndexLength
	itemOffsetPair
	itemDefault
	itemBase
	itemPair
	itemStartLength
)

// list reads a list of address ranges, each with a location if it is a
// variable's.
type list struct {
	unit      *unit
	code      decode.Cursor
	base      uint64
	locations bool
}

type item struct {
	low, high uint64
	location  []byte
}

func (u *unit) rangeList(v value) *list {
	return &list{unit: u, base: u.base, code: u.listAt(v, u.data.ranges, u.data.rangeLists, u.rangesBase)}
}

func (u *unit) locationList(v value) *list {
	return &list{unit: u, base: u.base, locations: true, code: u.listAt(v, u.data.loc, u.data.locLists, u.locListBase)}
}

func (u *unit) listAt(v value, before5, since5 *decode.Section, table uint64) decode.Cursor {
	if u.version < 5 {
		return before5.At(v.number)
	}
	if v.form != formRnglistx && v.form != formLoclistx {
		return since5.At(v.number)
	}
	offset, ok := since5.UintAt(table+v.number*uint64(u.offsetSize), u.offsetSize)
	if !ok {
		return decode.Cursor{}
	}
	return since5.At(table + offset)
}

// maxItems bounds a list, since many entries may point at one damaged list.
const maxItems = 1 << 16

func (l *list) items(yield func(item) bool) {
	read := l.readSince5
	if l.unit.version < 5 {
		read = l.readBefore5
	}
	for n := 0; n < maxItems && l.code.More(); n++ {
		if next, isRange := read(); isRange && l.code.OK() && !yield(next) {
			return
		}
	}
}

func (l *list) address() uint64 { return l.code.Uint(cpu.WordSize) }

func (l *list) indexed() uint64 {
	address, ok := l.unit.indexedAddress(l.code.ULEB())
	if !ok {
		l.code.Fail()
	}
	return address
}

func (l *list) readBefore5() (next item, isRange bool) {
	low, high := l.address(), l.address()
	switch {
	case low == 0 && high == 0:
		l.code.Fail()
		return next, false
	case low == math.MaxUint64:
		l.base = high
		return next, false
	}
	next = item{low: l.base + low, high: l.base + high}
	if l.locations {
		next.location = l.code.Bytes(l.code.Uint(2))
	}
	return next, true
}

func (l *list) readSince5() (next item, isRange bool) {
	kind := int(l.code.Byte())
	if !l.locations && kind >= itemDefault {
		kind++
	}
	switch kind {
	case itemBaseIndex:
		l.base = l.indexed()
		return next, false
	case itemBase:
		l.base = l.address()
		return next, false
	case itemIndexPair:
		next.low, next.high = l.indexed(), l.indexed()
	case itemIndexLength:
		next.low = l.indexed()
		next.high = next.low + l.code.ULEB()
	case itemOffsetPair:
		next.low, next.high = l.base+l.code.ULEB(), l.base+l.code.ULEB()
	case itemDefault:
		next.high = math.MaxUint64
	case itemPair:
		next.low, next.high = l.address(), l.address()
	case itemStartLength:
		next.low = l.address()
		next.high = next.low + l.code.ULEB()
	default: // itemEnd, or damage
		l.code.Fail()
	}
	if l.locations {
		next.location = l.code.Bytes(l.code.ULEB())
	}
	return next, true
}
