package availability

import (
	"time"

	"perch/broker/internal/times"
	"perch/broker/reservation"
	"perch/scheduler"
)

// Slurm stops a job at its reservation's end, but grants no new reservation its
// nodes until its time limit, which may be never. When a booking needs such nodes,
// Perch cuts that limit, though never to before the job would be stopped anyway.

// Outlasts reports whether a job keeps a reservation that starts then off its nodes,
// although it runs in another.
func Outlasts(j scheduler.Job, start time.Time) bool {
	return j.Lingers && (j.End.IsZero() || !j.End.Before(start))
}

// FirstFreeLimit is the earliest limit that takes no time from a job whose reservation ends then.
func FirstFreeLimit(j scheduler.Job, end time.Time) time.Time {
	return LastLimitBefore(j, end.Add(j.Overrun+reservation.LimitSlack))
}

// LastLimitBefore is the latest end before a moment that whole minutes give a job.
func LastLimitBefore(j scheduler.Job, moment time.Time) time.Time {
	start := times.WholeSecond(j.Start)
	return start.Add((moment.Sub(start) - time.Second).Truncate(reservation.LimitSlack))
}
