package replay

import (
	"fmt"
	"slices"
	"strings"

	"perch/inspect/internal/check/journal"
	"perch/inspect/internal/report/finding"
)

// data is the sequence of values that a call transfers: the runs, count times over.
type data struct {
	runs  []journal.Run
	count int64
}

func (w *World) data(a journal.Amount) data { return data{w.signatures[a.Signature], a.Count} }

func (d data) bytes() (n int64) {
	for _, run := range d.runs {
		n += run.Size * run.Count
	}
	return n * d.count
}

func (d data) has(class journal.Class) bool {
	return slices.ContainsFunc(d.runs, func(run journal.Run) bool { return run.Class == class })
}

func (d data) String() string {
	const shown = 4
	switch {
	case d.bytes() == 0:
		return "nothing"
	case len(d.runs) == 1:
		return fmt.Sprintf("%d %s", d.count*d.runs[0].Count, d.runs[0].Name)
	}
	var parts []string
	for _, run := range d.runs[:min(len(d.runs), shown)] {
		parts = append(parts, fmt.Sprintf("%d %s", run.Count, run.Name))
	}
	if len(d.runs) > shown {
		parts = append(parts, "...")
	}
	return fmt.Sprintf("%d × {%s}", d.count, strings.Join(parts, ", "))
}

// A cursor walks over data a run at a time. It does not stop at the end.
type cursor struct {
	data
	index int
	left  int64
}

func (c *cursor) run() journal.Run {
	if c.left == 0 {
		c.left = c.runs[c.index].Count
		if len(c.runs) == 1 {
			c.left *= c.count
		}
	}
	return c.runs[c.index]
}

func (c *cursor) take(n int64) {
	if c.left -= n; c.left == 0 {
		c.index = (c.index + 1) % len(c.runs)
	}
}

// compareTypes returns the severity of the difference between two sequences, up to the length of the
// shorter, or "" if there is none.
func compareTypes(a, b data) (severity finding.Severity) {
	if a.has(journal.Opaque) || b.has(journal.Opaque) {
		return ""
	}
	left, right := cursor{data: a}, cursor{data: b}
	// Two periodic sequences that agree for the sum of their periods agree for ever.
	steps := 4 * (len(a.runs) + len(b.runs))
	for bytes := min(a.bytes(), b.bytes()); bytes > 0 && steps > 0; steps-- {
		x, y := left.run(), right.run()
		switch {
		case x.Name == y.Name:
		case x.Class == journal.Bytes || y.Class == journal.Bytes:
			return finding.Warning
		case x.Class == y.Class && x.Size == y.Size:
			severity = finding.Warning
		default:
			return finding.Error
		}
		n := min(left.left, right.left)
		left.take(n)
		right.take(n)
		bytes -= n * x.Size
	}
	return severity
}

// A mismatch is how two sides of a transfer differ.
type mismatch struct {
	severity finding.Severity
	code     string
	argument string
}

// compare allows the receiving side to be longer, unless the amounts must be exact.
func (w *World) compare(sent, received journal.Amount, exact bool) (m mismatch, found bool) {
	if sent == received || sent.Signature == 0 || received.Signature == 0 {
		return m, false
	}
	a, b := w.data(sent), w.data(received)
	types := compareTypes(a, b)
	switch {
	case types != finding.Error && (a.bytes() > b.bytes() || exact && a.bytes() < b.bytes()):
		return mismatch{finding.Error, "size_mismatch", "count"}, true
	case types != "":
		return mismatch{types, "type_mismatch", "datatype"}, true
	}
	return m, false
}

// in renames the argument as the sending or receiving call names it.
func (m mismatch) in(site *Site, sends bool) mismatch {
	call, counted := strings.ToLower(site.Call), m.argument == "count"
	is := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.Contains(call, name) })
	}
	side, arrays := "recv", is("alltoallv", "alltoallw", "gatherv")
	if sends {
		side, arrays = "send", is("alltoallv", "alltoallw", "scatterv")
	}
	switch {
	case counted && is("reduce_scatter_block"):
		m.argument = "recvcount"
	case counted && is("reduce_scatter"):
		m.argument = "recvcounts"
	case is("reduce_scatter", "replace") || !is("sendrecv", "gather", "scatter", "alltoall"):
	case counted && arrays:
		m.argument = side + "counts"
	case counted:
		m.argument = side + "count"
	case is("alltoallw"):
		m.argument = side + "types"
	default:
		m.argument = side + "type"
	}
	return m
}

func (m mismatch) fault(site *Site, format string, arguments ...any) Fault {
	message := fmt.Sprintf(format, arguments...)
	if m.severity == finding.Warning {
		message += "; the standard requires the same datatypes, though the bytes arrive intact here"
	}
	return Fault{Severity: m.severity, Code: m.code, Site: site, Argument: m.argument, Message: message}
}

func (c *comm) compareMessage(send, receive *operation) {
	w := c.world
	m, found := w.compare(send.Sent, receive.received, false)
	if !found || w.reported[faultKey{m.code, receive.rank.number, receive.site, send.site, false}] {
		return
	}
	f := m.in(receive.site, false).fault(receive.site, "rank %d sent %s with tag %d, but the receive is for %s",
		send.rank.number, w.data(send.Sent), send.tag, w.data(receive.received))
	f.Other, f.OtherRole = send.site, "sent"
	f.retracted = func() bool {
		return c.unreliable || send.rank.threads.race(send.Event, send.Peer, send.Tag) ||
			receive.rank.threads.race(receive.Event, int32(send.view.rank), send.Tag)
	}
	w.report(receive.rank.number, f)
}

func (r *Rank) compareTransfer(e *journal.Event) {
	w := r.world
	if m, found := w.compare(e.Sent, e.Received, false); found {
		m.argument = "target_" + m.argument
		w.report(r.number, m.fault(r.Site(e.Site), "the call transfers %s into a buffer for %s", w.data(e.Sent), w.data(e.Received)))
	}
}
