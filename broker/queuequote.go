package broker

import (
	"context"
	"slices"
	"strings"
	"time"

	"perch/accounting"
	"perch/broker/internal/policy"
	"perch/scheduler"
)

// QueueQuote is the other way to get a quote's nodes: an interactive allocation,
// to which no policy of Perch's applies.
type QueueQuote struct {
	// Start is the first moment at which the nodes are free of reservations,
	// running jobs, and the waiting jobs for which the scheduler has planned a
	// start. It is zero if there is none; Obstacles then says why.
	Start     time.Time
	Obstacles []Violation
	// Unplanned is how many more jobs wait, and may go first.
	Unplanned int
	Cost      accounting.Amount // the scheduler bills it, not Perch
}

func (b *Broker) quoteQueue(ctx context.Context, pool Pool, q Quote, draft *record) (QueueQuote, error) {
	l, err := b.recentLook(ctx)
	if err != nil {
		return QueueQuote{}, err
	}
	queue, now := QueueQuote{Cost: q.Cost}, b.now()
	job := *draft
	if b.qos != "" { // it is only for jobs in reservations
		job.Book.Limits = scheduler.Limits{}
		job.Book.Limits = b.limitsUnder(ctx, &job, "")
	}
	if queue.Obstacles = job.warnings(); job.Book.Limits.Barred != "" {
		queue.Obstacles = []Violation{{Code: "site_limit", Message: job.Owner + " could run no job: " + job.Book.Limits.Barred}}
	}
	if queue.Obstacles != nil {
		return queue, nil
	}
	pool.Uses = slices.Clone(pool.Uses)
	for _, j := range l.waitingFor(q.Partition) {
		if j.Start.IsZero() || j.End.IsZero() || j.Size == 0 {
			queue.Unplanned++
		} else {
			pool.Uses = append(pool.Uses, Use{Start: wholeSecond(j.Start), End: wholeSecond(j.End), Nodes: j.Size, Job: true})
		}
	}
	want := policy.Terms{Nodes: q.Nodes, Start: now, End: now.Add(q.Duration)}
	queue.Start, queue.Obstacles = earliestStart(Policy{TimeZone: b.policy.TimeZone}, pool, nil, want, now)
	return queue, nil
}

// waitingFor lists the pending jobs, outside reservations, that could take a partition's nodes.
func (l *look) waitingFor(partition string) []scheduler.Job {
	rivals := map[string]bool{}
	for _, n := range l.nodes {
		if slices.Contains(n.Partitions, partition) {
			for _, name := range n.Partitions {
				rivals[name] = true
			}
		}
	}
	var waiting []scheduler.Job
	for _, j := range l.jobs {
		if j.State == scheduler.Pending && j.Reservation == "" && slices.ContainsFunc(strings.Split(j.Partition, ","), func(name string) bool { return rivals[name] }) {
			waiting = append(waiting, j)
		}
	}
	return waiting
}
