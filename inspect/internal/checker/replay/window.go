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
	fence  *meeting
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
	a, target := access{e, origin, v.fence}, v.translate(e.Peer)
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
	if a.fence == nil || !a.Flags.Has(journal.AccessFenced) || !a.Flags.Has(journal.AccessDense) {
		return
	}
	if a.fence.accesses == nil {
		a.fence.accesses = map[int][]access{}
	}
	earlier := a.fence.accesses[target]
	for _, other := range earlier {
		if a.conflicts(other, memory.Unit) {
			c.reportConflict(a, other, target)
		}
	}
	if len(earlier) < maxEpochAccesses {
		a.fence.accesses[target] = append(earlier, a)
	}
}

func (a access) conflicts(other access, unit int64) bool {
	low, high := a.span(unit)
	otherLow, otherHigh := other.span(unit)
	return low < otherHigh && otherLow < high &&
		(a.Flags | other.Flags).Has(journal.AccessWrites) && !(a.Flags & other.Flags).Has(journal.AccessAtomic)
}

// reportConflict only warns: since MPI 3.0 the outcome is undefined, but the program is not erroneous.
func (c *comm) reportConflict(a, other access, target int) {
	c.world.report(a.origin.number, Fault{
		Severity: finding.Warning, Code: "window_conflict", Site: a.origin.Site(a.Site), Argument: "target_disp",
		Other: other.origin.Site(other.Site), OtherRole: "also accessed",
		Message: fmt.Sprintf("rank %d accesses the same memory of rank %d between the same two fences, so the result is undefined",
			other.origin.number, target),
	})
}
