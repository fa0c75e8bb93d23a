package dynamic

import (
	"bytes"
	"debug/elf"
	"iter"
	"math/bits"
)

// NeededLevel returns the x86-64 level, 1 to 4, that the file declares in its
// GNU property note, or 0 if it declares none.
func (f *File) NeededLevel() int {
	const propertyNote = 5 // NT_GNU_PROPERTY_TYPE_0
	align := f.Target.wordSize()
	for _, s := range f.segments {
		if s.kind != elf.PT_NOTE || s.align != align || f.Target == ARM64 {
			continue
		}
		notes := f.contents(s).upTo(maxName)
		for len(notes) > 0 {
			body := notes.from(alignUp(12+uint64(notes.u32(0)), align))
			size := uint64(notes.u32(4))
			if notes.u32(8) == propertyNote && string(notes.from(12).text(4)) == "GNU" {
				return neededLevel(body.upTo(size), align)
			}
			notes = body.from(alignUp(size, align))
		}
	}
	return 0
}

func neededLevel(properties view, align uint64) int {
	const isaNeeded = 0xc0008002 // GNU_PROPERTY_X86_ISA_1_NEEDED
	for ; len(properties) > 0; properties = properties.from(8 + alignUp(uint64(properties.u32(4)), align)) {
		if properties.u32(0) == isaNeeded {
			return bits.Len32(properties.u32(8))
		}
	}
	return 0
}

func alignUp(n, to uint64) uint64 { return (n + to - 1) &^ (to - 1) }

// Constants returns the parts of the file that can hold its string constants.
func (f *File) Constants() (parts [][]byte) {

	var covered uint64
	for i, s := range f.segments {
		if s.kind != elf.PT_LOAD || s.offset < covered || f.codeOnly(i) {
			continue
		}
		covered = s.offset + s.size
		rest := f.contents(s)
		// The dynamic strings name the file's dependencies, and are not constants.
		if offset := f.tags[elf.DT_STRTAB] - s.address; offset < uint64(len(rest)) {
			parts, rest = append(parts, rest[:offset]), rest.from(offset).from(f.tags[elf.DT_STRSZ])
		}
		parts = append(parts, rest)
	}
	return parts
}

// codeOnly reports whether a segment is code that a read-only segment follows.
// Older linkers put the constants in with the code.
func (f *File) codeOnly(i int) bool {
	if f.segments[i].flags&elf.PF_X == 0 || i+1 == len(f.segments) {
		return false
	}
	next := f.segments[i+1]
	return next.kind == elf.PT_LOAD && next.flags == elf.PF_R
}

// unwindIndex returns the table of .eh_frame_hdr: for each function the offsets
// from base of its code and of its unwind entry.
func (f *File) unwindIndex() (base uint64, index view) {
	// Version 1, with the encodings that every linker uses.
	usualHeader := []byte{1, 0x1b, 0x03, 0x3b}
	for _, s := range f.segments {
		if header := f.contents(s); s.kind == elf.PT_GNU_EH_FRAME && bytes.HasPrefix(header, usualHeader) {
			return s.address, header.from(12).upTo(8 * uint64(header.u32(8)))
		}
	}
	return 0, nil
}

// Functions yields the machine code of each function that has unwind
// information, which stripped files keep.
func (f *File) Functions() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		budget := uint64(len(f.data))
		for base, index := f.unwindIndex(); len(index) >= 8; index = index[8:] {
			start := base + uint64(int32(index.u32(0)))
			entry := f.at(base + uint64(int32(index.u32(4))))
			code := f.at(start).upTo(min(uint64(entry.u32(12)), budget))
			budget -= uint64(len(code))
			if !yield(code) {
				return
			}
		}
	}
}
