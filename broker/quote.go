package broker

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"gorm.io/gorm"

	"perch/accounting"
	"perch/broker/internal/policy"
	"perch/internal/text/span"
)

// Question asks when, and for how much, nodes can be had.
type Question struct {
	Project      string // optional: adds the balance, and the project's limits
	Partition    string
	Nodes, Tasks int
	Duration     time.Duration
	NotBefore    time.Time // optional
}

// Quote is the answer. It promises nothing: only an approval holds nodes.
type Quote struct {
	Partition string
	Nodes     int
	Duration  time.Duration
	// Start is the first moment at which policy allows it and the nodes are
	// free. It is zero if there is none; Obstacles then says why.
	Start time.Time
	// PolicyStart is the first that policy alone allows.
	PolicyStart time.Time
	Rate, Cost  accounting.Amount
	Available   accounting.Amount // the project's, if one was named
	Automatic   bool              // it would need no admin
	// Obstacles are what would stop the request, or its approval, at any start.
	Obstacles []Violation
	// Warnings are the site's limits that would keep one job from using all of it.
	Warnings []Violation
	Queue    QueueQuote
}

// typingTime is added to a quote's lead time, which runs from the request: the
// start that it offers must still be allowed when the user has typed it.
const typingTime = 5 * time.Minute

// Quote works from policy, reservations and running jobs.
func (b *Broker) Quote(ctx context.Context, who Actor, ask Question) (q Quote, err error) {
	if ask.Duration < time.Second || ask.Duration > maxLength {
		return q, invalid("the duration must be from a second to %s", span.Words(maxLength))
	}
	q.Duration = ask.Duration.Truncate(time.Second)
	if q.Partition, err = b.partitionOf(ask.Partition); err != nil {
		return q, err
	}
	if q.Nodes, err = b.nodesFor(ctx, q.Partition, ask.Nodes, ask.Tasks); err != nil {
		return q, err
	}
	db, now := b.db.Read(ctx), b.now()
	first := now
	if b.policy.LeadTime != (policy.LeadTime{}) {
		first = b.policy.AfterLeadTime(now.Add(typingTime).Truncate(time.Minute))
	}
	q.PolicyStart = b.policy.NextStart(later(first, wholeSecond(ask.NotBefore)), q.Duration)
	draft := &record{Reservation: Reservation{Owner: who.Name, State: Pending, Partition: q.Partition, Nodes: q.Nodes, Start: q.PolicyStart, End: q.PolicyStart.Add(q.Duration)}}
	q.Rate, _ = b.pricing(q.Partition)
	q.Cost = accounting.Cost(draft.terms().NodeSeconds(), q.Rate)
	q.Automatic = b.policy.IsSmall(draft.terms())
	q.Obstacles = b.policy.CheckSize(draft.terms())

	if ask.Project != "" {
		if err := b.quoteFunds(db, who, ask.Project, draft, &q); err != nil {
			return q, err
		}
	}
	pool, err := b.pool(ctx, q.Partition)
	if err != nil {
		return q, err
	}
	draft.Book.Limits = b.siteLimits(ctx, draft)
	q.Obstacles, q.Warnings = append(q.Obstacles, draft.barred()...), draft.warnings()
	if q.Queue, err = b.quoteQueue(ctx, pool, q, draft); err != nil {
		return q, err
	}
	approved, err := b.approvedBeside(db, 0)
	if err != nil {
		return q, err
	}
	var obstacle []Violation
	q.Start, obstacle = earliestStart(b.policy, pool, approved, draft.terms(), now)
	q.Obstacles = append(q.Obstacles, obstacle...)
	counts, err := b.checkCounts(db, draft)
	q.Obstacles = append(q.Obstacles, counts...)
	q.Automatic = q.Automatic && len(q.Obstacles)+len(q.Warnings) == 0
	return q, err
}

func (b *Broker) quoteFunds(db *gorm.DB, who Actor, handle string, draft *record, q *Quote) error {
	p, err := b.projectFor(db, who, handle, member)
	if err != nil {
		return err
	}
	balance, err := accounting.In(db).Balance(p.Handle)
	draft.Project, q.Available = p.Handle, balance.Available()
	if !b.affords(balance, q.Cost) {
		q.Automatic = false
		q.Obstacles = append(q.Obstacles, Violation{Code: "insufficient_funds",
			Message: fmt.Sprintf("%s has only %s %s available", p.Handle, q.Available, b.policy.Unit)})
	}
	return err
}

// longestCycle is how far past everything else recurring reservations are searched for a gap.
const longestCycle = 15 * span.Day

// earliestStart finds the first start from want's on at which it fits. Room
// appears only when something ends, so only those moments need trying.
func earliestStart(p Policy, pool Pool, approved []policy.Terms, want policy.Terms, now time.Time) (time.Time, []Violation) {
	moments, last := []time.Time{want.Start}, want.Start
	for _, a := range approved {
		moments, last = append(moments, a.End), later(last, a.End)
	}
	for _, u := range pool.Uses {
		last = later(last, later(u.End, u.repeat.Last))
	}
	for _, u := range pool.During(want.Start, last.Add(longestCycle)) {
		moments = append(moments, u.End)
	}
	moments = slices.DeleteFunc(moments, func(t time.Time) bool { return t.Before(want.Start) })
	slices.SortFunc(moments, time.Time.Compare)

	obstacle := []Violation{{Code: "no_nodes", Message: fmt.Sprintf("the partition has %s in service", countOf(pool.Nodes, "node"))}}
	if want.Nodes > pool.Nodes {
		return time.Time{}, obstacle
	}
	obstacle[0].Message = "recurring reservations never leave that many nodes free for that long"
	for _, moment := range slices.Compact(moments) {
		start := p.NextStart(moment, want.Length())
		terms := policy.Terms{Nodes: want.Nodes, Start: start, End: start.Add(want.Length())}
		if tooFar := p.CheckStart(terms, now); tooFar != nil {
			return time.Time{}, tooFar
		}
		if overCap := p.CheckCap(terms, approved); overCap != nil {
			obstacle = overCap
		} else if pool.Free(terms.Start, terms.End) >= want.Nodes {
			return start, nil
		}
	}
	return time.Time{}, obstacle
}

// nodesFor turns tasks into nodes, by the partition's smallest node.
func (b *Broker) nodesFor(ctx context.Context, partition string, nodes, tasks int) (int, error) {
	if (nodes == 0) == (tasks == 0) {
		return 0, invalid("give either a number of nodes or a number of tasks, of at least 1")
	}
	if nodes < 0 || tasks < 0 || nodes > maxNodes || tasks > 1000*maxNodes {
		return 0, invalid("the number of nodes must be from 1 to %d", maxNodes)
	}
	if tasks == 0 {
		return nodes, nil
	}
	l, err := b.recentLook(ctx)
	if err != nil {
		return 0, err
	}
	cpus := 0
	for _, n := range l.nodes {
		if n.CPUs > 0 && slices.Contains(n.Partitions, partition) {
			cpus = min(cmp.Or(cpus, n.CPUs), n.CPUs)
		}
	}
	if cpus == 0 {
		return 0, invalid("the scheduler shows no nodes in that partition, so tasks cannot be turned into nodes").hint("give a number of nodes")
	}
	return (tasks + cpus - 1) / cpus, nil
}
