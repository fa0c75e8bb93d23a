package broker

import (
	"context"
	"time"

	"perch/broker/internal/policy"
)

// Fits reports whether what was quoted could have exactly this start, if it were
// requested now. The quote's own Start leaves time for typing, so an earlier one may.
func (b *Broker) Fits(ctx context.Context, q Quote, start time.Time) (bool, error) {
	now := b.now()
	if now.Sub(start) <= nowGrace {
		start = later(wholeSecond(start), now)
	}
	if start.Before(b.policy.AfterLeadTime(now)) {
		return false, nil
	}
	pool, err := b.pool(ctx, q.Partition)
	if err != nil {
		return false, err
	}
	approved, err := b.approvedBeside(b.db.Read(ctx), 0)
	first, _ := earliestStart(b.policy, pool, approved, policy.Terms{Nodes: q.Nodes, Start: start, End: start.Add(q.Duration)}, now)
	return first.Equal(start), err
}
