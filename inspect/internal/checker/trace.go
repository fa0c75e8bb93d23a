package checker

import (
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"time"

	"perch/inspect/internal/checker/journal"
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
	// chunks has the calls. One growing slice would be copied again and again.
	chunks []journal.Calls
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

func (l *lane) add(calls journal.Calls) {
	const smallChunk = 4 << 10
	t := l.tracer
	if t.full || l.latest > t.cutoff {
		return
	}
	count, last := calls.Span(l.latest)
	l.latest, t.arrived, t.backlog = last, t.arrived+count, t.backlog+count
	if n := len(l.chunks); n > 0 && len(l.chunks[n-1]) < smallChunk {
		l.chunks[n-1] = append(l.chunks[n-1], calls...)
	} else {
		l.chunks = append(l.chunks, slices.Clone(calls))
	}
}

// advance passes over calls whose site was never named.
func (l *lane) advance() {
	for l.line = ""; l.line == "" && len(l.chunks) > 0; {
		var site uint32
		if l.time, site, l.chunks[0] = l.chunks[0].Next(l.time); len(l.chunks[0]) == 0 {
			l.chunks[0], l.chunks = nil, l.chunks[1:]
		}
		if site > 0 && int(site) < len(l.lines) {
			l.line = l.lines[site]
		} else {
			l.tracer.backlog--
		}
	}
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
	if t.full {
		for _, l := range t.lanes {
			l.chunks = nil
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
