package replay

import (
	"fmt"
	"slices"

	"perch/inspect/internal/check/journal"
	"perch/inspect/internal/report/finding"
)

// A rule decides whether two accesses in one epoch may have been ordered.
//
// Accesses of different ranks are compared by phase: the time from one blocking collective of the
// whole world to the next. Within a phase, two accesses count as ordered only if their ranks may have
// communicated.
type rule struct {
	ordered func(first, second *access) bool
	when    string
}

var (
	sameOrigin = &rule{
		func(_, _ *access) bool { return false },
		"with no flush or end of the epoch in between",
	}
	sameFences = &rule{
		func(first, second *access) bool {
			return first.local() && (first.origin == second.origin || second.mayFollow(first.began))
		},
		"between the same two fences",
	}
	// MPI_Win_complete completes reads, but writes are complete only at the target's MPI_Win_wait.
	sameExposure = &rule{
		func(first, second *access) bool {
			endsEarly := first.local() || !first.Flags.Has(journal.AccessWrites) || first.Flags.Has(journal.AccessFetches)
			return first.origin == second.origin || endsEarly && second.mayFollow(first.began)
		},
		"between the same MPI_Win_post and MPI_Win_wait",
	}
	sharedLocks = &rule{
		func(first, second *access) bool {
			return first.origin == second.origin || second.mayFollow(first.ended) || first.ended == second.began && !first.sentNothing
		},
		"with no exclusive lock, and no flush and message or collective in between",
	}
)

// mayFollow reports whether the access may have waited for something that another rank did in a phase.
func (a *access) mayFollow(phase uint64) bool {
	return phase == 0 || a.began == 0 || a.began > phase || a.began == phase && a.afterReceive()
}

// conflictsWith reports whether the outcome depends on the order of two overlapping accesses, which
// start apart bytes from each other.
func (a *access) conflictsWith(other *access, apart int64) bool {
	both, writes := a.Flags&other.Flags, (a.Flags | other.Flags).Has(journal.AccessWrites)
	if !both.Has(journal.AccessAtomic) {
		return writes
	}
	// One origin's atomic calls are in order. Those of two must use the same elements and operation.
	if a.origin == other.origin {
		return false
	}
	class, size := a.Element()
	otherClass, otherSize := other.Element()
	if writes && size != 0 && otherSize != 0 && (class != otherClass || size != otherSize || apart%size != 0) {
		return true
	}
	return both.Has(journal.AccessWrites) && a.Op != 0 && other.Op != 0 && a.Op != other.Op
}

// reaches reports whether the access touches the byte at this offset from its start.
func (a *access) reaches(offset int64) bool {
	return offset < a.Contiguous() && (a.filled == nil || offset < *a.filled)
}

func (c *comm) findConflicts(t accessCheck, unit int64) {
	a := &t.access
	low, _ := a.span(unit)
	for i := range t.earlier {
		other := &t.earlier[i]
		otherLow, _ := other.span(unit)
		if apart := otherLow - low; a.overlaps(other, apart) && a.conflictsWith(other, apart) && !t.rule.ordered(a, other) && !t.rule.ordered(other, a) {
			c.reportConflict(*a, *other, apart, t.rule)
		}
	}
}

func (a *access) overlaps(other *access, apart int64) bool {
	return a.reaches(max(apart, 0)) && other.reaches(max(-apart, 0))
}

// reportConflict only warns: since MPI 3.0 the outcome is undefined, but the program is not erroneous.
func (c *comm) reportConflict(a, other access, apart int64, rule *rule) {
	// The finding must not depend on which of the two was replayed first.
	if other.local() || !a.local() && a.origin != other.origin && a.site().Line < other.site().Line {
		a, other, apart = other, a, -apart
	}
	if c.world.reported[faultKey{"window_conflict", a.origin.number, a.site(), other.site(), false}] {
		return
	}
	f := Fault{Severity: finding.Warning, Code: "window_conflict", Site: a.site(), Other: other.site(), OtherRole: "also accessed"}
	f.retracted = func() bool { return !a.overlaps(&other, apart) }
	if a.local() {
		f.Message = fmt.Sprintf("the buffer is in a window, where rank %d accesses the same memory %s, so the result is undefined", other.origin.number, rule.when)
	} else {
		f.Argument = "target_disp"
		f.Message = fmt.Sprintf("rank %d accesses the same memory of rank %d %s, so the result is undefined", other.origin.number, a.target, rule.when)
	}
	if rule == sharedLocks {
		f.Message += ", unless the ranks take turns by means outside MPI"
	}
	c.world.report(a.origin.number, f)
}

// A completion is a completed access whose rank has sent nothing since.
type completion struct {
	access
	window *comm
}

func (r *Rank) noteComplete(window *comm, a access) {
	if a.began == 0 || a.Flags.Has(journal.AccessStarted) || a.Context().Has(journal.ContextExclusive) {
		return
	}
	if len(r.completions) == maxEpochAccesses {
		r.checkCompletions(false)
	}
	a.ended = r.phase
	r.completions = append(r.completions, completion{a, window})
}

func (r *Rank) checkCompletions(sentNothing bool) {
	for _, c := range r.completions {
		c.sentNothing = sentNothing
		latest := c.window.window.passive[c.target]
		c.window.checkAccess(accessCheck{c.access, latest, sharedLocks})
		c.window.window.passive[c.target] = append(latest[max(len(latest)-maxEpochAccesses, 0):], c.access)
	}
	r.completions = r.completions[:0]
}

func (v *view) flush(r *Rank, e *journal.Event) {
	if e.Flags.Has(journal.FlushAfterSend) {
		r.checkCompletions(false)
	}
	if e.Peer != journal.Any {
		v.flushTarget(r, e, v.translate(e.Peer))
		return
	}
	for target := range v.unflushed {
		v.flushTarget(r, e, target)
	}
}

// flushTarget completes the accesses to one target. A local flush does not complete those that only write.
func (v *view) flushTarget(r *Rank, e *journal.Event, target int) {
	open := v.unflushed[target]
	if open == nil {
		return
	}
	delete(v.unflushed, target)
	complete := func(a access) bool { return !e.Flags.Has(journal.FlushLocal) || a.Flags.Has(journal.AccessFetches) }
	for _, a := range open.accesses {
		if complete(a) && !e.Flags.Has(journal.FlushThreaded) {
			r.noteComplete(v.comm, a)
		}
	}
	if e.Flags.Has(journal.FlushLocal) {
		v.unflushed[target] = &epoch{accesses: slices.DeleteFunc(slices.Clone(open.accesses), complete)}
	}
}

// enterPhase begins a new phase at a blocking collective of the whole world.
func (r *Rank) enterPhase(op *operation) {
	r.checkCompletions(!op.Flags.Has(journal.CollectiveAfterSend))
	coll := op.collective
	if coll == nil || coll.outOfStep {
		r.phase = 0
		return
	}
	if coll.phase == 0 {
		r.world.phases++
		coll.phase = r.world.phases
	}
	r.phase = coll.phase
	for _, lock := range r.locks {
		coll.hold(lock)
	}
}
