package broker

import (
	"context"
	"maps"
	"slices"
	"time"

	"perch/scheduler"
)

// A scheduler refuses an extension if a later reservation has one of the same
// nodes, however many others are free. Perch's own bookings then move aside.

// moveMargin keeps a booking in place once it is about to begin.
const moveMargin = 5 * time.Second

// move puts one of Perch's bookings on other nodes.
type move struct {
	booking *record
	have    scheduler.Reservation
	to      []string
}

// movable reports whether other nodes would do for a booking.
func (l *look) movable(r *record, have scheduler.Reservation, now time.Time) bool {
	named := r.Book.ChoseNodes || slices.ContainsFunc(l.inside[have.Handle], func(j scheduler.Job) bool { return j.NamesNodes })
	return r.State == Scheduled && have.Start.Sub(now) > moveMargin && !have.Settling && !have.Damaged && !named && len(have.Nodes) == r.Nodes
}

// makeRoom returns the moves that free a reservation's nodes until end. It
// reports false, and moves nothing, if they cannot all be freed.
func (l *look) makeRoom(records []*record, r *record, have scheduler.Reservation, end, now time.Time) ([]move, bool) {
	placed := map[string]scheduler.Reservation{}
	for _, other := range l.reservations {
		placed[other.Handle] = other
	}
	longer, own := have, setOf(have.Nodes)
	longer.End = end
	placed[have.Handle] = longer
	var rivals []scheduler.Reservation
	for _, other := range l.reservations {
		if other.Handle != have.Handle && occursIn(other, have.End, end) && slices.ContainsFunc(other.Nodes, func(node string) bool { return own[node] }) {
			rivals = append(rivals, other)
		}
	}
	if len(rivals) > 0 && l.movable(r, have, now) {
		if to := l.nodesFor(longer, r.Partition, placed); to != nil {
			return []move{{r, have, to}}, true
		}
	}
	slices.SortStableFunc(rivals, func(a, b scheduler.Reservation) int { return a.Start.Compare(b.Start) })
	var moves []move
	for _, rival := range rivals {
		i := slices.IndexFunc(records, func(r *record) bool { return r.Book.Held.Handle == rival.Handle })
		if i < 0 || !l.movable(records[i], rival, now) {
			return nil, false
		}
		to := l.nodesFor(rival, records[i].Partition, placed)
		if to == nil {
			return nil, false
		}
		moves = append(moves, move{records[i], rival, to})
		rival.Nodes = to
		placed[rival.Handle] = rival
	}
	return moves, true
}

// nodesFor chooses nodes for a reservation beside the others that are placed. It
// keeps those that it can, and takes none smaller than one it gives up. It
// returns nil if there are too few.
func (l *look) nodesFor(have scheduler.Reservation, partition string, placed map[string]scheduler.Reservation) []string {
	taken := map[string]bool{}
	for _, other := range placed {
		if other.Handle != have.Handle && occursIn(other, have.Start, have.End) {
			maps.Copy(taken, setOf(other.Nodes))
		}
	}
	to := slices.DeleteFunc(slices.Clone(have.Nodes), func(node string) bool { return taken[node] })
	for _, j := range l.jobs {
		if j.State == scheduler.Running && (j.Reservation == "" || j.Lingers) && (j.End.IsZero() || j.End.After(have.Start)) {
			maps.Copy(taken, setOf(j.Nodes))
		}
	}
	own, cpus := setOf(have.Nodes), 0
	for _, n := range l.nodes {
		if own[n.Name] && taken[n.Name] {
			cpus = max(cpus, n.CPUs)
		}
	}
	for _, n := range l.nodes {
		if len(to) < len(have.Nodes) && !own[n.Name] && !taken[n.Name] && l.inService(n, partition) && n.CPUs >= cpus {
			to = append(to, n.Name)
		}
	}
	if len(to) < len(have.Nodes) {
		return nil
	}
	return slices.Sorted(slices.Values(to))
}

// canExtend says whether the nodes would be free until end, once bookings have moved aside.
func (b *Broker) canExtend(ctx context.Context, r *record, end time.Time) (free, known bool) {
	l, err := b.recentLook(ctx)
	if err != nil {
		return false, false
	}
	var bookings []*record
	have, found := l.find(r)
	if !found || b.db.Read(ctx).Where("state = ?", Scheduled).Find(&bookings).Error != nil {
		return false, false
	}
	_, free = l.makeRoom(bookings, r, have, end, b.now())
	return free, true
}

// moveAside makes room for an extension. If a move is refused, the scheduler
// refuses the extension too, and says why.
func (t *tick) moveAside(ctx context.Context, p *plan, w write) error {
	moves, _ := p.look.makeRoom(t.records, p.record, w.have, w.want.End, p.now)
	for _, m := range moves {
		t.moved = true
		if err := t.amend(ctx, m.booking.ID, setPinned(true)); err != nil {
			return err
		}
		if outcome, _ := t.try(ctx, m.booking, write{aspect: moveNodes, have: m.have, want: scheduler.Spec{Keep: m.to}}); outcome == nil {
			moved := happened("moved", "", "to other nodes, so that reservation %d could be extended", p.record.ID)
			if err := t.amend(ctx, m.booking.ID, func(*record) happening { return moved }); err != nil {
				return err
			}
		}
	}
	return nil
}

func setPinned(pinned bool) func(*record) happening {
	return func(r *record) happening {
		r.Book.Pinned = pinned
		return happening{}
	}
}
