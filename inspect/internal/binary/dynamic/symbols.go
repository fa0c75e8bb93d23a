package dynamic

import (
	"debug/elf"
	"iter"
	"slices"
)

func (f *File) symbol(index uint32) (Symbol, bool) {
	return f.Target.Symbol(f.symbols.from(uint64(index) * f.Target.symbolSize()))
}

// visible reports whether a symbol takes part in linking between files.
func (s Symbol) visible() bool {
	visibility := elf.ST_VISIBILITY(s.Other)
	return elf.ST_BIND(s.Info) != elf.STB_LOCAL && visibility != elf.STV_HIDDEN && visibility != elf.STV_INTERNAL
}

// definition reports whether a symbol can satisfy a reference. The undefined
// symbol that gives a function an address in a non-PIE program does not count,
// since the function still has to be found somewhere.
func (s Symbol) definition() bool {
	kind := elf.ST_TYPE(s.Info)
	hasValue := s.Value != 0 || s.Section == elf.SHN_ABS || kind == elf.STT_TLS
	return s.Section != elf.SHN_UNDEF && hasValue && kind != elf.STT_SECTION && kind != elf.STT_FILE && s.visible()
}

// Reference is a symbol that a file takes from another.
type Reference struct {
	Name    []byte // refers to the file's bytes
	Version Version
	Weak    bool // may stay undefined
	Call    bool // only called, so it can be bound at the first call
	Copy    bool // copied into the program, whose own definition does not count
	hash    uint32
}

// Named returns a reference to any version of a symbol.
func Named(name string) *Reference {
	return &Reference{Name: []byte(name), hash: GNUHash([]byte(name))}
}

// GNUHash is the hash function of DT_GNU_HASH.
func GNUHash(name []byte) uint32 {
	h := uint32(5381)
	for _, c := range name {
		h = h*33 + uint32(c)
	}
	return h
}

// SysVHash is the hash function of DT_HASH and of version names.
func SysVHash(name []byte) uint32 {
	var h uint32
	for _, c := range name {
		h = h<<4 + uint32(c)
		h = (h ^ h>>24&0xf0) & 0x0fffffff
	}
	return h
}

// relocations yields each relocation but for the leading relative ones, which name no symbol.
func (f *File) relocations(yield func(Relocation) bool) {
	address, size, relative := elf.DT_RELA, elf.DT_RELASZ, elf.DT_RELACOUNT //nolint:misspell // ELF's own name
	if f.Target == I386 {
		address, size, relative = elf.DT_REL, elf.DT_RELSZ, elf.DT_RELCOUNT
	}
	entrySize := f.Target.RelocationSize()
	data := f.table(address).upTo(f.tags[size]).from(f.tags[relative] * entrySize)
	calls := f.table(elf.DT_JMPREL).upTo(f.tags[elf.DT_PLTRELSZ])
	for _, table := range []view{data, calls} {
		for ; uint64(len(table)) >= entrySize; table = table[entrySize:] {
			if r := f.Target.Relocation(table); r.kind != 0 && !yield(r) {
				return
			}
		}
	}
}

// use is how the relocations use a symbol. The highest value wins.
type use byte

const (
	unused use = iota
	called
	addressed
	copied
)

// uses returns the use of each symbol, by index.
func (f *File) uses() []use {
	types := relocationsOf[f.Target]
	symbols := uint64(len(f.symbols)) / f.Target.symbolSize()
	var uses []use
	for r := range f.relocations {
		index := r.Symbol
		if uint64(index) >= symbols {
			continue
		}
		if missing := int(index) + 1 - len(uses); missing > 0 {
			uses = append(uses, make([]use, missing)...)
		}
		switch r.kind {
		case types.call:
			uses[index] = max(uses[index], called)
		case types.copy:
			uses[index] = copied
		default:
			uses[index] = max(uses[index], addressed)
		}
	}
	return uses
}

// References yields the symbols that the file's relocations take from other
// files. A reference is valid until the next one is yielded.
func (f *File) References() iter.Seq[*Reference] {
	return func(yield func(*Reference) bool) {
		// Names may share bytes, but only a damaged file exceeds this budget.
		nameBudget := 16 * uint64(len(f.strings))
		var ref Reference

		for index, use := range f.uses() {
			if use == unused {
				continue
			}
			s, _ := f.symbol(uint32(index)) // uses has checked the index
			if s.Section != elf.SHN_UNDEF && use != copied || !s.visible() {
				continue
			}
			name := f.strings.from(uint64(s.Name)).text(nameBudget)
			nameBudget -= uint64(len(name))
			ref = Reference{
				Name:    name,
				Version: f.versionAt(f.versyms.u16(2 * uint64(index))),
				Weak:    elf.ST_BIND(s.Info) == elf.STB_WEAK,
				Call:    use == called,
				Copy:    use == copied,
				hash:    GNUHash(name),
			}
			if !yield(&ref) {
				return
			}
		}
	}
}

// Imports reports whether the file takes any of these symbols from another.
func (f *File) Imports(names ...string) bool {
	for ref := range f.References() {
		if slices.ContainsFunc(names, func(name string) bool { return name == string(ref.Name) }) {
			return true
		}
	}
	return false
}

// HasIndirectFunctions reports whether the file has code that chooses among versions
// of a function when it is loaded.
func (f *File) HasIndirectFunctions() bool {
	for r := range f.relocations {
		if r.kind == relocationsOf[f.Target].indirect {
			return true
		}
	}
	return false
}

type hashTable struct {
	gnu             bool
	buckets, chains view
	bucketCount     uint32

	// Only DT_GNU_HASH has these.
	bloom                 view
	bloomMask, bloomShift uint32
	firstSymbol           uint32
}

func (f *File) readHashTable() {
	h := &f.hash
	if v := f.table(elf.DT_GNU_HASH); v != nil {
		*h = hashTable{gnu: true, bucketCount: v.u32(0), firstSymbol: v.u32(4), bloomMask: v.u32(8) - 1, bloomShift: v.u32(12)}
		h.bloom = v.from(16)
		h.buckets = h.bloom.from(uint64(v.u32(8)) * f.Target.wordSize())
	} else {
		v := f.table(elf.DT_HASH)
		h.bucketCount, h.buckets = v.u32(0), v.from(8)
	}
	h.chains = h.buckets.from(4 * uint64(h.bucketCount))
}

// mayHave asks the Bloom filter, as the loader does.
func (f *File) mayHave(hash uint32) bool {
	h := &f.hash
	if !h.gnu || f.Target.Class == elf.ELFCLASS32 {
		return h.bucketCount > 0
	}
	word := h.bloom.u64(8 * uint64(hash/64&h.bloomMask))
	return word>>(hash%64)&(word>>(hash>>h.bloomShift%64))&1 != 0 && h.bucketCount > 0
}

// candidates yields the indexes of the symbols that may have a reference's name.
func (h *hashTable) candidates(ref *Reference) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		hash := ref.hash
		if !h.gnu {
			hash = SysVHash(ref.Name)
		}
		index := h.buckets.u32(4 * uint64(hash%h.bucketCount))
		for steps := 0; index != 0 && steps < maxChain; steps++ {
			link := h.chains.u32(4 * uint64(index-h.firstSymbol))
			if (!h.gnu || link|1 == hash|1) && !yield(index) {
				return
			}
			switch {
			case !h.gnu:
				index = link
			case link&1 != 0:
				return
			default:
				index++
			}
		}
	}
}

// Provides reports whether the loader would bind a reference to this file.
func (f *File) Provides(ref *Reference) bool {
	if !f.mayHave(ref.hash) {
		return false
	}
	// Lower indexes mean no version, the base version, and the oldest version.
	const firstLaterVersion = 3
	laterDefaults := 0
	for index := range f.hash.candidates(ref) {
		s, ok := f.symbol(index)
		if !ok || !s.definition() || string(f.strings.from(uint64(s.Name)).text(uint64(len(ref.Name))+1)) != string(ref.Name) {
			continue
		}
		if !f.Versioned() {
			return true
		}
		versym := f.versyms.u16(2 * uint64(index))
		hidden := versym&versionHidden != 0
		if ref.Version.Name != "" {
			has := f.versionAt(versym).Name
			if has == ref.Version.Name || has == "" && !hidden && !ref.Version.hidden {
				return true
			}
		} else if versym&versionIndex < firstLaterVersion {
			return true
		} else if !hidden {
			laterDefaults++
		}
	}
	return laterDefaults == 1
}
