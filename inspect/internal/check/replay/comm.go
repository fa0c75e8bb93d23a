package replay

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"perch/inspect/internal/check/journal"
	"perch/inspect/internal/hang/mpi/mpistate"
	"perch/inspect/internal/report/finding"
	"perch/inspect/internal/report/rankset"
)

// A comm is a communicator, a window or a file.
type comm struct {
	world   *World
	id      uint64
	model   mpistate.Comm
	modelID mpistate.CommID
	size    int // both groups together
	holders int // the members that have not freed it

	mailboxes   map[int]*mailbox   // by the receiver's world rank
	queued      int                // messages and receives in the mailboxes
	collectives queue[*collective] // those that some member has yet to call
	completed   uint64             // how many collectives all members have called
	window      *window            // nil unless it is a window

	// unfollowed is set once its traffic is no longer matched, and broken if that is because of an error.
	unfollowed, broken bool
	// unreliable is set if some messages may have been paired with the wrong receives.
	unreliable bool
	// outOfStep is set once members have called different collectives, so that later ones cannot be compared.
	outOfStep bool
	// mayHang is set after any mismatch that can make a collective hang.
	mayHang bool
}

// A view is a comm as one member sees it.
type view struct {
	*comm
	rank    int            // the member's, within its group
	peers   mpistate.Order // the group that its calls address
	side    int            // 0 or 1, for the two groups of an intercommunicator
	entered uint64         // how many collectives it has called
	epochs

	member                  int // its world rank
	ownMailbox, peerMailbox *mailbox
}

// AddComm defines a communicator. The rank must have joined a world.
func (r *Rank) AddComm(d journal.Comm) {
	c := r.world.comms[d.ID]
	if c == nil {
		c = &comm{world: r.world, id: d.ID, size: d.Local.Len() + d.Remote.Len(), mailboxes: map[int]*mailbox{}}
		c.model = mpistate.Comm{Context: d.ID, Name: d.Name, Local: d.Local, Remote: d.Remote}
		if d.Site != 0 {
			c.model.Name = fmt.Sprintf("the %s of %s", d.Name, r.Site(d.Site).Site)
		} else if d.Name == "MPI_COMM_WORLD" {
			c.model.Context = 0
		}
		if d.Name == "window" {
			c.window = &window{map[int]journal.Memory{}, map[int][]accessCheck{}, map[int][]access{}}
		}
		c.modelID, c.holders = c.model.ID(), c.size
		r.world.comms[d.ID] = c
	}
	v := &view{comm: c, rank: d.Rank, member: r.number, peers: c.model.Peers()}
	if d.Local.World(0) != c.model.Local.World(0) {
		v.side, v.peers = 1, c.model.Local
	}
	if c.window != nil {
		v.unflushed = map[int]*epoch{}
	}
	r.views[d.ID] = v
}

// translate returns a peer's world rank, or Any.
func (v *view) translate(peer int32) int {
	if world := v.peers.World(int(peer)); world >= 0 && world < len(v.world.ranks) {
		return world
	}
	return journal.Any
}

func (c *comm) String() string { return c.model.Name }

func (c *comm) inter() bool { return len(c.model.Remote) > 0 }

func (c *comm) release() {
	if c.holders--; c.holders == 0 && c.queued == 0 && c.collectives.len() == 0 {
		delete(c.world.comms, c.id)
	}
}

// unfollow stops matching on the communicator.
func (c *comm) unfollow(afterError bool) {
	if afterError && !c.unfollowed {
		c.matchRemaining()
	}
	c.broken = c.broken || afterError
	if c.unfollowed {
		return
	}
	c.unfollowed, c.mailboxes, c.queued, c.collectives = true, map[int]*mailbox{}, 0, queue[*collective]{}
	c.wakeMembers()
}

// maxQueued bounds the memory for operations that never find a partner.
const maxQueued = 1 << 20

func (c *comm) limit(op *operation) {
	if c.queued+c.collectives.len() <= maxQueued {
		return
	}
	c.unfollow(false)
	c.world.report(op.rank.number, Fault{
		Severity: finding.Note, Code: "not_checked", Site: op.site,
		Message: fmt.Sprintf("over %d operations on %s have no partner yet; its traffic is no longer compared", maxQueued, c),
	})
}

func (c *comm) wakeMembers() {
	for _, group := range []mpistate.Order{c.model.Local, c.model.Remote} {
		for _, member := range group.All() {
			c.world.wake(c.world.rank(member))
		}
	}
}

func (w *World) rank(number int) *Rank {
	if number < 0 || number >= len(w.ranks) {
		return nil
	}
	return w.ranks[number]
}

func (w *World) sortedComms() []*comm {
	return slices.SortedFunc(maps.Values(w.comms), func(a, b *comm) int { return cmp.Compare(a.id, b.id) })
}

// finalized reports whether the rank will communicate no more.
func (w *World) finalized(number int) bool {
	r := w.rank(number)
	return r != nil && (r.finalized || r.finalizing())
}

func (r *Rank) finalizing() bool {
	return slices.ContainsFunc(r.status.Waits, func(w journal.Wait) bool { return w.Mode == journal.WaitFinalize })
}

// reportIncomplete names the first collective that a member never called.
func (c *comm) reportIncomplete() {
	if c.outOfStep || c.collectives.len() == 0 {
		return
	}
	coll := *c.collectives.at(0)
	present := coll.present.Set()
	var absent rankset.Builder
	for member := range c.model.Members().Minus(present).All() {
		if c.world.finalized(member) {
			absent.Add(member)
		}
	}
	if ranks := absent.Set(); !ranks.IsZero() {
		c.world.report(coll.first.rank.number, Fault{
			Code: "collective_missing", Ranks: present, Site: coll.first.site,
			Message: fmt.Sprintf("%s reached MPI_Finalize without this collective on %s", ranks.Label(), c),
		})
	}
}
