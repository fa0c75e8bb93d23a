package replay

import (
	"fmt"
	"slices"
	"time"

	"perch/inspect/internal/check/journal"
	"perch/inspect/internal/hang/mpi/mpistate"
)

const (
	maxHeldLocks     = 256 // per kind, compared in one collective
	maxListedHolders = 64  // listed individually in a wait for a lock
)

// lock starts an operation that lasts until the call that releases the lock has returned. Its peer is
// its target, or Any for all. When the lock is granted is unknown: libraries may delay that until the
// release.
func (r *Rank) lock(op *operation) {
	r.locks = append(r.locks, op)
}

func (r *Rank) unlock(op *operation) {
	r.locks = slices.DeleteFunc(r.locks, func(lock *operation) bool { return lock == op })
}

func (op *operation) excludes(other *operation) bool {
	return op.rank != other.rank && op.view.comm == other.view.comm && (op.Flags | other.Flags).Has(journal.LockExclusive) &&
		(op.peer == other.peer || op.peer == journal.Any || other.peer == journal.Any)
}

// hold records a lock that a rank holds during the collective. Two conflicting
// locks cannot both have been granted.
func (coll *collective) hold(lock *operation) {
	own, conflicting := &coll.sharedLocks, coll.exclusiveLocks
	if lock.Flags.Has(journal.LockExclusive) {
		own, conflicting = &coll.exclusiveLocks, slices.Concat(coll.exclusiveLocks, coll.sharedLocks)
	}
	if i := slices.IndexFunc(conflicting, lock.excludes); i >= 0 {
		coll.reportLockConflict(lock, conflicting[i])
		coll.reportLockConflict(conflicting[i], lock)
	}
	if len(*own) < maxHeldLocks {
		*own = append(*own, lock)
	}
}

func (coll *collective) reportLockConflict(lock, other *operation) {
	both := fmt.Sprintf("this rank and rank %d have locks on rank %d that exclude each other, and both keep them during %s",
		other.rank.number, max(lock.peer, other.peer), coll.first.site.Call)
	f := Fault{Site: lock.site, Other: other.site, OtherRole: "also locked"}
	switch {
	case lock.Flags.Has(journal.LockUnchecked):
		f.Code, f.Argument, f.Message = "epoch", "assert", "assert has MPI_MODE_NOCHECK, but "+both
	case other.Flags.Has(journal.LockUnchecked):
		return
	default:
		f.Code, f.Advice = "potential_deadlock", "unlock before the collective, or take shared locks"
		f.Message = "this can deadlock: " + both + ". The run went on only because MPI delayed taking a lock"
	}
	coll.world.report(lock.rank.number, f)
}

// lockWaits returns the ranks of which one must release a lock before the call
// can return, or nil if something else may be holding it up.
func (r *Rank) lockWaits(wait journal.Wait, comms mpistate.Comms) (waits []mpistate.Op) {
	for _, slot := range wait.Slots {
		lock := r.slots.get(slot)
		if lock == nil || lock.Kind != journal.Lock || lock.view.unfollowed || !lock.targetsInMPI(r.status) {
			return nil
		}
		if lock.Flags.Has(journal.LockUnchecked) {
			continue
		}
		for _, holder := range lock.conflictingRanks() {
			if waits = append(waits, mpistate.Message(mpistate.Lock, lock.view.addTo(comms), holder, mpistate.NoTag)); len(waits) > maxListedHolders {
				waits[0].Peer = mpistate.Any
				return waits[:1]
			}
		}
	}
	return waits
}

// targetsInMPI reports whether the lock's targets have also been waiting in MPI for a while, and so
// could have granted it.
func (op *operation) targetsInMPI(own journal.Status) bool {
	const longEnough = 3 * time.Second
	for _, target := range op.view.peers.All() {
		if op.peer != journal.Any && op.peer != target {
			continue
		}
		r := op.rank.world.rank(target)
		if r == nil || r.status.Still < min(own.Still/2, longEnough) || !slices.ContainsFunc(r.status.Waits, journal.Wait.Blocks) {
			return false
		}
	}
	return true
}

func (op *operation) conflictingRanks() (ranks []int) {
	for _, member := range op.view.peers.All() {
		if r := op.rank.world.rank(member); r != nil && slices.ContainsFunc(r.locks, op.excludes) {
			ranks = append(ranks, member)
		}
	}
	return ranks
}
