package replay

import (
	"fmt"
	"math"

	"perch/inspect/internal/check/journal"
)

const (
	maxDeferredChecks = 256 // accesses to a target whose window has not been read yet
	maxEpochAccesses  = 128 // accesses per target and epoch that are checked for conflicts
)

// window is the memory that each rank exposes, by world rank.
type window struct {
	memory   map[int]journal.Memory
	deferred map[int][]accessCheck
	passive  map[int][]access // the latest completed accesses under locks
}

// epochs holds one member's open epochs on a window.
type epochs struct {
	fence     *fence         // the fence that opened the current epoch
	exposure  *epoch         // opened by its MPI_Win_post
	unflushed map[int]*epoch // its own accesses by target, under a lock or after MPI_Win_start
}

// An access is a one-sided call as its target sees it, or a call whose buffer is in the rank's own window.
type access struct {
	*journal.Event
	origin *Rank
	target int
	// The phases in which it began and, under a lock, was completed; 0 if unknown.
	began, ended uint64
	// sentNothing is set if its rank sent nothing from its completion to the end of that phase.
	sentNothing bool
	// filled is, for a receive, how many bytes it may write. It is lowered once the message is known.
	filled *int64
}

// An epoch holds accesses to one target that no synchronization of the window puts in order.
type epoch struct {
	accesses []access
	noPut    *Site // where the target asserted MPI_MODE_NOPUT
}

// A fence has the epochs that it opens, by target.
type fence struct{ epochs map[int]*epoch }

func epochIn(epochs map[int]*epoch, target int) *epoch {
	if epochs[target] == nil {
		epochs[target] = new(epoch)
	}
	return epochs[target]
}

func (v *view) enterFence(coll *collective, op *operation) {
	if coll.fenced == nil {
		coll.fenced = &fence{epochs: map[int]*epoch{}}
	}
	v.fence = coll.fenced
	if op.Flags.Has(journal.CollectiveNoPut) {
		epochIn(v.fence.epochs, op.rank.number).noPut = op.site
	}
}

// noteEpochMessage handles the messages that stand for MPI_Win_post and MPI_Win_start. They carry the
// epochs of both sides, which are merged when the two are paired.
func (v *view) noteEpochMessage(op *operation) {
	switch {
	case op.Kind == journal.Receive && op.tag == journal.TagComplete:
		v.exposure = new(epoch)
	case op.Kind == journal.Receive:
		op.epoch = new(epoch)
		v.unflushed[op.peer] = op.epoch
	case op.tag == journal.TagPost && v.exposure != nil:
		if op.epoch = v.exposure; op.Flags.Has(journal.SendNoPut) {
			op.epoch.noPut = op.site
		}
	}
}

func (c *comm) pairEpochs(post, start *operation) {
	if (post.Flags ^ start.Flags).Has(journal.EpochUnchecked) {
		c.world.report(start.rank.number, Fault{
			Code: "epoch", Site: start.site, Argument: "assert", Other: post.site, OtherRole: "posted",
			Message: fmt.Sprintf("only one of this call and rank %d's MPI_Win_post asserts MPI_MODE_NOCHECK; both must or neither", post.rank.number),
		})
	}
	for _, a := range start.epoch.accesses {
		c.addAccess(post.epoch, a, sameExposure)
	}
}

func (c *comm) expose(rank int, memory journal.Memory) {
	c.window.memory[rank] = memory
	for _, t := range c.window.deferred[rank] {
		c.checkAccess(t)
	}
	delete(c.window.deferred, rank)
}

func (v *view) access(origin *Rank, e *journal.Event) {
	a := access{Event: e, origin: origin, target: v.translate(e.Peer), began: origin.phase}
	if e.Context().Has(journal.ContextThreaded) {
		a.began = 0
	}
	if e.Memory().Bytes == 0 || v.window == nil {
		return
	}
	if e.Flags.Has(journal.AccessReceives) {
		if origin.filling[e.Slot] == nil {
			origin.filling[e.Slot] = new(int64(math.MaxInt64))
		}
		a.filled = origin.filling[e.Slot]
	}
	v.checkAccess(accessCheck{access: a})
	fenced := e.Flags.Has(journal.AccessFenced)
	if fenced && v.fence != nil && !v.unfollowed {
		v.addAccess(epochIn(v.fence.epochs, a.target), a, sameFences)
	}
	switch {
	case a.local():
		if e.Context().Has(journal.ContextPosted) && v.exposure != nil {
			v.addAccess(v.exposure, a, sameExposure)
		}
		origin.noteComplete(v.comm, a)
	case !fenced:
		v.addAccess(epochIn(v.unflushed, a.target), a, sameOrigin)
	}
}

func (c *comm) addAccess(e *epoch, a access, rule *rule) {
	if e.noPut != nil && a.Flags.Has(journal.AccessWrites) && !a.local() {
		c.world.report(a.origin.number, Fault{
			Code: "epoch", Site: a.site(), Argument: "target_rank", Other: e.noPut, OtherRole: "asserted",
			Message: fmt.Sprintf("the call writes to rank %d's window, which asserted MPI_MODE_NOPUT", a.target),
		})
	}
	c.checkAccess(accessCheck{a, e.accesses, rule})
	// A request-based fetch delivers its data at an unknown time.
	const unfollowable = journal.AccessRequested | journal.AccessFetches
	if len(e.accesses) < maxEpochAccesses && a.Flags&unfollowable != unfollowable {
		e.accesses = append(e.accesses, a)
	}
}

// An accessCheck compares an access with earlier ones by a rule or, without a rule, with the window's size.
type accessCheck struct {
	access
	earlier []access
	rule    *rule
}

func (c *comm) checkAccess(t accessCheck) {
	memory, known := c.window.memory[t.target]
	switch {
	case !known && len(c.window.deferred[t.target]) < maxDeferredChecks:
		c.window.deferred[t.target] = append(c.window.deferred[t.target], t)
	case !known:
	case t.rule != nil:
		c.findConflicts(t, memory.Unit)
	case memory.Bytes != journal.Dynamic:
		if low, high := t.span(memory.Unit); low < 0 || high > memory.Bytes {
			c.world.report(t.origin.number, Fault{
				Code: "window_range", Site: t.site(), Argument: "target_disp",
				Message: fmt.Sprintf("the call touches bytes %d to %d of rank %d's window, which has %d", low, high-1, t.target, memory.Bytes),
			})
		}
	}
}

// span returns the bytes of the target's window that the access touches.
func (a *access) span(unit int64) (low, high int64) {
	m := a.Memory()
	low = m.Displacement*unit + m.First
	return low, low + m.Bytes
}

func (a *access) site() *Site        { return a.origin.Site(a.Site) }
func (a *access) local() bool        { return a.Context().Has(journal.ContextLocal) }
func (a *access) afterReceive() bool { return a.Context().Has(journal.ContextAfterReceive) }
