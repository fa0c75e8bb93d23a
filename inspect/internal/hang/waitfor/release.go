package waitfor

import (
	"slices"

	"perch/inspect/internal/hang/mpistate"
	"perch/inspect/internal/report/rankset"
)

// A standard is how a pass treats what is not known.
type standard bool

const (
	proving    standard = true
	suspecting standard = false
)

// canAct reports whether the ranks of g may act without anyone's help.
func (s standard) canAct(g *mpistate.Group) bool {
	switch g.Phase {
	case mpistate.Outside:
		return true
	case mpistate.Finished, mpistate.Dead:
		return false
	case mpistate.Inside:
		if s == proving {
			return g.Progress != mpistate.Stalled || len(g.Doubts) > 0 || len(g.Calls) == 0
		}
		return g.Progress == mpistate.Moving
	}
	return s == proving
}

// A gate opens once enough of its inputs have. The first gates are the ranks.
type gate = int32

// A network is an AND/OR graph of gates.
type network struct {
	needs   []int32
	outputs [][]gate
}

func (n *network) add(need int) gate {
	n.needs, n.outputs = append(n.needs, int32(need)), append(n.outputs, nil)
	return gate(len(n.needs) - 1)
}

func (n *network) connect(from, to gate) { n.outputs[from] = append(n.outputs[from], to) }

// over returns a gate that opens when need of the ranks have.
func (n *network) over(ranks rankset.Set, need int) gate {
	g := n.add(need)
	for rank := range ranks.All() {
		n.connect(gate(rank), g)
	}
	return g
}

func (n *network) settle() {
	var opened []gate
	for g, need := range n.needs {
		if need == 0 {
			opened = append(opened, gate(g))
		}
	}
	for len(opened) > 0 {
		g := opened[len(opened)-1]
		opened = opened[:len(opened)-1]
		for _, next := range n.outputs[g] {
			if n.needs[next]--; n.needs[next] == 0 {
				opened = append(opened, next)
			}
		}
	}
}

// release is one pass.
type release struct {
	*analysis
	network
	standard standard
	open     gate // needs nothing
	active   rankset.Set
	// unplaced ranks may be inside any collective.
	unplaced rankset.Set
	busy     map[mpistate.CommID]bool
	anyOf    map[side]gate
	joint    map[meetingKey]gate
	allOf    map[mpistate.CommID]int // how many gates need each absent member
}

// stuck returns the waiting ranks that nothing releases.
func (a *analysis) stuck(s standard) rankset.Set {
	r := &release{
		analysis: a, standard: s, active: a.where(s.canAct), busy: a.busyComms(),
		anyOf: map[side]gate{}, joint: map[meetingKey]gate{}, allOf: map[mpistate.CommID]int{},
	}
	r.unplaced = a.unseen.Union(a.where(func(g *mpistate.Group) bool {
		return slices.ContainsFunc(collectivesOf(g), func(op *mpistate.Op) bool { return op.Comm == "" })
	}))
	r.needs, r.outputs = slices.Repeat([]int32{1}, a.Size), make([][]gate, a.Size)
	r.open = r.add(0)
	for rank := range r.active.All() {
		r.needs[rank] = 0
	}
	waiting := a.inPhase(mpistate.Inside).Minus(r.active)
	for rank := range waiting.All() {
		for _, call := range a.groupOf[rank].Calls {
			r.connect(r.call(rank, call), gate(rank))
		}
	}
	r.settle()

	var stuck rankset.Builder
	for rank := range waiting.All() {
		if r.needs[rank] > 0 {
			stuck.Add(rank)
		}
	}
	if s == suspecting && r.active.IsZero() && waiting.IsZero() {
		// Nobody waits for a message, yet nobody gets anywhere.
		return a.where(func(g *mpistate.Group) bool {
			return g.Phase == mpistate.Stopped || g.Progress == mpistate.Stalled
		})
	}
	return stuck.Set()
}

func (r *release) call(rank int, call mpistate.Call) gate {
	need := len(call.Waits)
	switch {
	case need == 0 && r.standard == proving:
		return r.open
	case need == 0:
		return r.anyMember(side{})
	case need == 1:
		return r.wait(rank, &call.Waits[0])
	case call.Any:
		need = 1
	}
	g := r.add(need)
	for i := range call.Waits {
		r.connect(r.wait(rank, &call.Waits[i]), g)
	}
	return g
}

func (r *release) wait(rank int, op *mpistate.Op) gate {
	if op.Kind == mpistate.Collective {
		key := r.keyOf(op)
		if _, ok := r.joint[key]; !ok {
			r.joint[key] = r.collective(key)
		}
		return r.joint[key]
	}
	if r.standard == proving && (mayLeaveJob(op) || r.hasPartner(rank, op) || r.mayBeInTransfer(rank, op)) {
		return r.open
	}
	if peer := r.peer(rank, op); peer >= 0 {
		return gate(peer)
	}
	return r.anyMember(r.sideFacing(rank, op.Comm))
}

// mayLeaveJob reports whether the peer could be a spawned or connected process.
func mayLeaveJob(op *mpistate.Op) bool { return op.Comm == "" && op.Peer < 0 }

// maxExact bounds the work when the ranks of a communicator are in very many
// different collectives. Beyond it, any member is taken to release one.
const maxExact = 32

func (r *release) collective(key meetingKey) gate {
	m := r.byKey[key]
	comm, known := r.Comms[key.comm]
	synchronises := r.options.Strict || synchronising[key.name] && len(comm.Remote) == 0
	if r.standard == proving && (!known || r.busy[key.comm] || m.absent.IsZero()) {
		return r.open
	}
	// Without counts, an absent rank may have left already, and a rank that
	// is still at work inside may be all that the others wait for.
	lagging := m.present.Intersect(r.active)
	if r.standard == proving {
		lagging = lagging.Union(m.absent.Intersect(r.unplaced))
	}
	if key.sequence == 0 && !lagging.IsZero() {
		return r.open
	}
	if synchronises && !m.absent.IsZero() && r.allOf[key.comm] < maxExact {
		r.allOf[key.comm]++
		return r.over(m.absent, m.absent.Len())
	}
	return r.anyMember(side{comm: key.comm})
}

func (r *release) anyMember(s side) gate {
	if _, ok := r.anyOf[s]; !ok {
		r.anyOf[s] = r.over(r.ranksOf(s), 1)
	}
	return r.anyOf[s]
}

// A side is a communicator's members, or one group of an intercommunicator.
type side struct {
	comm          mpistate.CommID
	local, remote bool
}

// sideFacing returns the ranks that a wildcard of this rank stands for.
func (a *analysis) sideFacing(rank int, id mpistate.CommID) side {
	comm := a.Comms[id]
	if len(comm.Remote) == 0 {
		return side{comm: id}
	}
	inLocal := comm.Local.Index(rank) >= 0
	return side{comm: id, local: !inLocal, remote: inLocal}
}

func (a *analysis) ranksOf(s side) rankset.Set {
	members, known := a.members[s.comm]
	switch {
	case !known:
		return rankset.Range(0, a.Size-1)
	case s.local:
		return members.Intersect(a.Comms[s.comm].Local.Set())
	case s.remote:
		return members.Intersect(a.Comms[s.comm].Remote.Set())
	}
	return members
}
