package replay

import (
	"fmt"
	"slices"

	"perch/inspect/internal/checker/journal"
	"perch/inspect/internal/report/finding"
)

// A rule says whether two accesses that an epoch holds may yet have been in order.
//
// Between ranks it goes by phases, the stretches from one blocking collective of
// the whole world to the next. Within a phase, one rank can come after another
// only if word has passed between them.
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
	// Only what reads is complete at its origin's MPI_Win_complete.
	sameExposure = &rule{
		func(first, second *access) bool {
			endsEarly := first.local() || !first.Flags.Has(journal.AccessWrites) || first.Flags.Has(journal.AccessFetches)
			return first.origin == second.origin || endsEarly && second.mayFollow(first.began)
		},
		"between the same MPI_Win_post and MPI_Win_wait",
	}
	sharedLocks = &rule{
		func(first, second *access) bool {
			return first.origin == second.origin || second.mayFollow(first.ended) || first.ended == second.began && !first.silent
		},
		"with no exclusive lock, and no flush and message or collective in between",
	}
)

// mayFollow reports whether the access may have waited for something that another rank did in a phase.
func (a *access) mayFollow(phase uint64) bool {
	return phase == 0 || a.began == 0 || a.began > phase || a.began == phase && a.informed()
}

// clashes reports whether the outcome depends on the order of two accesses to the same bytes, which begin so far apart.
func (a *access) clashes(other *access, apart int64) bool {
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

// reaches reports whether the access touches the byte so far from its first.
func (a *access) reaches(offset int64) bool {
	return offset < a.Solid() && (a.filled == nil || offset < *a.filled)
}

func (c *comm) seekConflicts(t trial, unit int64) {
	a := &t.access
	low, _ := a.span(unit)
	for i := range t.earlier {
		other := &t.earlier[i]
		otherLow, _ := other.span(unit)
		if apart := otherLow - low; a.meets(other, apart) && a.clashes(other, apart) && !t.rule.ordered(a, other) && !t.rule.ordered(other, a) {
			c.reportConflict(*a, *other, apart, t.rule)
		}
	}
}

func (a *access) meets(other *access, apart int64) bool {
	return a.reaches(max(apart, 0)) && other.reaches(max(-apart, 0))
}

// reportConflict only warns: since MPI 3.0 the outcome is undefined, but the program is not erroneous.
func (c *comm) reportConflict(a, other access, apart int64, rule *rule) {
	// Which of the two was replayed first must not show.
	if other.local() || !a.local() && a.origin != other.origin && a.site().Line < other.site().Line {
		a, other, apart = other, a, -apart
	}
	if c.world.reported[faultKey{"window_conflict", a.origin.number, a.site(), other.site(), false}] {
		return
	}
	f := Fault{Severity: finding.Warning, Code: "window_conflict", Site: a.site(), Other: other.site(), OtherRole: "also accessed"}
	f.void = func() bool { return !a.meets(&other, apart) }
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

// A completion is an access that is complete, and whose origin has been silent since.
type completion struct {
	access
	window *comm
}

func (r *Rank) noteComplete(window *comm, a access) {
	if a.began == 0 || a.Flags.Has(journal.AccessStarted) || a.Standing().Has(journal.StandingExclusive) {
		return
	}
	if len(r.completions) == maxEpochAccesses {
		r.judgeCompletions(false)
	}
	a.ended = r.phase
	r.completions = append(r.completions, completion{a, window})
}

func (r *Rank) judgeCompletions(silent bool) {
	for _, c := range r.completions {
		c.silent = silent
		latest := c.window.window.passive[c.target]
		c.window.try(trial{c.access, latest, sharedLocks})
		c.window.window.passive[c.target] = append(latest[max(len(latest)-maxEpochAccesses, 0):], c.access)
	}
	r.completions = r.completions[:0]
}

func (v *view) flush(r *Rank, e *journal.Event) {
	if e.Flags.Has(journal.FlushSpoke) {
		r.judgeCompletions(false)
	}
	if e.Peer != journal.Any {
		v.flushTarget(r, e, v.translate(e.Peer))
		return
	}
	for target := range v.unflushed {
		v.flushTarget(r, e, target)
	}
}

// flushTarget leaves, after a local flush, what only writes: that may still be on its way.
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

// enterPhase follows a collective that begins one.
func (r *Rank) enterPhase(op *operation) {
	r.judgeCompletions(!op.Flags.Has(journal.CollectiveSpoke))
	m := op.meeting
	if m == nil || m.disagreed {
		r.phase = 0
		return
	}
	if m.phase == 0 {
		r.world.phases++
		m.phase = r.world.phases
	}
	r.phase = m.phase
	for _, lock := range r.locks {
		m.hold(lock)
	}
}
