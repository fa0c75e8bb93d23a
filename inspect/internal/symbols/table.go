package symbols

import (
	"bytes"
	"cmp"
	"debug/elf"
	"slices"
	"strings"

	"perch/inspect/internal/cursor"
)

// Symbol is a function or variable that a module defines.
type Symbol struct {
	Name          string // as the linker sees it
	Address, Size uint64
}

// symbolTable leaves the names in the file: in a large C++ program they take
// more room than everything else that is read.
type symbolTable struct {
	names   cursor.Cursor
	entries []symbolEntry

	byName    map[string]*symbolEntry
	byAddress map[uint64]Symbol
}

type symbolEntry struct {
	address    uint64
	size, name uint32
}

func (m *Module) readSymbols() *symbolTable {
	for _, file := range []func() *elfFile{func() *elfFile { return m.file }, m.debugFile} {
		f := file()
		if section := f.SectionByType(elf.SHT_SYMTAB); section != nil && int(section.Link) < len(f.Sections) {
			if table := newSymbolTable(f.contents(section).At(0), f.contents(f.Sections[section.Link]).At(0)); len(table.entries) > 0 {
				return table
			}
		}
	}
	symbols, names := m.dynamicTable(elf.DT_SYMTAB), m.dynamicTable(elf.DT_STRTAB)
	return newSymbolTable(symbols.Take(m.dynamicSymbolCount()*symbolSize), names.Take(m.dynamic()[elf.DT_STRSZ]))
}

func newSymbolTable(symbols, names cursor.Cursor) *symbolTable {
	t := &symbolTable{names: names, byName: map[string]*symbolEntry{}, byAddress: map[uint64]Symbol{}}
	for symbols.More() {
		name, info := symbols.Uint(4), symbols.Byte()
		symbols.Skip(1) // visibility
		section, address, size := elf.SectionIndex(symbols.Uint(2)), symbols.Uint(8), symbols.Uint(8)
		kind := elf.ST_TYPE(info)
		function := kind == elf.STT_FUNC || kind == elf.STT_GNU_IFUNC
		if (function || kind == elf.STT_OBJECT) && section != elf.SHN_UNDEF && symbols.OK() {
			t.entries = append(t.entries, symbolEntry{address: address, size: uint32(size), name: uint32(name)})
		}
	}
	return t
}

func (t *symbolTable) symbol(e *symbolEntry) Symbol {
	names := t.names
	names.Skip(uint64(e.name))
	name, _, _ := strings.Cut(names.Text(), "@") // less its version
	return Symbol{Name: name, Address: e.address, Size: uint64(e.size)}
}

// SymbolAt returns the function or variable that holds an address. Sizes are
// respected, so a stripped function is not taken for the one before it.
func (m *Module) SymbolAt(address uint64) (Symbol, bool) {
	t := m.symbols()
	symbol, ok := t.byAddress[address]
	if !ok {
		symbol = t.covering(address)
		remember(t.byAddress, address, symbol)
	}
	return symbol, symbol.Name != ""
}

func (t *symbolTable) covering(address uint64) Symbol {
	var aliases []Symbol
	// Answers are cached and few, so a scan costs less than sorting would.
	for i := range t.entries {
		if e := &t.entries[i]; address-e.address < uint64(max(e.size, 1)) {
			const maxAliases = 64
			if symbol := t.symbol(e); symbol.Name != "" {
				aliases = append(aliases, symbol)
			}
			if len(aliases) == maxAliases {
				break
			}
		}
	}
	if len(aliases) == 0 {
		return Symbol{}
	}
	return slices.MinFunc(aliases, byFamiliarity)
}

// byFamiliarity puts first the alias that a programmer would have written.
func byFamiliarity(a, b Symbol) int {
	underscores := func(s Symbol) int { return len(s.Name) - len(strings.TrimLeft(s.Name, "_")) }
	return cmp.Or(
		cmp.Compare(a.Size, b.Size),
		cmp.Compare(underscores(a), underscores(b)),
		cmp.Compare(len(a.Name), len(b.Name)),
		cmp.Compare(a.Name, b.Name),
	)
}

// Lookup returns the function or variable of that name which the module
// defines, a global one before a local one.
func (m *Module) Lookup(name string) (Symbol, bool) {
	t := m.symbols()
	e, ok := t.byName[name]
	if !ok {
		e = t.find(name)
		t.byName[name] = e
	}
	if e == nil {
		return Symbol{}, false
	}
	return Symbol{Name: name, Address: e.address, Size: uint64(e.size)}, true
}

func (t *symbolTable) find(name string) *symbolEntry {
	offsets := t.offsetsOf(name)
	if len(offsets) == 0 {
		return nil
	}
	// Global symbols follow the local ones.
	for i, e := range slices.Backward(t.entries) {
		if _, ok := slices.BinarySearch(offsets, e.name); ok {
			return &t.entries[i]
		}
	}
	return nil
}

// offsetsOf finds a name in the string table, also as the tail of a longer one,
// since linkers share those.
func (t *symbolTable) offsetsOf(name string) (offsets []uint32) {
	const chunk = 8 << 10
	wanted := []byte(name + "\x00")
	var window []byte
	for c := t.names; c.More(); {
		kept := window[max(len(window)-len(name), 0):]
		start := c.Pos() - t.names.Pos() - uint64(len(kept))
		window = append(append(window[:0], kept...), c.Bytes(min(chunk, c.End()-c.Pos()))...)
		for at := 0; ; at++ {
			i := bytes.Index(window[at:], wanted)
			if i < 0 {
				break
			}
			at += i
			offsets = append(offsets, uint32(start)+uint32(at))
		}
	}
	return offsets
}
