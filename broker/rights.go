package broker

import (
	"context"
	"slices"
)

// Rights say what to offer someone who sees a reservation. Each method still
// decides for itself.
type Rights struct {
	Manage  bool // withdraw and release it
	Spend   bool // also edit, extend, share, snooze and keep it
	Extend  bool // its state and the limits leave an extension possible
	Terms   bool // its nodes and time can still be edited
	Inspect bool // start inspections in it
}

// Rights are the actor's over a reservation. Only Extend and Terms depend on its state.
func (b *Broker) Rights(ctx context.Context, who Actor, id int64) (Rights, error) {
	db := b.db.Read(ctx)
	_, managing := b.managed(db, who, id, "manage")
	r, spending := b.spending(db, who, id, "spend")
	_, inspecting := b.usable(db, who, id)
	for _, err := range []error{managing, spending, inspecting} {
		if err != nil && !isRefusal(err) {
			return Rights{}, err
		}
	}
	rights := Rights{Manage: managing == nil, Spend: spending == nil, Inspect: inspecting == nil}
	rights.Extend = rights.Spend && r.State.holds() && (b.IsAdmin(who.Name) || b.policy.MaxEnd(r.granted(), r.Start).After(r.End))
	t := b.reading(ctx, who)
	rights.Terms = rights.Spend && (r.State == Pending || r.State.holds() && t.checkReopen(r, jobCheck{known: true}) == nil)
	return rights, nil
}

// MayChangeMembers reports whether to offer the actor ChangeMembers.
func (b *Broker) MayChangeMembers(who Actor, p Project) bool {
	return b.IsAdmin(who.Name) || slices.Contains(p.Leads, who.Name)
}

// MayInspect reports whether to offer a job's inspections to an actor who has
// the right to Inspect in its reservation.
func (b *Broker) MayInspect(who Actor, j Job) bool { return b.IsAdmin(who.Name) || j.User == who.Name }
