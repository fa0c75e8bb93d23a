// Package symbols knows the programs and libraries that processes have loaded:
// their code, symbols, unwinding rules and source lines. A Cache reads each
// one once, however many processes use it. A damaged file gives fewer answers.
package symbols

import (
	"bytes"
	"fmt"
	"io"
	"os"

	"perch/inspect/internal/binary/cpu"
	"perch/inspect/internal/target"
)

const vdsoName = "[vdso]"

// Options say where separate debug files are looked for.
type Options struct {
	// SystemDebug reads those of system libraries too, which are large.
	SystemDebug bool
	// DebugDirs are searched before /usr/lib/debug.
	DebugDirs []string
}

// Cache holds the modules of one node. Neither it nor anything that comes from
// it is safe for concurrent use.
type Cache struct {
	options Options
	modules map[identity]*Module
	files   []*os.File
}

// identity tells apart two files of one name, as in two containers.
type identity struct {
	path, device string
	inode        uint64
}

func identify(m *target.Mapping) identity { return identity{m.Path, m.Device, m.Inode} }

// NewCache returns an empty cache, to be closed after use.
func NewCache(options Options) *Cache {
	return &Cache{options: options, modules: map[identity]*Module{}}
}

// Close closes the files of all modules.
func (c *Cache) Close() {
	for _, file := range c.files {
		file.Close()
	}
}

// Open returns the module at a path, for addresses of a process that has ended.
func (c *Cache) Open(path string) (*Module, error) {
	if m := c.modules[identity{path: path}]; m != nil {
		return m, nil
	}
	file, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	m, err := c.Read(path, file)
	if err != nil {
		file.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	c.files = append(c.files, file)
	c.modules[identity{path: path}] = m
	return m, nil
}

// load returns the module behind a mapping of a process, or nil.
func (c *Cache) load(p target.Process, mapping *target.Mapping) *Module {
	if m := c.modules[identify(mapping)]; m != nil {
		return m
	}
	loaded := loadedFile{memory: p}
	for _, other := range p.Maps() {
		if identify(&other) == identify(mapping) {
			loaded.parts = append(loaded.parts, other)
		}
	}
	file := findFile(p, mapping, loaded)
	var contents io.ReaderAt = withoutSections{loaded}
	if file != nil {
		contents = file
	}
	m, err := c.Read(mapping.Path, contents)
	if err != nil {
		file.Close()
		return nil
	}
	m.root = p.Root()
	if file != nil {
		c.files = append(c.files, file)
	} else {
		m.relocated, _ = m.bias(mapping)
	}
	c.modules[identify(mapping)] = m
	return m
}

// findFile opens the file that a process has mapped. If there is none, it returns
// nil, and the module is read from the process's memory, which has no source lines.
func findFile(p target.Process, mapping *target.Mapping, loaded loadedFile) *os.File {
	if mapping.Path == vdsoName {
		return nil
	}
	for _, path := range p.Files(mapping) {
		file, err := openRegular(path)
		if err != nil {
			continue
		}
		if sameHeaders(file, loaded) {
			return file
		}
		file.Close()
	}
	return nil
}

// sameHeaders compares the start of two files, which holds their layout and
// their build id. Inode numbers would not do: overlay file systems have two.
func sameHeaders(a, b io.ReaderAt) bool {
	var first, second [1024]byte
	return cpu.Read(a, first[:], 0) && cpu.Read(b, second[:], 0) && bytes.Equal(first[:], second[:])
}

// loadedFile reads a file by offset from the parts that a process has mapped.
type loadedFile struct {
	memory io.ReaderAt
	parts  []target.Mapping
}

func (f loadedFile) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		read := f.readPart(p[n:], uint64(offset)+uint64(n))
		if read == 0 {
			return n, io.EOF
		}
		n += read
	}
	return n, nil
}

func (f loadedFile) readPart(p []byte, offset uint64) int {
	for _, part := range f.parts {
		if within, size := offset-part.Offset, part.End-part.Start; within < size {
			// The gaps between segments are mapped too, but cannot be read.
			if n, _ := f.memory.ReadAt(p[:min(uint64(len(p)), size-within)], int64(part.Start+within)); n > 0 {
				return n
			}
		}
	}
	return 0
}
