package dynamic

import (
	"debug/elf"
	"fmt"
)

// This file decodes single records, for File and for readers that cannot map a whole file.

// Entry is one entry of a dynamic section.
type Entry struct {
	Tag   elf.DynTag
	Value uint64
}

// MaxSectionSize is the most that Entries reads of a dynamic section.
const MaxSectionSize = (maxEntries + 1) * 16

// Entries decodes a dynamic section, up to the entry that ends it.
func (t Target) Entries(section []byte) (entries []Entry, err error) {
	for i := uint64(0); t.word(section, 2*i) != uint64(elf.DT_NULL); i++ {
		if i == maxEntries {
			return entries, fmt.Errorf("more than %d dynamic entries", maxEntries)
		}
		entries = append(entries, Entry{elf.DynTag(t.word(section, 2*i)), t.word(section, 2*i+1)})
	}
	return entries, nil
}

// Symbol is one entry of a symbol table.
type Symbol struct {
	Name        uint32 // an offset in the string table
	Info, Other byte
	Section     elf.SectionIndex
	Value, Size uint64
}

func (t Target) symbolSize() uint64 { return 8 + 2*t.wordSize() }

// Symbol decodes the symbol that record begins with. It reports false if that is cut short.
func (t Target) Symbol(record []byte) (Symbol, bool) {
	switch v := view(record); {
	case uint64(len(v)) < t.symbolSize():
		return Symbol{}, false
	case t.Class == elf.ELFCLASS32:
		return Symbol{v.u32(0), v[12], v[13], elf.SectionIndex(v.u16(14)), uint64(v.u32(4)), uint64(v.u32(8))}, true
	default:
		return Symbol{v.u32(0), v[4], v[5], elf.SectionIndex(v.u16(6)), v.u64(8), v.u64(16)}, true
	}
}

// Relocation is one entry of a table of relocations.
type Relocation struct {
	Address uint64
	Symbol  uint32 // an index in the symbol table
	kind    uint32
}

type relocationTypes struct{ call, data, copy, indirect uint32 }

var relocationsOf = map[Target]relocationTypes{
	AMD64: {uint32(elf.R_X86_64_JMP_SLOT), uint32(elf.R_X86_64_GLOB_DAT), uint32(elf.R_X86_64_COPY), uint32(elf.R_X86_64_IRELATIVE)},
	ARM64: {uint32(elf.R_AARCH64_JUMP_SLOT), uint32(elf.R_AARCH64_GLOB_DAT), uint32(elf.R_AARCH64_COPY), uint32(elf.R_AARCH64_IRELATIVE)},
	I386:  {uint32(elf.R_386_JMP_SLOT), uint32(elf.R_386_GLOB_DAT), uint32(elf.R_386_COPY), uint32(elf.R_386_IRELATIVE)},
}

// RelocationSize is the size in bytes of one relocation.
func (t Target) RelocationSize() uint64 {
	if t == I386 { // i386 has no addends
		return 2 * t.wordSize()
	}
	return 3 * t.wordSize()
}

// Relocation decodes the relocation that record begins with.
func (t Target) Relocation(record []byte) Relocation {
	address, info := t.word(record, 0), t.word(record, 1)
	if t.Class == elf.ELFCLASS32 {
		return Relocation{address, elf.R_SYM32(uint32(info)), elf.R_TYPE32(uint32(info))}
	}
	return Relocation{address, elf.R_SYM64(info), elf.R_TYPE64(info)}
}

// FillsSlot reports whether a relocation puts a symbol's address into the global offset table.
func (t Target) FillsSlot(r Relocation) bool {
	if r.Symbol == 0 { // the usual case
		return false
	}
	types := relocationsOf[t]
	return r.kind == types.call || r.kind == types.data
}
