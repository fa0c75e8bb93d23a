package ldd

import (
	"debug/elf"
	"encoding/binary"
	"runtime"
	"slices"

	"perch/inspect/internal/binary/dynamic"
)

// forged describes an ELF file that the tests write without a linker, which
// would be a hundred times slower and refuse the broken ones. A forged program
// has no C library, and only exits.
type forged struct {
	Program        bool
	Soname         string
	Dependencies   []dynamic.Dependency
	RPath, RunPath *string
	Flags          elf.DynFlag1
	Versions       []string // those it defines
	Exports        []forgedSymbol
	Imports        []forgedSymbol
	Level          int // the x86-64 level that it declares
	SysVHash       bool
}

type forgedSymbol struct {
	Name, Version string
	Library       string // of an import's version
	Hidden        bool   // an export that is not the default version
	Weak, Call    bool   // of an import
}

type machine struct {
	target     dynamic.Target
	exit       []byte
	data, call uint32 // relocation types
}

var hostMachine = map[string]machine{
	"amd64": {dynamic.AMD64, []byte{0xb8, 60, 0, 0, 0, 0x31, 0xff, 0x0f, 0x05}, uint32(elf.R_X86_64_GLOB_DAT), uint32(elf.R_X86_64_JMP_SLOT)},
	"arm64": {dynamic.ARM64, pack(uint32(0xd2800000), uint32(0xd2800ba8), uint32(0xd4000001)), uint32(elf.R_AARCH64_GLOB_DAT), uint32(elf.R_AARCH64_JUMP_SLOT)},
}[runtime.GOARCH]

func pack(values ...any) (packed []byte) {
	for _, value := range values {
		var err error
		if packed, err = binary.Append(packed, binary.LittleEndian, value); err != nil {
			panic(err)
		}
	}
	return packed
}

// forge lays a file out in one segment, in which addresses equal offsets.
type forge struct {
	forged
	image, strings []byte
	dynamic        []elf.Dyn64
}

const forgedHeaders = 64 + 6*56

func (f *forge) place(content []byte) uint64 {
	f.image = append(f.image, make([]byte, -len(f.image)&7)...)
	f.image = append(f.image, content...)
	return uint64(len(f.image) - len(content))
}

func (f *forge) text(s string) uint32 {
	f.strings = append(append(f.strings, s...), 0)
	return uint32(len(f.strings) - len(s) - 1)
}

func (f *forge) tag(tag elf.DynTag, value uint64) {
	f.dynamic = append(f.dynamic, elf.Dyn64{Tag: int64(tag), Val: value})
}

func (spec forged) bytes() []byte {
	f := &forge{forged: spec, image: make([]byte, forgedHeaders), strings: []byte{0}}
	entry := f.place(hostMachine.exit)
	f.names()
	f.symbols(entry)
	f.hashTable()
	f.relocations()
	f.versions()
	f.tag(elf.DT_STRSZ, uint64(len(f.strings)))
	f.tag(elf.DT_STRTAB, f.place(f.strings))
	f.tag(elf.DT_NULL, 0)

	segments := f.segments()
	header := elf.Header64{
		Ident: [16]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)},
		Type:  uint16(elf.ET_DYN), Machine: uint16(hostMachine.target.Machine), Version: 1, Entry: entry,
		Phoff: 64, Ehsize: 64, Phentsize: 56, Phnum: uint16(len(segments)),
	}
	copy(f.image, pack(header, segments))
	return f.image
}

func (f *forge) segments() (all []elf.Prog64) {
	add := func(kind elf.ProgType, flags elf.ProgFlag, at uint64, size int, align uint64) {
		all = append(all, elf.Prog64{Type: uint32(kind), Flags: uint32(flags), Off: at, Vaddr: at, Filesz: uint64(size), Memsz: uint64(size), Align: align})
	}
	if f.Program {
		loader := []byte(usualLoader[hostMachine.target] + "\x00")
		add(elf.PT_PHDR, elf.PF_R, 64, forgedHeaders-64, 8)
		add(elf.PT_INTERP, elf.PF_R, f.place(loader), len(loader), 1)
	}
	if f.Level > 0 {
		note := pack([]uint32{4, 16, 5}, []byte("GNU\x00"), []uint32{0xc0008002, 4, 1 << (f.Level - 1), 0})
		add(elf.PT_NOTE, elf.PF_R, f.place(note), len(note), 8)
	}
	add(elf.PT_DYNAMIC, elf.PF_R|elf.PF_W, f.place(pack(f.dynamic)), 16*len(f.dynamic), 8)
	add(elf.PT_LOAD, elf.PF_R|elf.PF_W|elf.PF_X, 0, len(f.image), 1<<16)
	add(elf.PT_GNU_STACK, elf.PF_R|elf.PF_W, 0, 0, 16)
	return all
}

func (f *forge) names() {
	for _, d := range f.Dependencies {
		f.tag(d.Tag, uint64(f.text(d.Name)))
	}
	if f.Soname != "" {
		f.tag(elf.DT_SONAME, uint64(f.text(f.Soname)))
	}
	if f.RPath != nil {
		f.tag(elf.DT_RPATH, uint64(f.text(*f.RPath)))
	}
	if f.RunPath != nil {
		f.tag(elf.DT_RUNPATH, uint64(f.text(*f.RunPath)))
	}
	if f.Program {
		f.Flags |= elf.DF_1_PIE
	}
	f.tag(elf.DT_FLAGS_1, uint64(f.Flags))
}

// symbols writes the null symbol, the imports and then the exports.
func (f *forge) symbols(address uint64) {
	table := []elf.Sym64{{}}
	for _, s := range f.Imports {
		binding := elf.STB_GLOBAL
		if s.Weak {
			binding = elf.STB_WEAK
		}
		table = append(table, elf.Sym64{Name: f.text(s.Name), Info: elf.ST_INFO(binding, elf.STT_FUNC)})
	}
	for _, s := range f.Exports {
		table = append(table, elf.Sym64{Name: f.text(s.Name), Info: elf.ST_INFO(elf.STB_GLOBAL, elf.STT_FUNC), Shndx: 1, Value: address})
	}
	f.tag(elf.DT_SYMTAB, f.place(pack(table)))
}

func (f *forge) hashTable() {
	first := uint32(1 + len(f.Imports))
	if f.SysVHash {
		buckets, chains := make([]uint32, 3), make([]uint32, int(first)+len(f.Exports))
		for i, s := range slices.Concat(f.Imports, f.Exports) {
			bucket := &buckets[dynamic.SysVHash([]byte(s.Name))%3]
			chains[i+1], *bucket = *bucket, uint32(i+1)
		}
		f.tag(elf.DT_HASH, f.place(pack(uint32(len(buckets)), uint32(len(chains)), buckets, chains)))
		return
	}
	const shift = 6
	var bloom uint64
	var bucket uint32
	var chain []uint32
	for _, s := range f.Exports {
		hash := dynamic.GNUHash([]byte(s.Name))
		bloom |= 1<<(hash%64) | 1<<(hash>>shift%64)
		bucket, chain = first, append(chain, hash&^1)
	}
	if chain != nil {
		chain[len(chain)-1] |= 1
	}
	f.tag(elf.DT_GNU_HASH, f.place(pack([]uint32{1, first, 1, shift}, bloom, bucket, chain)))
}

func (f *forge) relocations() {
	const reserved = 3
	slots := f.place(make([]byte, 8*(reserved+len(f.Imports))))
	var data, calls []elf.Rela64
	for i, s := range f.Imports {
		slot := slots + uint64(8*(reserved+i))
		if s.Call {
			calls = append(calls, elf.Rela64{Off: slot, Info: elf.R_INFO(uint32(i+1), hostMachine.call)})
		} else {
			data = append(data, elf.Rela64{Off: slot, Info: elf.R_INFO(uint32(i+1), hostMachine.data)})
		}
	}
	f.tag(elf.DT_RELA, f.place(pack(data))) //nolint:misspell // ELF's own name
	f.tag(elf.DT_RELASZ, uint64(24*len(data)))
	f.tag(elf.DT_RELAENT, 24)
	if calls != nil {
		f.tag(elf.DT_PLTGOT, slots)
		f.tag(elf.DT_PLTREL, uint64(elf.DT_RELA)) //nolint:misspell // ELF's own name
		f.tag(elf.DT_JMPREL, f.place(pack(calls)))
		f.tag(elf.DT_PLTRELSZ, uint64(24*len(calls)))
	}
}

// endList clears the link of a list's last record, back bytes from its end.
func endList(list []byte, back int) []byte {
	clear(list[len(list)-back:][:4])
	return list
}

func (f *forge) versions() {
	const global = 1
	var definitions, needs []byte
	if f.Versions != nil {
		for i, name := range append([]string{"base"}, f.Versions...) {
			flags := max(0, int(elf.VER_FLG_BASE)-i)
			definitions = append(definitions, pack([]uint16{1, uint16(flags), uint16(i + 1), 1}, []uint32{dynamic.SysVHash([]byte(name)), 20, 28, f.text(name), 0})...)
		}
		f.tag(elf.DT_VERDEF, f.place(endList(definitions, 12)))
	}
	indexes := []uint16{0}
	for i, s := range f.Imports {
		index := uint16(global)
		if s.Version != "" {
			index = uint16(2 + len(f.Versions) + i)
			flags := uint16(0)
			if s.Weak {
				flags = uint16(elf.VER_FLG_WEAK)
			}
			needs = append(needs, pack([]uint16{1, 1}, []uint32{f.text(s.Library), 16, 32, dynamic.SysVHash([]byte(s.Version))}, flags, index, f.text(s.Version), uint32(0))...)
		}
		indexes = append(indexes, index)
	}
	for _, s := range f.Exports {
		index := uint16(2 + slices.Index(f.Versions, s.Version))
		if s.Hidden {
			index |= 0x8000
		}
		indexes = append(indexes, index)
	}
	if needs != nil {
		f.tag(elf.DT_VERNEED, f.place(endList(needs, 20)))
	}
	if needs != nil || definitions != nil {
		f.tag(elf.DT_VERSYM, f.place(pack(indexes)))
	}
}
