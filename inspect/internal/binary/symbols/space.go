package symbols

import (
	"debug/elf"
	"iter"
	"strings"

	"perch/inspect/internal/target"
)

// Image is a module as one process has loaded it. An address in the process is
// the module's address plus Bias. The zero Image has a nil Module.
type Image struct {
	*Module
	Bias uint64
}

// Space is the address space of one process.
type Space struct {
	maps   target.Maps
	load   func(*target.Mapping) *Module
	images map[*target.Mapping]Image
}

// Space returns the address space of a process.
func (c *Cache) Space(p target.Process) *Space {
	return &Space{
		maps:   p.Maps(),
		load:   func(mapping *target.Mapping) *Module { return c.load(p, mapping) },
		images: map[*target.Mapping]Image{},
	}
}

// SavedSpace returns the address space that a saved memory map describes. Its
// modules are the files that have those paths now.
func (c *Cache) SavedSpace(maps target.Maps) *Space {
	return &Space{
		maps: maps,
		load: func(mapping *target.Mapping) *Module {
			if mapping.Deleted || mapping.Path == vdsoName {
				return nil
			}
			m, _ := c.Open(mapping.Path)
			return m
		},
		images: map[*target.Mapping]Image{},
	}
}

// Executable reports whether an address holds code, in a module or not.
func (s *Space) Executable(address uint64) bool {
	mapping := s.maps.Find(address)
	return mapping != nil && mapping.Executable
}

// At returns the module whose code holds an address.
func (s *Space) At(address uint64) (Image, bool) {
	image := s.image(s.maps.Find(address))
	return image, image.Module != nil
}

func (s *Space) image(mapping *target.Mapping) Image {
	if mapping == nil || !mapping.Executable || !strings.HasPrefix(mapping.Path, "/") && mapping.Path != vdsoName {
		return Image{}
	}
	image, ok := s.images[mapping]
	if !ok {
		if m := s.load(mapping); m != nil {
			if bias, ok := m.bias(mapping); ok {
				image = Image{Module: m, Bias: bias}
			}
		}
		s.images[mapping] = image
	}
	return image
}

// bias works out where a module is loaded from a mapping of its code.
func (m *Module) bias(mapping *target.Mapping) (uint64, bool) {
	end := mapping.Offset + mapping.End - mapping.Start
	for _, s := range m.file.Progs {
		if s.Type == elf.PT_LOAD && s.Flags&elf.PF_X != 0 && s.Off < end && mapping.Offset < s.Off+s.Filesz {
			return mapping.Start - mapping.Offset + s.Off - s.Vaddr, true
		}
	}
	return 0, false
}

// Images yields the loaded modules whose paths are wanted, in order of address.
// Only those are opened.
func (s *Space) Images(wanted func(path string) bool) iter.Seq[Image] {
	return func(yield func(Image) bool) {
		var previous Image
		maps := s.maps
		for i := range maps {
			if !maps[i].Executable || !wanted(maps[i].Path) {
				continue
			}
			if image := s.image(&maps[i]); image.Module != nil && image != previous {
				if previous = image; !yield(image) {
					return
				}
			}
		}
	}
}
