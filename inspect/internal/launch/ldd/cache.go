package ldd

import (
	"bytes"
	"encoding/binary"
	"slices"

	"perch/inspect/internal/binary/dynamic"
)

// The layout of ld.so.cache. A file may hold the old table, the new one, or the
// old followed by the new.
const (
	oldCacheMagic     = "ld.so-1.7.0"
	oldCacheHeader    = 16
	oldCacheEntrySize = 12

	cacheMagic     = "glibc-ld.so.cache1.1"
	cacheHeader    = 48
	cacheEntrySize = 24

	cacheExtensionMagic = 0xeaa42174
	cacheLevelsSection  = 1
	cacheLevelEntry     = 1 << 62 // the entry's low 32 bits index the levels section
	cacheNeededLevel    = 0x3ff << 32
)

// cacheFlags holds the flags of the entries that each target's loader takes.
var cacheFlags = map[dynamic.Target][]uint32{dynamic.AMD64: {0x303}, dynamic.ARM64: {0xa03}, dynamic.I386: {3, 1}}

// cache is ldconfig's table of libraries. Like the loader, Perch treats a
// damaged one as empty.
type cache struct {
	file      []byte
	entries   []byte
	entrySize int
	strings   []byte // what the entries' offsets count from
	levels    []byte // offsets in file of the names of glibc-hwcaps subfolders
}

// part returns size bytes at an offset, or nil if they are not all there.
func part(data []byte, offset, size uint64) []byte {
	if offset+size > uint64(len(data)) {
		return nil
	}
	return data[offset : offset+size]
}

func number(data []byte, offset uint64) uint64 {
	if b := part(data, offset, 4); b != nil {
		return uint64(binary.LittleEndian.Uint32(b))
	}
	return 0
}

func cacheString(table []byte, offset uint64) []byte {
	const pathMax = 4096
	table = table[min(offset, uint64(len(table))):]
	text, _, _ := bytes.Cut(table[:min(len(table), pathMax)], []byte{0})
	return text
}

func parseCache(file []byte) cache {
	var c cache
	table := file
	if bytes.HasPrefix(file, []byte(oldCacheMagic)) {
		entries := part(file, oldCacheHeader, number(file, 12)*oldCacheEntrySize)
		if entries == nil {
			return c
		}
		end := oldCacheHeader + len(entries)
		c = cache{entries: entries, entrySize: oldCacheEntrySize, strings: file[end:]}
		table = file[min((end+7)&^7, len(file)):]
	}
	if !bytes.HasPrefix(table, []byte(cacheMagic)) {
		return c
	}
	const endianMask, littleEndian = 3, 2
	if flags := byte(number(table, 28)); flags != 0 && flags&endianMask != littleEndian {
		return cache{}
	}
	return cache{
		file:      file,
		entries:   part(table, cacheHeader, number(table, 20)*cacheEntrySize),
		entrySize: cacheEntrySize,
		strings:   table,
		levels:    levelsSection(file, number(table, 32)),
	}
}

func levelsSection(file []byte, extension uint64) []byte {
	const sectionSize = 16
	if number(file, extension) != cacheExtensionMagic {
		return nil
	}
	for section := range slices.Chunk(part(file, extension+8, number(file, extension+4)*sectionSize), sectionSize) {
		if number(section, 0) == cacheLevelsSection {
			return part(file, number(section, 8), number(section, 12))
		}
	}
	return nil
}

// lookup returns the one path that the cache offers for a name, or "".
func (c cache) lookup(name string, target dynamic.Target, caps hwcaps, cpuLevel int) string {
	var best string
	bestRank := len(caps.levels)
	for _, entry := range c.named(name) {
		if !slices.Contains(cacheFlags[target], uint32(number(entry, 0))) {
			continue
		}
		path := string(cacheString(c.strings, number(entry, 8)))
		bits := number(entry, 16) | number(entry, 20)<<32
		if bits>>32<<32&^cacheNeededLevel != cacheLevelEntry {
			// Entries for levels come first; any of them beats what follows.
			if best != "" {
				return best
			}
			if bits&^caps.legacyBits == 0 {
				return path
			}
			continue
		}
		level := cacheString(c.file, number(c.levels, 4*uint64(uint32(bits))))
		rank := slices.Index(caps.levels, string(level))
		if rank >= 0 && rank < bestRank && int(bits&cacheNeededLevel>>32) < cpuLevel {
			best, bestRank = path, rank
		}
	}
	return best
}

// named returns the entries for a name. The table is in descending order.
func (c cache) named(name string) (found [][]byte) {
	if len(c.entries) == 0 {
		return nil
	}
	entry := func(i int) []byte { return c.entries[i*c.entrySize:][:c.entrySize] }
	order := func(i int) int { return compareNames([]byte(name), cacheString(c.strings, number(entry(i), 4))) }
	count := len(c.entries) / c.entrySize
	low, high := 0, count
	for low < high {
		if middle := (low + high) / 2; order(middle) < 0 {
			low = middle + 1
		} else {
			high = middle
		}
	}
	for ; low < count && order(low) == 0; low++ {
		found = append(found, entry(low))
	}
	return found
}

// compareNames orders names as ldconfig does: runs of digits by their value,
// and after every other character.
func compareNames(a, b []byte) int {
	for len(a) > 0 || len(b) > 0 {
		var x, y int
		x, a = nextToken(a)
		y, b = nextToken(b)
		if x != y {
			return x - y
		}
	}
	return 0
}

func nextToken(name []byte) (token int, rest []byte) {
	const firstNumber = 256
	if len(name) == 0 {
		return 0, nil
	}
	if !isDigit(name[0]) {
		return int(name[0]), name[1:]
	}
	var value uint32
	for ; len(name) > 0 && isDigit(name[0]); name = name[1:] {
		value = value*10 + uint32(name[0]-'0')
	}
	return firstNumber + int(value), name
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
