package broker

import (
	"cmp"
	"context"
	"strings"
	"time"

	"perch/broker/access"
	"perch/broker/refusal"
	"perch/broker/reservation"
)

// EarliestStart is the first start that policy allows and at which the nodes
// are free. It refuses if there is none.
func (b *Broker) EarliestStart(ctx context.Context, who access.Actor, ask Question) (time.Time, error) {
	quote, err := b.Quote(ctx, who, ask)
	if err != nil || !quote.Start.IsZero() {
		return quote.Start, err
	}
	var causes []string
	for _, obstacle := range quote.Obstacles {
		causes = append(causes, obstacle.Message)
	}
	return time.Time{}, refusal.Invalidf("no start can be found: %s", strings.Join(causes, "; "))
}

// RequestEarliest files a Request that starts at its EarliestStart.
func (b *Broker) RequestEarliest(ctx context.Context, who access.Actor, req Request) (_ reservation.Reservation, err error) {
	if !req.Start.IsZero() || !req.End.IsZero() {
		return reservation.Reservation{}, refusal.Invalidf("the earliest start needs a duration, and neither a start nor an end")
	}
	ask := Question{Project: req.Project, Partition: req.Partition, Nodes: req.Nodes, Tasks: req.Tasks, Duration: req.Duration}
	if req.Start, err = b.EarliestStart(ctx, who, ask); err != nil {
		return reservation.Reservation{}, err
	}
	return b.Request(ctx, who, req)
}

// EarliestStartFor is EarliestStart for moving a reservation. Zero nodes or
// length means the current value.
func (b *Broker) EarliestStartFor(ctx context.Context, who access.Actor, id int64, nodes int, length time.Duration) (time.Time, error) {
	r, err := b.Reservation(ctx, who, id)
	if err != nil {
		return time.Time{}, err
	}
	return b.EarliestStart(ctx, who, Question{Partition: r.Partition, Nodes: cmp.Or(nodes, r.Nodes), Duration: cmp.Or(length, r.End.Sub(r.Start))})
}
