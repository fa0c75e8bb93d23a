package mpi

import (
	"cmp"
	"maps"
	"slices"

	"perch/inspect/internal/hang/mpi/mpistate"
	"perch/inspect/internal/report/rankset"
)

// synchronising lists the blocking collectives that no member can leave before
// all have entered. Any other may be left earlier.
var synchronising = map[string]bool{
	"MPI_Barrier": true, "MPI_Allreduce": true, "MPI_Allgather": true, "MPI_Alltoall": true,
	"MPI_Reduce_scatter_block": true, "MPI_Comm_dup": true, "MPI_Comm_dup_with_info": true,
	"MPI_Comm_split": true, "MPI_Comm_split_type": true,
}

// A collectiveKey identifies a collective operation.
type collectiveKey struct {
	comm     mpistate.CommID
	name     string
	root     int
	sequence uint64
}

// participants are the ranks of one collective operation.
type participants struct {
	present rankset.Set // the ranks that are in it
	absent  rankset.Set // members neither in it nor known to be past it
}

type collectiveIndex struct {
	members map[mpistate.CommID]rankset.Set
	byKey   map[collectiveKey]participants
	// roots supplies a collective's root for ranks whose root argument is unknown.
	roots map[collectiveKey]int
}

func rootless(op *mpistate.Op) collectiveKey {
	return collectiveKey{op.Comm, op.Name, mpistate.Unknown, op.Sequence}
}

func (m *collectiveIndex) keyOf(op *mpistate.Op) collectiveKey {
	key := rootless(op)
	if op.Root >= 0 {
		key.root = op.Root
	} else if root, ok := m.roots[key]; ok {
		key.root = root
	}
	return key
}

// learnRoots notes the root of each collective whose known roots agree.
func (m *collectiveIndex) learnRoots(job *mpistate.Job) {
	m.roots = map[collectiveKey]int{}
	for i := range job.Groups {
		for _, op := range collectivesOf(&job.Groups[i]) {
			root, seen := m.roots[rootless(op)]
			switch {
			case op.Root < 0:
			case seen && root != op.Root:
				m.roots[rootless(op)] = mpistate.Unknown
			default:
				m.roots[rootless(op)] = op.Root
			}
		}
	}
}

func collectivesOf(g *mpistate.Group) []*mpistate.Op {
	return slices.DeleteFunc(slices.Collect(g.Ops()), func(op *mpistate.Op) bool { return op.Kind != mpistate.Collective })
}

func addTo[K comparable](sets map[K]*rankset.Builder, key K, ranks rankset.Set) {
	if sets[key] == nil {
		sets[key] = new(rankset.Builder)
	}
	sets[key].AddSet(ranks)
}

func indexCollectives(job *mpistate.Job) *collectiveIndex {
	m := &collectiveIndex{members: map[mpistate.CommID]rankset.Set{}, byKey: map[collectiveKey]participants{}}
	for id, comm := range job.Comms {
		m.members[id] = comm.Members().Intersect(rankset.Range(0, job.Size-1))
	}
	m.learnRoots(job)
	present := map[collectiveKey]*rankset.Builder{}
	for i := range job.Groups {
		for _, op := range collectivesOf(&job.Groups[i]) {
			addTo(present, m.keyOf(op), job.Groups[i].Ranks)
		}
	}
	passed := passedRanks(job)
	for key, builder := range present {
		ranks := builder.Set()
		m.byKey[key] = participants{present: ranks, absent: m.members[key.comm].Minus(ranks).Minus(passed(key))}
	}
	return m
}

// passedRanks returns a function that gives the ranks whose counts show them
// to have left a collective.
func passedRanks(job *mpistate.Job) func(collectiveKey) rankset.Set {
	left := map[mpistate.CommID]map[uint64]*rankset.Builder{}
	for i := range job.Groups {
		g := &job.Groups[i]
		open := collectivesOf(g)
		for comm, count := range g.Entered {
			if slices.ContainsFunc(open, func(op *mpistate.Op) bool { return op.Comm == comm && op.Sequence == count }) {
				count--
			}
			if left[comm] == nil {
				left[comm] = map[uint64]*rankset.Builder{}
			}
			addTo(left[comm], count, g.Ranks)
		}
	}
	return func(key collectiveKey) rankset.Set {
		var ranks rankset.Builder
		for count, set := range left[key.comm] {
			if key.sequence > 0 && count >= key.sequence {
				ranks.AddSet(set.Set())
			}
		}
		return ranks.Set()
	}
}

// CommCollectives is who is in which collective on one communicator.
type CommCollectives struct {
	Comm    mpistate.CommID
	Started []Started
}

// Started is one collective operation and the ranks that are in it.
type Started struct {
	Op      mpistate.Op
	Present rankset.Set
}

// CollectivesInProgress lists the communicators that have a collective in progress, the
// world first. Collectives on unknown communicators come last.
func CollectivesInProgress(job *mpistate.Job) []CommCollectives {
	m := indexCollectives(job)
	byComm := map[mpistate.CommID][]Started{}
	for key, ranks := range m.byKey {
		op := mpistate.CollectiveOp(key.name, key.comm)
		op.Root, op.Sequence = key.root, key.sequence
		byComm[key.comm] = append(byComm[key.comm], Started{op, ranks.present})
	}
	ids := slices.SortedFunc(maps.Keys(byComm), func(x, y mpistate.CommID) int {
		return cmp.Or(
			cmp.Compare(m.members[y].Len(), m.members[x].Len()),
			cmp.Compare(job.Comms[x].Context, job.Comms[y].Context),
			cmp.Compare(m.members[x].First(), m.members[y].First()))
	})
	var list []CommCollectives
	for _, id := range ids {
		slices.SortFunc(byComm[id], func(x, y Started) int { return cmp.Compare(x.Present.First(), y.Present.First()) })
		list = append(list, CommCollectives{id, byComm[id]})
	}
	return list
}
