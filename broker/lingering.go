package broker

import (
	"context"
	"slices"
	"time"

	"perch/scheduler"
)

// Slurm stops a job at its reservation's end, but grants no new reservation its
// nodes until its time limit, which may be never. When a booking needs such nodes,
// Perch cuts that limit, though never to before the job would be stopped anyway.

// outlasts reports whether a job keeps a reservation that starts then off its nodes,
// although it runs in another.
func outlasts(j scheduler.Job, start time.Time) bool {
	return j.Lingers && (j.End.IsZero() || !j.End.Before(start))
}

// firstFreeLimit is the earliest limit that takes no time from a job whose reservation ends then.
func firstFreeLimit(j scheduler.Job, end time.Time) time.Time {
	return lastLimitBefore(j, end.Add(j.Overrun+limitSlack))
}

// lastLimitBefore is the latest end before a moment that whole minutes give a job.
func lastLimitBefore(j scheduler.Job, moment time.Time) time.Time {
	start := wholeSecond(j.Start)
	return start.Add((moment.Sub(start) - time.Second).Truncate(limitSlack))
}

// trimLingering frees the nodes that a new booking needs from such limits. If that
// fails, the scheduler refuses the booking and says why.
func (t *tick) trimLingering(ctx context.Context, l *look, want scheduler.Spec) {
	// With no records, the pool counts every job up to its limit.
	if newPool(l, want.Partition, nil).Free(want.Start, want.End) >= want.Nodes {
		return
	}
	wanted := map[string]bool{}
	for _, n := range l.nodes {
		wanted[n.Name] = l.inService(n, want.Partition)
	}
	why := "to before " + t.policy.Moment(want.Start) + ", when the nodes are booked again and this reservation is over"
	for _, r := range t.records {
		jobs := slices.DeleteFunc(slices.Clone(l.inside[r.Book.Held.Handle]), func(j scheduler.Job) bool {
			free := firstFreeLimit(j, later(r.End, r.Book.Held.End)).Before(want.Start)
			return !free || !outlasts(j, want.Start) || !slices.ContainsFunc(j.Nodes, func(node string) bool { return wanted[node] })
		})
		if r.State == Active && len(jobs) > 0 {
			_, _ = t.try(ctx, r, write{aspect: trimJobs, want: want, jobs: jobs, why: why}) // try logs a failure
		}
	}
}
