package mpistate

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"iter"

	"perch/inspect/internal/report/rankset"
)

// CommID names a communicator in the same way on all of its members.
type CommID string

// World is the ID of MPI_COMM_WORLD.
const World CommID = "world"

// Comm is a communicator.
type Comm struct {
	// Context is the number that the members agreed on; 0 is MPI_COMM_WORLD.
	// Communicators with different members may share one.
	Context uint64 `json:"context"`
	Name    string `json:"name,omitempty"`
	Local   Order  `json:"local"`
	Remote  Order  `json:"remote,omitempty"` // only an intercommunicator has one
}

// WorldOf returns MPI_COMM_WORLD for a job of this size.
func WorldOf(size int) Comm { return Comm{Local: Order{{Count: size, Step: 1}}} }

// ID is the same for both sides of an intercommunicator.
func (c Comm) ID() CommID {
	if c.Context == 0 {
		return World
	}
	return CommID(fmt.Sprintf("%d-%x", c.Context, c.Local.hash()+c.Remote.hash()))
}

// Members returns the ranks of both groups.
func (c Comm) Members() rankset.Set { return c.Local.Set().Union(c.Remote.Set()) }

// Peers returns the group that a point-to-point call's ranks refer to.
func (c Comm) Peers() Order {
	if len(c.Remote) > 0 {
		return c.Remote
	}
	return c.Local
}

// Label names the communicator for people, with its members.
func (c Comm) Label() string {
	if c.Context == 0 {
		return "MPI_COMM_WORLD"
	}
	members := c.Local.Set().Brief()
	if len(c.Remote) > 0 {
		members += " | " + c.Remote.Set().Brief()
	}
	return fmt.Sprintf("%s [%s]", cmp.Or(c.Name, fmt.Sprintf("comm %d", c.Context)), members)
}

// Order lists the world ranks of a group in the group's order, as arithmetic
// runs, so that a row or a column of any size is one entry.
type Order []Run

// Run is Count ranks, from First in steps of Step.
type Run struct {
	First int `json:"first"`
	Count int `json:"count"`
	Step  int `json:"step"`
}

// OrderOf returns the canonical Order that lists these ranks.
func OrderOf(ranks []int) Order {
	var o Order
	for _, rank := range ranks {
		if n := len(o); n > 0 {
			last := &o[n-1]
			if last.Count == 1 {
				last.Step = rank - last.First
			}
			if last.First+last.Count*last.Step == rank {
				last.Count++
				continue
			}
		}
		o = append(o, Run{First: rank, Count: 1, Step: 1})
	}
	return o
}

// All yields each rank of the group with its world rank.
func (o Order) All() iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		index := 0
		for _, run := range o {
			for i := range run.Count {
				if !yield(index+i, run.First+i*run.Step) {
					return
				}
			}
			index += run.Count
		}
	}
}

// Len returns the size of the group.
func (o Order) Len() int {
	n := 0
	for _, run := range o {
		n += run.Count
	}
	return n
}

// World translates a rank of the group. It gives Unknown for one out of range.
func (o Order) World(index int) int {
	for _, run := range o {
		if 0 <= index && index < run.Count {
			return run.First + index*run.Step
		}
		index -= run.Count
	}
	return Unknown
}

// Index is the inverse of World.
func (o Order) Index(world int) int {
	index := 0
	for _, run := range o {
		if d := world - run.First; run.Step != 0 && d%run.Step == 0 && d/run.Step >= 0 && d/run.Step < run.Count {
			return index + d/run.Step
		}
		index += run.Count
	}
	return Unknown
}

// Set returns the ranks as an unordered set.
func (o Order) Set() rankset.Set {
	if len(o) == 1 && o[0].Step == 1 {
		return rankset.Range(o[0].First, o[0].First+o[0].Count-1)
	}
	var ranks rankset.Builder
	for _, world := range o.All() {
		ranks.Add(world)
	}
	return ranks.Set()
}

func (o Order) hash() uint64 {
	h := fnv.New64a()
	fmt.Fprint(h, []Run(o))
	return h.Sum64()
}

// Comms are communicators by their IDs.
type Comms map[CommID]Comm

// Add records a communicator and returns its ID. The result does not depend on
// which member's view of it comes first.
func (cs Comms) Add(c Comm) CommID {
	id := c.ID()
	if len(c.Remote) > 0 && c.Remote.World(0) < c.Local.World(0) {
		c.Local, c.Remote = c.Remote, c.Local
	}
	c.Name = max(c.Name, cs[id].Name)
	cs[id] = c
	return id
}
