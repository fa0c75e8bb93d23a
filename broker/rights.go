package broker

import (
	"context"
	"slices"
)

// Rights say what to offer someone who sees a reservation. Each method still
// decides for itself.
type Rights struct {
	Manage  bool // change, extend and release it
	Inspect bool // start inspections in it
}

// Rights are the actor's over a reservation, whatever its state.
func (b *Broker) Rights(ctx context.Context, who Actor, id int64) (Rights, error) {
	db := b.db.Read(ctx)
	_, managing := b.managed(db, who, id, "manage")
	_, inspecting := b.usable(db, who, id)
	for _, err := range []error{managing, inspecting} {
		if err != nil && !isRefusal(err) {
			return Rights{}, err
		}
	}
	return Rights{Manage: managing == nil, Inspect: inspecting == nil}, nil
}

// MayChangeMembers reports whether to offer the actor ChangeMembers.
func (b *Broker) MayChangeMembers(who Actor, p Project) bool {
	return b.IsAdmin(who.Name) || slices.Contains(p.Leads, who.Name)
}

// MayInspect reports whether to offer a job's inspections to an actor who has
// the right to Inspect in its reservation.
func (b *Broker) MayInspect(who Actor, j Job) bool { return b.IsAdmin(who.Name) || j.User == who.Name }
