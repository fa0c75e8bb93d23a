package debuginfo

import (
	"debug/dwarf"
	"path"

	"perch/inspect/internal/binary/decode"
)

// Standard and extended instructions of a line program.
const (
	lineExtended     = 0
	lineCopy         = 1
	lineAdvancePC    = 2
	lineAdvanceLine  = 3
	lineSetFile      = 4
	lineConstAddPC   = 8
	lineFixedAdvance = 9

	lineEndSequence = 1
	lineSetAddress  = 2
)

// What a field of a DWARF 5 table of files holds.
const (
	contentPath      = 1
	contentDirectory = 2
)

// maxFiles bounds a unit's tables of files and directories.
const maxFiles = 1 << 16

// lineTable maps a unit's addresses to source lines. It keeps no rows: a lookup
// runs the one sequence of the program that holds its address.
type lineTable struct {
	unit        *unit
	directories []fileName
	files       []fileName
	sequences   spans

	// version may be below the unit's: the assembler writes this table, and may be older than the compiler.
	version       uint64
	end           uint64
	minLength     uint64
	lineBase      int64
	lineRange     byte
	opcodeBase    byte
	operandCounts []byte
}

// fileName refers to a name that is read only on demand.
type fileName struct {
	name      value
	directory uint64
}

type lineRow struct {
	address, file uint64
	line          int64
	last          bool // the address is the first after its sequence
}

func (u *unit) lineTable() *lineTable {
	if u.lines == nil {
		u.lines = &lineTable{unit: u}
		if position := u.root.own(dwarf.AttrStmtList); position.present() {
			u.lines.read(u.data.line.At(position.number))
		}
	}
	return u.lines
}

func (t *lineTable) read(c decode.Cursor) {
	c, offsetSize := c.Record()
	d := dialect{version: c.Uint(2), offsetSize: offsetSize}
	if t.version = d.version; d.version >= 5 {
		c.Skip(2) // the sizes of an address and of a segment selector
	}
	header := c.Take(c.Uint(offsetSize))
	t.minLength = header.Uint(1)
	if d.version >= 4 {
		header.Skip(1) // operations in an instruction
	}
	header.Skip(1) // whether rows start as statements
	t.lineBase, t.lineRange, t.opcodeBase = header.Int(1), header.Byte(), header.Byte()
	t.operandCounts = header.Bytes(uint64(t.opcodeBase) - 1)
	if d.version >= 5 {
		t.directories = t.readNames(&header, d)
		t.files = t.readNames(&header, d)
	} else {
		t.directories = t.readOldNames(&header, false)
		t.files = t.readOldNames(&header, true)
	}
	if !header.OK() || t.lineRange == 0 {
		return
	}
	t.end = c.End()
	for c.More() {
		position := c.Pos()
		var low uint64
		started := false
		t.runSequence(&c, func(row lineRow) bool {
			if !started {
				low, started = row.address, true
			}
			if row.last {
				t.sequences.add(low, row.address, position)
			}
			return true
		})
	}
}

func (t *lineTable) readNames(c *decode.Cursor, d dialect) (names []fileName) {
	layout := make([]field, c.Byte())
	for i := range layout {
		layout[i] = field{attr: dwarf.Attr(c.ULEB()), form: form(c.ULEB())}
	}
	count := c.ULEB()
	if count > min(maxFiles, c.End()-c.Pos()) {
		c.Fail()
	}
	for ; count > 0 && c.OK(); count-- {
		var name fileName
		for _, f := range layout {
			switch v := t.unit.readValue(c, f, d); f.attr {
			case contentPath:
				name.name = v
			case contentDirectory:
				name.directory = v.number
			}
		}
		names = append(names, name)
	}
	return names
}

// readOldNames reads a table from before DWARF 5, which counts from 1.
func (t *lineTable) readOldNames(c *decode.Cursor, files bool) []fileName {
	names := []fileName{{}}
	for len(names) < maxFiles {
		name := fileName{name: value{form: formString, number: c.Pos()}}
		if c.SkipText(); c.Pos() <= name.name.number+1 {
			break
		}
		if files {
			name.directory = c.ULEB()
			c.ULEB() // time
			c.ULEB() // size
		}
		names = append(names, name)
	}
	return names
}

func (t *lineTable) text(v value) string {
	if v.form == formString {
		return t.unit.data.line.TextAt(v.number)
	}
	return v.text()
}

// file returns the path of a file by its number, as the compiler saw it.
func (t *lineTable) file(number uint64) string {
	if number >= uint64(len(t.files)) {
		return ""
	}
	file := t.files[number]
	name := t.text(file.name)
	if name == "" {
		return ""
	}
	if !path.IsAbs(name) && file.directory < uint64(len(t.directories)) {
		name = path.Join(t.text(t.directories[file.directory].name), name)
	}
	// Directory 0 of DWARF 5 is the compiler's working directory already.
	if rooted := t.version >= 5 && file.directory == 0; !rooted && !path.IsAbs(name) {
		name = path.Join(t.unit.root.own(dwarf.AttrCompDir).text(), name)
	}
	return name
}

// lookup returns the source position of an address; "" if there is none.
func (t *lineTable) lookup(address uint64) (file string, line int) {
	position, ok := t.sequences.find(address)
	if !ok {
		return "", 0
	}
	c := t.unit.data.line.At(position)
	c = c.Take(t.end - position)
	var found lineRow
	t.runSequence(&c, func(row lineRow) bool {
		if row.address > address {
			return false
		}
		found = row
		return true
	})
	return t.file(found.file), lineNumber(uint64(found.line))
}

// lineNumber turns an absurd number into 0, which means unknown.
func lineNumber(n uint64) int {
	if n >= 1<<31 {
		return 0
	}
	return int(n)
}

// runSequence gives each row to visit, until the sequence ends or visit
// returns false.
func (t *lineTable) runSequence(c *decode.Cursor, visit func(lineRow) bool) {
	row := lineRow{file: 1, line: 1}
	for c.More() && !row.last {
		if t.step(c, &row) && !visit(row) {
			return
		}
	}
}

// step runs one instruction and reports whether it completed a row.
func (t *lineTable) step(c *decode.Cursor, row *lineRow) bool {
	op := c.Byte()
	if op >= t.opcodeBase {
		special := op - t.opcodeBase
		row.address += uint64(special/t.lineRange) * t.minLength
		row.line += t.lineBase + int64(special%t.lineRange)
		return true
	}
	switch op {
	case lineExtended:
		operands := c.Take(c.ULEB())
		switch operands.Byte() {
		case lineEndSequence:
			row.last = true
			return true
		case lineSetAddress:
			row.address = operands.Uint(8)
		}
	case lineCopy:
		return true
	case lineAdvancePC:
		row.address += c.ULEB() * t.minLength
	case lineAdvanceLine:
		row.line += c.SLEB()
	case lineSetFile:
		row.file = c.ULEB()
	case lineConstAddPC:
		row.address += uint64((255-t.opcodeBase)/t.lineRange) * t.minLength
	case lineFixedAdvance:
		row.address += c.Uint(2)
	default:
		for range t.operandCounts[op-1] {
			c.ULEB()
		}
	}
	return false
}
