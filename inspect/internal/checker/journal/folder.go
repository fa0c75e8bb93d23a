package journal

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Reader is the Handler of one journal in a Folder.
type Reader interface {
	Handler
	// Hungry is false while the reader wants no more. The rank then waits.
	Hungry() bool
	// Lost ends a journal that cannot be read.
	Lost(error)
}

// Folder follows the journals of all processes. Each is a series of segments,
// NAME.0, NAME.1 and so on, which are deleted once read.
type Folder struct {
	path     string
	open     func() Reader
	names    map[string]bool
	journals []*series
	buffer   []byte
}

type series struct {
	Reader
	name    string
	segment int
	offset  int64
}

// NewFolder calls open for each journal that appears, in order of their start.
func NewFolder(path string, open func() Reader) *Folder {
	return &Folder{path: path, open: open, names: map[string]bool{}}
}

// Poll reads up to a segment of each journal, and reports whether more is waiting.
func (f *Folder) Poll() (more bool, err error) {
	entries, err := os.ReadDir(f.path)
	if err != nil {
		return false, err
	}
	present := make(map[string]bool, len(entries))
	for _, entry := range entries {
		present[entry.Name()] = true
		if name, first := strings.CutSuffix(entry.Name(), ".0"); first && !f.names[name] {
			f.names[name] = true
			f.journals = append(f.journals, &series{Reader: f.open(), name: name})
		}
	}
	for _, s := range f.journals {
		if s.Reader == nil {
			continue
		}
		if !s.Hungry() {
			more = true
			continue
		}
		// A segment is complete if its successor was there before it was read.
		complete := present[s.file(s.segment+1)]
		if err := f.read(s, complete); err != nil {
			s.Lost(err)
			s.Reader = nil
		}
		more = more || complete
	}
	return more, nil
}

func (s *series) file(segment int) string { return fmt.Sprintf("%s.%d", s.name, segment) }

// read opens the file afresh, which makes NFS look for what other nodes wrote.
func (f *Folder) read(s *series, complete bool) error {
	path := filepath.Join(f.path, s.file(s.segment))
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) && !complete {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	size := int(max(info.Size()-s.offset, 0))
	if size > cap(f.buffer) {
		f.buffer = make([]byte, 2*size)
	}
	n, err := file.ReadAt(f.buffer[:size], s.offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	decoded, err := Decode(f.buffer[:n], s.Reader)
	s.offset += int64(decoded)
	if err != nil || !complete {
		return err
	}
	if decoded < n {
		return errors.New("a segment ends in the middle of a record")
	}
	s.segment, s.offset = s.segment+1, 0
	return os.Remove(path)
}
