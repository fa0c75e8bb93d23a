package symbols

import (
	"bytes"
	"debug/elf"
	"encoding/binary"

	"perch/inspect/internal/binary/cpu"
	"perch/inspect/internal/binary/decode"
	"perch/inspect/internal/binary/dynamic"
)

const symbolSize = elf.Sym64Size

func (m *Module) format() dynamic.Target {
	return dynamic.Target{Class: m.file.Class, Machine: m.file.Machine}
}

func (m *Module) readDynamic() map[elf.DynTag]uint64 {
	tags := map[elf.DynTag]uint64{}
	if header := m.programHeader(elf.PT_DYNAMIC); header != nil {
		entries, _ := m.format().Entries(m.Bytes(header.Vaddr, min(header.Filesz, dynamic.MaxSectionSize))) // keeps the entries before any damage
		for _, entry := range entries {
			tags[entry.Tag] = entry.Value
		}
	}
	return tags
}

// dynamicTable returns a cursor at the table that a dynamic tag points to.
func (m *Module) dynamicTable(tag elf.DynTag) decode.Cursor {
	address, ok := m.dynamic()[tag]
	if !ok {
		return decode.Cursor{}
	}
	if m.segment(address) == nil {
		address -= m.relocated
	}
	return m.at(address)
}

// dynamicSymbolCount derives the count from the hash tables, since only section
// headers state it.
func (m *Module) dynamicSymbolCount() uint64 {
	if c := m.dynamicTable(elf.DT_HASH); c.More() {
		c.Skip(4)
		return c.Uint(4)
	}
	c := m.dynamicTable(elf.DT_GNU_HASH)
	buckets, first, filterWords := c.Uint(4), c.Uint(4), c.Uint(4)
	c.Skip(4 + filterWords*cpu.WordSize)
	var last uint64
	for ; buckets > 0 && c.OK(); buckets-- {
		last = max(last, c.Uint(4))
	}
	if last < first {
		return first
	}
	// The last chain ends at the entry whose low bit is set.
	for c.Skip((last - first) * 4); c.More() && c.Uint(4)&1 == 0; {
		last++
	}
	return last + 1
}

// readSlots maps each slot of the global offset table to its symbol's number.
func (m *Module) readSlots() map[uint64]uint64 {
	slots, format := map[uint64]uint64{}, m.format()
	sizes := map[elf.DynTag]elf.DynTag{elf.DT_JMPREL: elf.DT_PLTRELSZ, elf.DT_RELA: elf.DT_RELASZ} //nolint:misspell // ELF's name
	for table, size := range sizes {
		c := m.dynamicTable(table)
		for c = c.Take(m.dynamic()[size]); c.More(); {
			if r := format.Relocation(c.Bytes(format.RelocationSize())); format.FillsSlot(r) {
				slots[r.Address] = uint64(r.Symbol)
			}
		}
	}
	return slots
}

// SlotName returns the symbol whose address the loader puts in a slot of the
// global offset table.
func (m *Module) SlotName(slot uint64) (string, bool) {
	number, ok := m.slots()[slot]
	if !ok {
		return "", false
	}
	symbols, names := m.dynamicTable(elf.DT_SYMTAB), m.dynamicTable(elf.DT_STRTAB)
	symbols.Skip(number * symbolSize)
	names.Skip(symbols.Uint(4))
	name := names.Text()
	return name, symbols.OK() && name != ""
}

// PLT returns the function that the PLT stub at an address leads to, and the
// slot that it jumps through.
func (m *Module) PLT(address uint64) (name string, slot uint64, ok bool) {
	const longestStub = 16
	decode := slotOfAMD64Stub
	if m.Arch == cpu.ARM64 {
		decode = slotOfARM64Stub
	}
	if slot, ok = decode(m.Bytes(address, longestStub), address); ok {
		name, ok = m.SlotName(slot)
	}
	return name, slot, ok
}

// slotOfAMD64Stub decodes "[endbr64] [bnd] jmp *slot(%rip)".
func slotOfAMD64Stub(code []byte, address uint64) (uint64, bool) {
	rest := bytes.TrimPrefix(code, []byte{0xf3, 0x0f, 0x1e, 0xfa})
	rest = bytes.TrimPrefix(rest, []byte{0xf2})
	rest, ok := bytes.CutPrefix(rest, []byte{0xff, 0x25})
	if !ok || len(rest) < 4 {
		return 0, false
	}
	next := address + uint64(len(code)-len(rest)) + 4
	return next + uint64(int32(binary.LittleEndian.Uint32(rest))), true
}

// slotOfARM64Stub decodes "[bti c] adrp x16, page; ldr x17, [x16, #offset]".
func slotOfARM64Stub(code []byte, address uint64) (uint64, bool) {
	const (
		btiC              = 0xd503245f
		adrpMask, adrpX16 = 0x9f00001f, 0x90000010
		ldrMask, ldrX17   = 0xffc003ff, 0xf9400211
		pageBits          = 12
	)
	c := decode.Over(code)
	adrp := c.Uint(4)
	if adrp == btiC {
		adrp, address = c.Uint(4), address+4
	}
	ldr := c.Uint(4)
	if adrp&adrpMask != adrpX16 || ldr&ldrMask != ldrX17 {
		return 0, false
	}
	pages := decode.SignExtend((adrp>>5&0x7ffff)<<2|adrp>>29&3, 21)
	page := (address>>pageBits + uint64(pages)) << pageBits
	return page + (ldr>>10&0xfff)*cpu.WordSize, true
}
