package broker

import (
	"context"
	"fmt"

	"perch/internal/span"
	"perch/scheduler"
)

// siteLimits reads the scheduler's limits on the owner's jobs. If it does not
// answer, they stay as they were last read.
func (b *Broker) siteLimits(ctx context.Context, r *record) scheduler.Limits {
	limiter, ok := b.scheduler.(scheduler.Limiter)
	if !ok {
		return r.Book.Limits
	}
	limits, err := limiter.Limits(ctx, r.Owner, r.place())
	if err != nil {
		return r.Book.Limits
	}
	return limits
}

// barred refuses a reservation in which its owner could run no job.
func (r *record) barred() []Violation {
	if r.Book.Limits.Barred == "" {
		return nil
	}
	return []Violation{{Code: "site_limit", Message: fmt.Sprintf("%s could run no job in it: %s", r.Owner, r.Book.Limits.Barred)}}
}

// warnings names the limits that keep one job from using all of a reservation.
func (r *record) warnings() (all []Violation) {
	limits := r.Book.Limits
	if limits.Nodes > 0 && limits.Nodes < r.Nodes {
		all = append(all, Violation{Code: "job_nodes_limit",
			Message: fmt.Sprintf("one job can use only %d of its %d nodes (%s)", limits.Nodes, r.Nodes, limits.NodesRule)})
	}
	if limits.Time > 0 && limits.Time < r.End.Sub(r.Start) {
		all = append(all, Violation{Code: "job_time_limit",
			Message: fmt.Sprintf("one job can last only %s of its %s (%s)", span.Words(limits.Time), span.Words(r.End.Sub(r.Start)), limits.TimeRule)})
	}
	return all
}
