package debuginfo

import (
	"debug/dwarf"

	"perch/inspect/internal/binary/cpu"
	"perch/inspect/internal/binary/decode"
)

// Kinds of unit whose headers have more fields than the others.
const (
	unitType         = 2
	unitSkeleton     = 4
	unitSplitCompile = 5
	unitSplitType    = 6
)

// Real entries have under 30 attributes, and real units some hundred abbrevs.
const (
	maxFields  = 128
	maxAbbrevs = 1 << 14
)

// dialect holds the parameters that decide the sizes of values.
type dialect struct {
	version    uint64
	offsetSize int
}

// unit is the description of one source file's code.
type unit struct {
	dialect
	data       *Data
	start, end uint64
	root       *entry

	abbrevStart                                uint64
	base                                       uint64 // for lists of ranges and locations
	addrBase, strBase, rangesBase, locListBase uint64

	// The rest is read on demand, and freed by forget.
	abbrevs       map[uint64]*abbrev
	unreadAbbrevs decode.Cursor
	index         *unitIndex
	lines         *lineTable
}

// abbrev is a DWARF abbreviation: a layout that entries share.
type abbrev struct {
	tag         dwarf.Tag
	hasChildren bool
	fields      []field
}

type field struct {
	attr     dwarf.Attr
	form     form
	implicit int64
}

func (d *Data) readUnit(position uint64) *unit {
	c := d.info.At(position)
	c, offsetSize := c.Record()
	u := &unit{data: d, start: position, end: c.End()}
	u.dialect = dialect{version: c.Uint(2), offsetSize: offsetSize}
	var kind, addressSize byte
	if u.version >= 5 {
		kind, addressSize = c.Byte(), c.Byte()
		u.abbrevStart = c.Uint(offsetSize)
	} else {
		u.abbrevStart = c.Uint(offsetSize)
		addressSize = c.Byte()
	}
	switch kind {
	case unitSkeleton, unitSplitCompile:
		c.Skip(8) // the identity of the split file
	case unitType, unitSplitType:
		c.Skip(8 + uint64(offsetSize)) // the type's signature and position
	}
	if !c.OK() || u.version < 2 || u.version > 5 || addressSize != cpu.WordSize {
		return nil
	}
	if u.root = u.entryAt(c.Pos()); u.root == nil {
		return nil
	}
	u.addrBase = u.root.own(dwarf.AttrAddrBase).number
	u.strBase = u.root.own(dwarf.AttrStrOffsetsBase).number
	u.rangesBase = u.root.own(dwarf.AttrRnglistsBase).number
	u.locListBase = u.root.own(dwarf.AttrLoclistsBase).number
	u.base, _ = u.root.own(dwarf.AttrLowpc).address()
	return u
}

// forget frees the unit's indexes, since callers keep its entries for long.
func (u *unit) forget() {
	if u != nil {
		u.abbrevs, u.unreadAbbrevs, u.index, u.lines = nil, decode.Cursor{}, nil, nil
	}
}

// abbrev reads the unit's table only as far as the code that is asked for.
func (u *unit) abbrev(code uint64) *abbrev {
	if shape, ok := u.abbrevs[code]; ok {
		return shape
	}
	if u.abbrevs == nil {
		u.abbrevs, u.unreadAbbrevs = map[uint64]*abbrev{}, u.data.abbrev.At(u.abbrevStart)
	}
	for c := &u.unreadAbbrevs; c.More(); {
		next := c.ULEB()
		if next == 0 || len(u.abbrevs) == maxAbbrevs {
			c.Fail()
			break
		}
		shape := readAbbrev(c)
		if !c.OK() {
			break
		}
		if u.abbrevs[next] = shape; next == code {
			return shape
		}
	}
	return nil
}

func readAbbrev(c *decode.Cursor) *abbrev {
	shape := &abbrev{tag: dwarf.Tag(c.ULEB()), hasChildren: c.Byte() != 0}
	for len(shape.fields) < maxFields {
		f := field{attr: dwarf.Attr(c.ULEB()), form: form(c.ULEB())}
		if f.attr == 0 && f.form == 0 {
			return shape
		}
		if f.form == formImplicitConst {
			f.implicit = c.SLEB()
		}
		shape.fields = append(shape.fields, f)
	}
	c.Fail()
	return nil
}

// from returns a cursor over the unit's entries from a position on.
func (u *unit) from(position uint64) decode.Cursor {
	c := u.data.info.At(position)
	return c.Take(u.end - position)
}

// entryAt returns the entry at a position within the unit, or nil.
func (u *unit) entryAt(position uint64) *entry {
	c := u.from(position)
	e := new(entry)
	if !u.readEntry(&c, e) {
		return nil
	}
	return e
}

// readEntry fills e, reusing its memory. It reports false at the end of a list
// of children, and on damage.
func (u *unit) readEntry(c *decode.Cursor, e *entry) bool {
	e.unit, e.position, e.values = u, c.Pos(), e.values[:0]
	code := c.ULEB()
	if code == 0 {
		return false
	}
	if e.abbrev = u.abbrev(code); e.abbrev == nil {
		c.Fail()
		return false
	}
	for _, f := range e.fields {
		e.values = append(e.values, u.readValue(c, f, u.dialect))
	}
	e.next = c.Pos()
	return c.OK()
}

// indexedAddress returns an entry of the unit's table of addresses.
func (u *unit) indexedAddress(index uint64) (uint64, bool) {
	return u.data.addr.UintAt(u.addrBase+index*cpu.WordSize, cpu.WordSize)
}
