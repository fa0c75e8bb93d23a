package mpilib

import (
	"path"
	"strings"

	"perch/inspect/internal/agent/node"
	"perch/inspect/internal/binary/symbols"
	"perch/inspect/internal/target"
)

// Locate finds the MPI library of a process, which may be the program itself.
// The caller fills in Rank and Size. Without a library, the Image has no Module.
func Locate(process target.Process, space *symbols.Space) (Loaded, symbols.Image) {
	t := Loaded{Memory: process, Symbol: func(string) (Region, bool) { return Region{}, false }}
	// The program comes first, as it may hold the only live copy of a variable.
	var images []symbols.Image
	var library symbols.Image
	for image := range space.Images(mayBelongToMPI) {
		// The standard ABI has its own handles and wildcards, whichever library implements it.
		if strings.HasPrefix(image.Name(), "libmpi_abi") {
			return t, image
		}
		images = append(images, image)
		_, openMPI := image.Lookup(openMPIMarker)
		_, mpich := image.Lookup(mpichMarker)
		if openMPI || mpich {
			library = image
		}
	}
	if library.Module == nil {
		return t, library
	}
	t.Data = dataOf(process.Maps(), library.Path)
	t.Symbol = func(name string) (Region, bool) {
		for _, image := range images {
			if symbol, ok := image.Lookup(name); ok {
				return Region{symbol.Address + image.Bias, symbol.Size}, true
			}
		}
		return Region{}, false
	}
	return t, library
}

func mayBelongToMPI(file string) bool {
	name := path.Base(file)
	return node.IsMPILibrary(name) || strings.HasPrefix(name, "mca_pml_") || !strings.Contains(name, ".so")
}

// dataOf returns the last mapping of a file, with the zero-filled one that continues it.
func dataOf(maps target.Maps, file string) Region {
	const largest = 16 << 20 // the kernel may have merged the zero-filled mapping with the next
	var data Region
	for i, m := range maps {
		if m.Path != file {
			continue
		}
		data = Region{m.Start, min(m.End-m.Start, largest)}
		if i+1 < len(maps) && maps[i+1].Start == m.End && maps[i+1].Inode == 0 {
			data.Size = min(maps[i+1].End-m.Start, largest)
		}
	}
	return data
}
