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

// One Poll shares pollBytes among the journals, so that the events in memory do
// not grow with the number of ranks that are ahead of the replay.
const (
	pollBytes = 16 << 20
	minShare  = 16 << 10
)

// Reader is the Handler of one journal in a Folder.
type Reader interface {
	Handler
	// HasRoom is false while the reader can take no more events. The rank then waits.
	HasRoom() bool
	// SetUnread says, after each read, whether more of the journal is waiting.
	SetUnread(bool)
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
	events  uint64
}

func (s *series) Event(e *Event) {
	s.events++
	s.Reader.Event(e)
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
		if !s.HasRoom() {
			more = true
			continue
		}
		// A segment is complete if its successor was there before it was read.
		complete := present[s.file(s.segment+1)]
		cut, err := f.read(s, complete)
		s.SetUnread(err == nil && (complete || cut))
		if err != nil {
			s.Lost(err)
			s.Reader = nil
		}
		more = more || complete || cut
	}
	return more, nil
}

func (s *series) file(segment int) string { return fmt.Sprintf("%s.%d", s.name, segment) }

// read reopens the file, so that NFS shows what other nodes wrote. It reports
// whether it stopped before the end.
func (f *Folder) read(s *series, complete bool) (cut bool, err error) {
	path := filepath.Join(f.path, s.file(s.segment))
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) && !complete {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return false, err
	}
	if cut, err = f.decodeShare(s, file, info.Size()); err != nil || cut || !complete {
		return cut, err
	}
	if s.offset < info.Size() {
		return false, errors.New("a segment ends in the middle of a record")
	}
	s.segment, s.offset = s.segment+1, 0
	return false, os.Remove(path)
}

// decodeShare reads one journal's share of pollBytes. It stops early only after a new event: other
// records take little memory, and stopping among old statuses would make the rank seem to be still
// waiting.
func (f *Folder) decodeShare(s *series, file io.ReaderAt, end int64) (cut bool, err error) {
	share := int64(max(pollBytes/len(f.journals), minShare))
	for before := s.events; s.events == before; {
		left := max(end-s.offset, 0)
		size := int(min(left, share))
		if size > cap(f.buffer) {
			f.buffer = make([]byte, 2*size)
		}
		n, err := file.ReadAt(f.buffer[:size], s.offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return false, err
		}
		decoded, err := Decode(f.buffer[:n], s)
		s.offset += int64(decoded)
		if err != nil || left <= share {
			return false, err
		}
		if decoded == 0 {
			share *= 2 // for one long record
		}
	}
	return true, nil
}
