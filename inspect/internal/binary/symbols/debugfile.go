package symbols

import (
	"bytes"
	"encoding/hex"
	"hash/crc32"
	"io"
	"math"
	"path"
	"slices"

	"perch/inspect/internal/binary/debuginfo"
)

const systemDebugDir = "/usr/lib/debug"

func (f *elfFile) hasDWARF() bool { return f.named(".debug_info") != nil }

// findDebugFile returns the file that holds the module's debug information: a
// separate one if that is found and belongs to this build, else the module itself.
func (m *Module) findDebugFile() *elfFile {
	if m.file.hasDWARF() || m.System() && !m.file.cache.options.SystemDebug {
		return m.file
	}
	id := m.file.buildID()
	candidates := m.pathsByBuildID(id)
	link := m.file.named(".gnu_debuglink").At(0)
	if name := link.Text(); name != "" {
		dir := path.Dir(m.Path)
		candidates = append(candidates, path.Join(dir, name), path.Join(dir, ".debug", name))
		for _, debugDir := range m.debugDirs() {
			candidates = append(candidates, path.Join(debugDir, dir, name), path.Join(debugDir, name))
		}
	}
	link.Skip(-link.Pos() % 4)
	checksum := uint32(link.Uint(4))
	found := m.openFirst(candidates, func(f *elfFile) bool {
		if len(id) > 0 {
			return bytes.Equal(f.buildID(), id)
		}
		return f.checksum() == checksum
	})
	if found == nil {
		return m.file
	}
	return found
}

func (m *Module) debugDirs() []string {
	return append(slices.Clone(m.file.cache.options.DebugDirs), systemDebugDir)
}

func (m *Module) pathsByBuildID(id []byte) (paths []string) {
	if len(id) < 2 {
		return nil
	}
	name := hex.EncodeToString(id)
	for _, dir := range m.debugDirs() {
		paths = append(paths, path.Join(dir, ".build-id", name[:2], name[2:]+".debug"))
	}
	return paths
}

// openFirst looks for each path in the process's file system, then in Perch's.
func (m *Module) openFirst(paths []string, matches func(*elfFile) bool) *elfFile {
	cache := m.file.cache
	for _, name := range paths {
		for _, root := range slices.Compact([]string{m.root, ""}) {
			file, err := openRegular(root + name)
			if err != nil {
				continue
			}
			if f, err := cache.parseELF(name, file); err == nil && matches(f) {
				cache.files = append(cache.files, file)
				return f
			}
			file.Close()
		}
	}
	return nil
}

func (f *elfFile) checksum() uint32 {
	sum := crc32.NewIEEE()
	// A file that cannot be read to its end gives a sum that does not match.
	_, _ = io.Copy(sum, io.NewSectionReader(f.source, 0, math.MaxInt64))
	return sum.Sum32()
}

func (m *Module) readDWARF() *debuginfo.Data {
	file := m.debugFile()
	if !file.hasDWARF() {
		return nil
	}
	return debuginfo.New(file.named, m.sharedDWARF(file))
}

// sharedDWARF opens what dwz has moved out of a debug file, if anything.
func (m *Module) sharedDWARF(file *elfFile) *debuginfo.Data {
	link := file.named(".gnu_debugaltlink").At(0)
	name := link.Text()
	id := link.Bytes(link.End() - link.Pos())
	if name == "" {
		return nil
	}
	if !path.IsAbs(name) {
		name = path.Join(path.Dir(file.path), name)
	}
	shared := m.openFirst(append(m.pathsByBuildID(id), name), func(f *elfFile) bool { return bytes.Equal(f.buildID(), id) })
	if shared == nil {
		return nil
	}
	return debuginfo.New(shared.named, nil)
}
