package checker

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"time"
)

// Writing a line costs a good part of what a short message does, and on a node
// with no idle core that time is taken from the ranks. So while they are busy
// the tracer writes no more than anyone can follow, and keeps the rest for when
// they pause or end, or for when there is too much of it.
const (
	leisurelyLine = 20 * time.Microsecond
	maxBacklog    = 4 << 20 // calls
	pause         = 500 * time.Millisecond
	shortestLine  = int64(len("1 rank 0 performs MPI_Put\n"))
)

// A tracer numbers the calls of all ranks in the order of their clocks.
type tracer struct {
	file              *os.File
	out               io.Writer
	lanes             []*lane
	left              int64  // bytes
	number            []byte // of the last line, in decimal
	backlog           int64  // calls that have yet to be written
	arrived           int64  // calls since the last flush
	flushedAt, busyAt time.Time
	// cutoff is a time by which there had been enough calls to fill the trace.
	cutoff int64
	full   bool
	text   []byte
}

// A lane holds one rank's calls until they are written.
type lane struct {
	tracer *tracer
	lines  []string // by site, without the number
	latest int64    // the time of the last call that has arrived
	// calls has the time since the call before and the site of each, as varints, from the offset on.
	calls  []byte
	offset int
	stored int64 // the time of the last of them
	// The call that is next to be written. Its line is empty if there is none.
	time int64
	line string
}

func newTracer(path string, out io.Writer, limit int64) (*tracer, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	return &tracer{file: file, out: out, left: limit, number: []byte("0"), cutoff: math.MaxInt64}, err
}

func (t *tracer) close() { t.file.Close() }

// wanted reports whether further calls can get into the trace.
func (t *tracer) wanted() bool { return !t.full && t.cutoff == math.MaxInt64 }

func (t *tracer) newLane() *lane {
	l := &lane{tracer: t, lines: []string{""}}
	t.lanes = append(t.lanes, l)
	return l
}

// name takes a rank's sites, which it numbers from 1.
func (l *lane) name(site uint32, rank int, function string) {
	if int(site) == len(l.lines) {
		l.lines = append(l.lines, fmt.Sprintf(" rank %d performs %s\n", rank, function))
	}
}

func (l *lane) add(nanoseconds int64, site uint32) {
	t := l.tracer
	l.latest = nanoseconds
	t.arrived++
	if t.full || nanoseconds > t.cutoff || site == 0 || int(site) >= len(l.lines) {
		return
	}
	l.calls = binary.AppendUvarint(binary.AppendUvarint(l.calls, uint64(nanoseconds-l.stored)), uint64(site))
	l.stored = nanoseconds
	t.backlog++
}

func (l *lane) advance() {
	if l.line = ""; l.offset == len(l.calls) {
		return
	}
	step, n := binary.Uvarint(l.calls[l.offset:])
	site, m := binary.Uvarint(l.calls[l.offset+n:])
	l.time, l.line, l.offset = l.time+int64(step), l.lines[site], l.offset+n+m
}

// flush writes some or all of the calls made before a time.
func (t *tracer) flush(before time.Time) {
	lines, leisurely := t.backlog, int64(min(before.Sub(t.flushedAt), time.Minute)/leisurelyLine)
	if t.arrived > leisurely || !t.wanted() {
		t.busyAt = before
	}
	if before.Sub(t.busyAt) < pause {
		lines = max(leisurely, t.backlog-maxBacklog)
	}
	t.arrived, t.flushedAt = 0, before
	t.writeCalls(lines, before.UnixNano())
	if t.wanted() && t.backlog*shortestLine > t.left {
		t.cutoff = 0
		for _, l := range t.lanes {
			t.cutoff = max(t.cutoff, l.latest)
		}
	}
}

// finish writes all that is left.
func (t *tracer) finish() { t.writeCalls(t.backlog, math.MaxInt64) }

func (t *tracer) writeCalls(lines, horizon int64) {
	const chunk = 256 << 10
	due := func(l *lane) bool { return l.line != "" && l.time < horizon }
	var order earliest
	for _, l := range t.lanes {
		if l.line == "" {
			l.advance()
		}
		if due(l) {
			order = append(order, l)
		}
	}
	slices.SortStableFunc(order, func(a, b *lane) int { return int(a.time - b.time) })
	for ; lines > 0 && len(order) > 0 && !t.full; lines-- {
		l := order[0]
		t.add(l.line)
		if l.advance(); !due(l) {
			order[0], order = order[len(order)-1], order[:len(order)-1]
		}
		order.sink()
		if len(t.text) >= chunk {
			t.write()
		}
	}
	for _, l := range t.lanes {
		if t.full {
			l.calls, l.offset = nil, 0
		} else if 2*l.offset > len(l.calls) {
			l.calls, l.offset = slices.Delete(l.calls, 0, l.offset), 0
		}
	}
	t.write()
}

func (t *tracer) add(line string) {
	t.count()
	t.backlog--
	if t.left -= int64(len(t.number) + len(line)); t.left < 0 {
		t.full = true
		return
	}
	t.text = append(append(t.text, t.number...), line...)
}

// count adds 1 to the number, which is several times as fast as formatting it.
func (t *tracer) count() {
	for i := len(t.number) - 1; i >= 0; i-- {
		if t.number[i]++; t.number[i] <= '9' {
			return
		}
		t.number[i] = '0'
	}
	t.number = slices.Insert(t.number, 0, '1')
}

// write gives up on the trace if the disk is full, but not if a reader has left.
func (t *tracer) write() {
	if len(t.text) == 0 {
		return
	}
	if _, err := t.file.Write(t.text); err != nil {
		t.full = true
	}
	_, _ = t.out.Write(t.text)
	t.text = t.text[:0]
}

// earliest is a heap of lanes by their next call. Package heap would double the cost of a line.
type earliest []*lane

// sink puts the first lane in its place.
func (e earliest) sink() {
	for i, child := 0, 1; child < len(e); i, child = child, 2*child+1 {
		if child+1 < len(e) && e[child+1].time < e[child].time {
			child++
		}
		if e[i].time <= e[child].time {
			return
		}
		e[i], e[child] = e[child], e[i]
	}
}
