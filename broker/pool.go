package broker

import (
	"context"
	"slices"
	"time"

	"perch/internal/span"
	"perch/scheduler"
)

// Pool is a partition's nodes, and what takes them when.
type Pool struct {
	Nodes int // in service
	Uses  []Use
}

// Use is some of a pool's nodes being taken for a time.
type Use struct {
	Start, End time.Time
	Nodes      int
	// Reservation is the id of one of Perch's, and otherwise zero.
	Reservation int64
	Job         bool // a running job, not a reservation
	// nodes indexes them in the pool. It is nil for what the scheduler has yet to place.
	nodes []int
}

// noLimit is how long Slurm takes a job without a time limit to last.
const noLimit = 365 * span.Day

// Free is how many nodes nothing takes at any moment of a period.
func (p Pool) Free(start, end time.Time) int {
	taken, free := make([]bool, p.Nodes), p.Nodes
	for _, u := range p.Uses {
		if !u.Start.Before(end) || !start.Before(u.End) {
			continue
		}
		if u.nodes == nil {
			free -= u.Nodes
		}
		for _, n := range u.nodes {
			if !taken[n] {
				taken[n] = true
				free--
			}
		}
	}
	return max(0, free)
}

func newPool(l *look, partition string, ours []*record) Pool {
	index := map[string]int{}
	for _, n := range l.nodes {
		if !n.Down && slices.Contains(n.Partitions, partition) {
			index[n.Name] = len(index)
		}
	}
	pool := Pool{Nodes: len(index)}
	add := func(u Use, names []string) {
		for _, name := range names {
			if n, in := index[name]; in {
				u.nodes = append(u.nodes, n)
			}
		}
		if u.Nodes = len(u.nodes); u.Nodes > 0 {
			pool.Uses = append(pool.Uses, u)
		}
	}
	ids := map[string]int64{}
	for _, r := range ours {
		ids[r.SchedulerName] = r.ID
		if _, placed := l.find(r); !placed && r.Partition == partition {
			pool.Uses = append(pool.Uses, Use{Start: r.Start, End: r.End, Nodes: r.Nodes, Reservation: r.ID})
		}
	}
	for _, r := range l.reservations {
		add(Use{Start: wholeSecond(r.Start), End: wholeSecond(r.End), Reservation: ids[r.Name]}, r.Nodes)
	}
	for _, j := range l.jobs {
		// A job in a reservation ends with it.
		if j.State == scheduler.Running && j.Reservation == "" {
			if j.End.IsZero() {
				j.End = l.at.Add(noLimit)
			}
			add(Use{Start: earlier(wholeSecond(j.Start), l.at), End: wholeSecond(j.End), Job: true}, j.Nodes)
		}
	}
	return pool
}

func (b *Broker) pool(ctx context.Context, partition string) (Pool, error) {
	l, err := b.recentLook(ctx)
	if err != nil {
		return Pool{}, err
	}
	var ours []*record
	err = b.db.Read(ctx).Where("state IN ?", holding).Find(&ours).Error
	return newPool(l, partition, ours), err
}

// Pool shows anyone who is signed in when a partition's nodes are taken, which
// the scheduler would tell them too. Empty is the site's partition.
func (b *Broker) Pool(ctx context.Context, partition string) (Pool, error) {
	partition, err := b.partitionOf(partition)
	if err != nil {
		return Pool{}, err
	}
	return b.pool(ctx, partition)
}
