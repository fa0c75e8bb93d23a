package scheduler

import (
	"context"
	"time"
)

// The names of an interactive allocation's job. Perch keeps no other record of allocations, so
// a listing of jobs shows both the allocations and which are idle.
const (
	InteractiveName = "perch-interactive"
	IdleName        = InteractiveName + "-idle"
)

// Interactive reports whether the job is an interactive allocation.
func (j Job) Interactive() bool { return j.Name == InteractiveName || j.Idle() }

// Idle reports whether the job is an interactive allocation that nobody uses.
func (j Job) Idle() bool { return j.Name == IdleName }

// Estimator predicts the wait in the queue.
type Estimator interface {
	// Estimate says when an allocation that was queued now would start. It is
	// zero if the batch system does not say.
	Estimate(ctx context.Context, place Place) (time.Time, error)
}

// Allocator manages the user's interactive allocations: batch jobs that only hold
// nodes, so that no client has to wait for them.
type Allocator interface {
	Estimator
	JobFinder
	Canceller

	// Allocate queues an allocation, and returns its job's id. It is never run twice.
	// A place without Tasks gets whole nodes.
	Allocate(ctx context.Context, place Place, a Allocation) (string, error)
	// Allocations lists the user's allocations that have not finished.
	Allocations(ctx context.Context) ([]Job, error)
	// Enter runs a command on the first node of a running job that the user owns,
	// with a terminal that is joined to the one in stdio, and returns its exit
	// status. It takes nothing from the job, and its end does not harm the job.
	Enter(ctx context.Context, job string, argv []string, stdio Stdio) (int, error)
}

// IdleTracker is for the process inside an allocation, which reports whether it is in use.
type IdleTracker interface {
	// CurrentJob returns the job that this process is part of, or "". It does no I/O.
	CurrentJob() string
	// HasOtherWork reports whether the batch system knows of work in a job besides
	// its script, Enter and Spread.
	HasOtherWork(ctx context.Context, job string) (bool, error)
	// MarkIdle names the user's running allocation IdleName or InteractiveName.
	MarkIdle(ctx context.Context, job string, idle bool) error
}

// Allocation is what an interactive allocation runs.
type Allocation struct {
	// Argv runs once, on the first node, in this process's directory and
	// environment. The job ends when it does.
	Argv []string
	// LogDir is the directory for the file that takes its output.
	LogDir string
	// Flags are the user's own, for the batch system's submit command.
	Flags []string
}
