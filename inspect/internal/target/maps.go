package target

import (
	"sort"
	"strconv"
	"strings"
)

// Mapping is one line of a memory map.
type Mapping struct {
	Start, End uint64
	Offset     uint64 // of Start in the file
	Device     string
	Inode      uint64
	// Path is as the kernel shows it, without " (deleted)": a file, a name such as
	// [vdso], or empty.
	Path       string
	Deleted    bool
	Executable bool
}

// Maps is a memory map, in order of address.
type Maps []Mapping

// ParseMaps reads the text of /proc/PID/maps, passing over damaged lines.
func ParseMaps(text string) Maps {
	maps := make(Maps, 0, strings.Count(text, "\n"))
	for line := range strings.SplitSeq(text, "\n") {
		if mapping, ok := parseMapping(line); ok {
			maps = append(maps, mapping)
		}
	}
	return maps
}

func parseMapping(line string) (Mapping, bool) {
	ok := true
	field := func(end string) (text string) {
		text, line, _ = strings.Cut(line, end)
		return text
	}
	number := func(end string, base int) uint64 {
		n, err := strconv.ParseUint(field(end), base, 64)
		ok = ok && err == nil
		return n
	}
	var m Mapping
	m.Start, m.End = number("-", 16), number(" ", 16)
	m.Executable = strings.Contains(field(" "), "x")
	m.Offset, m.Device, m.Inode = number(" ", 16), field(" "), number(" ", 10)
	m.Path, m.Deleted = strings.CutSuffix(strings.TrimLeft(line, " "), " (deleted)")
	return m, ok && m.Start < m.End
}

// Find returns the mapping that holds an address, or nil.
func (m Maps) Find(address uint64) *Mapping {
	i := sort.Search(len(m), func(i int) bool { return m[i].End > address })
	if i == len(m) || m[i].Start > address {
		return nil
	}
	return &m[i]
}
