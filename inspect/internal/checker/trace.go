package checker

import (
	"container/heap"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"time"
)

// A tracer numbers the calls of all ranks in the order of their clocks.
type tracer struct {
	file  *os.File
	out   io.Writer
	lanes []*lane
	left  int64 // bytes
	count int64
	full  bool
	text  []byte
}

// A lane holds one rank's calls until those of the others have arrived.
type lane struct {
	tracer *tracer
	lines  []string // by site, without the number
	calls  []call
	next   int
}

type call struct {
	nanoseconds int64
	site        uint32
}

func newTracer(path string, out io.Writer, limit int64) (*tracer, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	return &tracer{file: file, out: out, left: limit}, err
}

func (t *tracer) close() { t.file.Close() }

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
	if !l.tracer.full && int(site) < len(l.lines) {
		l.calls = append(l.calls, call{nanoseconds, site})
	}
}

// flush writes the calls made before a time, or all if it is zero. It returns
// false once the trace is full.
func (t *tracer) flush(before time.Time) bool {
	const chunk = 256 << 10
	horizon := int64(math.MaxInt64)
	if !before.IsZero() {
		horizon = before.UnixNano()
	}
	due := func(l *lane) bool { return l.next < len(l.calls) && l.calls[l.next].nanoseconds < horizon }
	order := earliest(slices.DeleteFunc(slices.Clone(t.lanes), func(l *lane) bool { return !due(l) }))
	heap.Init(&order)
	for len(order) > 0 && !t.full {
		l := order[0]
		t.add(l.lines[l.calls[l.next].site])
		if l.next++; due(l) {
			heap.Fix(&order, 0)
		} else {
			heap.Pop(&order)
		}
		if len(t.text) >= chunk {
			t.write()
		}
	}
	for _, l := range t.lanes {
		l.calls, l.next = slices.Delete(l.calls, 0, l.next), 0
		if t.full {
			l.calls = nil
		}
	}
	t.write()
	return !t.full
}

func (t *tracer) add(line string) {
	start := len(t.text)
	t.count++
	t.text = append(strconv.AppendInt(t.text, t.count, 10), line...)
	if t.left -= int64(len(t.text) - start); t.left < 0 {
		t.text, t.full = t.text[:start], true
	}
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

// earliest is a heap of lanes by their next call.
type earliest []*lane

func (e earliest) Len() int      { return len(e) }
func (e earliest) Swap(i, j int) { e[i], e[j] = e[j], e[i] }
func (e *earliest) Push(l any)   { *e = append(*e, l.(*lane)) }

func (e earliest) Less(i, j int) bool {
	return e[i].calls[e[i].next].nanoseconds < e[j].calls[e[j].next].nanoseconds
}

func (e *earliest) Pop() any {
	last := (*e)[len(*e)-1]
	*e = (*e)[:len(*e)-1]
	return last
}
