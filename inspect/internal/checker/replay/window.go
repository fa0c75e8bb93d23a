package replay

import (
	"fmt"

	"perch/inspect/internal/checker/journal"
	"perch/inspect/internal/finding"
)

const (
	maxEarlyAccesses = 256 // to a target whose window is not known yet
	maxEpochAccesses = 128 // to one target in one epoch, among which conflicts are sought
)

// window is the memory that each rank exposes.
type window struct {
	memory map[int]journal.Memory
	early  map[int][]access
}

// An access is a one-sided call, as its target sees it.
type access struct {
	*journal.Event
	origin *Rank
	epoch  *epoch // nil if unknown
}

// An epoch holds accesses to one target that nothing puts in order.
type epoch struct {
	accesses []access
	noPut    *Site // the fence at which the target asserted MPI_MODE_NOPUT
}

// A fence has the epochs that it opens, by target.
type fence struct{ epochs map[int]*epoch }

func (f *fence) epoch(target int) *epoch {
	if f.epochs[target] == nil {
		f.epochs[target] = new(epoch)
	}
	return f.epochs[target]
}

func (v *view) passFence(m *meeting, op *operation) {
	if m.fenced == nil {
		m.fenced = &fence{epochs: map[int]*epoch{}}
	}
	v.fence = m.fenced
	if op.Flags.Has(journal.CollectiveNoPut) {
		v.fence.epoch(op.rank.number).noPut = op.site
	}
}

// epochOf spans all origins between two fences. Otherwise it is one origin's,
// since any message may have put two origins in order.
func (v *view) epochOf(e *journal.Event, target int) *epoch {
	if e.Flags.Has(journal.AccessFenced) {
		if v.fence == nil || v.unfollowed {
			return nil
		}
		return v.fence.epoch(target)
	}
	if v.unflushed == nil {
		v.unflushed = map[int]*epoch{}
	}
	if e.Flags.Has(journal.AccessFirst) {
		v.unflushed[target] = new(epoch)
	}
	return v.unflushed[target]
}

// span returns the bytes of the target's window that the access touches.
func (a access) span(unit int64) (low, high int64) {
	m := a.Memory()
	low = m.Displacement*unit + m.First
	return low, low + m.Bytes
}

func (c *comm) expose(rank int, memory journal.Memory) {
	if c.window.memory == nil {
		c.window.memory = map[int]journal.Memory{}
	}
	c.window.memory[rank] = memory
	for _, a := range c.window.early[rank] {
		c.checkAccess(a, rank)
	}
	delete(c.window.early, rank)
}

func (v *view) access(origin *Rank, e *journal.Event) {
	target := v.translate(e.Peer)
	a := access{e, origin, v.epochOf(e, target)}
	if e.Memory().Bytes == 0 {
		return
	}
	if _, known := v.window.memory[target]; known {
		v.checkAccess(a, target)
		return
	}
	if v.window.early == nil {
		v.window.early = map[int][]access{}
	}
	if len(v.window.early[target]) < maxEarlyAccesses {
		v.window.early[target] = append(v.window.early[target], a)
	}
}

func (c *comm) checkAccess(a access, target int) {
	memory := c.window.memory[target]
	if low, high := a.span(memory.Unit); low < 0 || high > memory.Bytes {
		c.world.report(a.origin.number, Fault{
			Code: "window_range", Site: a.origin.Site(a.Site), Argument: "target_disp",
			Message: fmt.Sprintf("the call touches bytes %d to %d of rank %d's window, which has %d", low, high-1, target, memory.Bytes),
		})
	}
	if a.epoch == nil {
		return
	}
	if a.epoch.noPut != nil && a.Flags.Has(journal.AccessWrites) {
		c.world.report(a.origin.number, Fault{
			Code: "epoch", Site: a.origin.Site(a.Site), Argument: "target_rank", Other: a.epoch.noPut, OtherRole: "asserted",
			Message: fmt.Sprintf("the call writes to rank %d's window, whose fence had MPI_MODE_NOPUT", target),
		})
	}
	if !a.Flags.Has(journal.AccessDense) {
		return
	}
	for _, other := range a.epoch.accesses {
		if a.conflicts(other, memory.Unit) {
			c.reportConflict(a, other, target)
		}
	}
	if len(a.epoch.accesses) < maxEpochAccesses && !a.Flags.Has(journal.AccessRequested) {
		a.epoch.accesses = append(a.epoch.accesses, a)
	}
}

func (a access) conflicts(other access, unit int64) bool {
	low, high := a.span(unit)
	otherLow, otherHigh := other.span(unit)
	if low >= otherHigh || otherLow >= high {
		return false
	}
	both := a.Flags & other.Flags
	if !both.Has(journal.AccessAtomic) {
		return (a.Flags | other.Flags).Has(journal.AccessWrites)
	}
	// One origin's atomic calls are in order. Those of two must use the same operation.
	return a.origin != other.origin && both.Has(journal.AccessWrites) && a.Op != 0 && other.Op != 0 && a.Op != other.Op
}

// reportConflict only warns: since MPI 3.0 the outcome is undefined, but the program is not erroneous.
func (c *comm) reportConflict(a, other access, target int) {
	when := "with no flush or end of the epoch in between"
	if a.Flags.Has(journal.AccessFenced) {
		when = "between the same two fences"
	}
	c.world.report(a.origin.number, Fault{
		Severity: finding.Warning, Code: "window_conflict", Site: a.origin.Site(a.Site), Argument: "target_disp",
		Other: other.origin.Site(other.Site), OtherRole: "also accessed",
		Message: fmt.Sprintf("rank %d accesses the same memory of rank %d %s, so the result is undefined",
			other.origin.number, target, when),
	})
}
