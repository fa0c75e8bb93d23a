package broker

import (
	"context"
	"slices"

	"perch/accounting"
)

// Review is what an admin needs to decide a request.
type Review struct {
	Available  accounting.Amount // to the project
	Affordable bool
	// Known is false if the scheduler does not answer; the rest is then empty.
	Known bool
	// Free is how many nodes are free for the whole time. Fewer than were asked
	// for is a clash.
	Free int
	// Overlaps is what takes nodes during that time.
	Overlaps []Use
}

// Review weighs a request against the project's funds and the scheduler's plans.
func (b *Broker) Review(ctx context.Context, who Actor, id int64) (Review, error) {
	if err := b.needAdmin(who, "review a request"); err != nil {
		return Review{}, err
	}
	r, _, err := b.visible(b.db.Read(ctx), who, id)
	if err != nil {
		return Review{}, err
	}
	return b.review(ctx, r)
}

func (b *Broker) review(ctx context.Context, r *record) (Review, error) {
	balance, err := accounting.In(b.db.Read(ctx)).Balance(r.Project)
	if err != nil {
		return Review{}, err
	}
	review := Review{Available: balance.Available(), Affordable: b.affords(balance, accounting.Cost(r.terms().NodeSeconds(), r.Rate))}
	if pool, err := b.pool(ctx, r.Partition); err == nil {
		pool.Uses = slices.DeleteFunc(pool.Uses, func(u Use) bool {
			return u.Reservation == r.ID || !u.Start.Before(r.End) || !r.Start.Before(u.End)
		})
		review.Known, review.Free, review.Overlaps = true, pool.Free(r.Start, r.End), pool.Uses
	}
	return review, nil
}
