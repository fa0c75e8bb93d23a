package check

import (
	"slices"

	"perch/scheduler"
)

// Allocations filters jobs to a user's interactive allocations, without repeats.
func Allocations(jobs []scheduler.Job, user string) []scheduler.Job {
	jobs = slices.DeleteFunc(jobs, func(j scheduler.Job) bool { return j.User != user || !j.Interactive() })
	return slices.CompactFunc(jobs, func(a, b scheduler.Job) bool { return a.ID == b.ID })
}

// Enterable refuses a job that is not running, or is another user's.
func Enterable(job scheduler.JobRecord, user string) error {
	if job.User != user {
		return notOwner(job)
	}
	return Running(job)
}

// AllocationName is the name of an allocation's job.
func AllocationName(idle bool) string {
	if idle {
		return scheduler.IdleName
	}
	return scheduler.InteractiveName
}
