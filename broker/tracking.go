package broker

import (
	"time"

	"perch/accounting"
	"perch/scheduler"
)

// tracking is the part of a book that follows the scheduler and the charge.
type tracking struct {
	Held  held             `json:"held,omitzero"`
	Usage accounting.Usage `json:"usage,omitzero"`
	// Forfeit is node-seconds given back but still paid for.
	Forfeit int64 `json:"forfeit,omitzero"`
	// PostedDay is the moment, as a rule a midnight, up to which usage is in the ledger.
	PostedDay time.Time `json:"posted_day,omitzero"`
	Problem   string    `json:"problem,omitzero"`

	// Drop names the nodes that a partial release gives back, if the user chose.
	Drop []string `json:"drop,omitzero"`
	// JobEnds are the time limits that running jobs are still to be given.
	JobEnds map[string]time.Time `json:"job_ends,omitzero"`
	// Sent are the ends that may still be on their way to the scheduler.
	Sent []sentEnd `json:"sent,omitzero"`
	// SilentAt is when the scheduler last did not answer while it waited to be made.
	SilentAt time.Time `json:"silent_at,omitzero"`
	// AskAgain is when to repeat a create that a recovering scheduler granted short.
	AskAgain time.Time `json:"ask_again,omitzero"`
	// BeforeEnd is set if only the clock ended it.
	BeforeEnd beforeEnd `json:"before_end,omitzero"`
	// GaveBackAt is when its last partial release was asked for.
	GaveBackAt time.Time `json:"gave_back_at,omitzero"`
	// Unchecked: the release was accepted while the scheduler was silent, so
	// nobody knows yet whether jobs stood in its way.
	Unchecked bool `json:"unchecked,omitzero"`
	// WhenIdleAt is when the release that waits was asked for.
	WhenIdleAt  time.Time `json:"when_idle_at,omitzero"`
	Queue       queue     `json:"queue,omitzero"`
	Preflighted bool      `json:"preflighted,omitzero"`
	Reminded    reminded  `json:"reminded,omitzero"`

	// CancelJobs is the person or policy that asked for its jobs to be cancelled
	// with it. While it is empty, the reconciler cancels none.
	CancelJobs string `json:"cancel_jobs,omitzero"`
	// Limits are the site's on the owner's jobs, as last read.
	Limits scheduler.Limits `json:"limits,omitzero"`
}

// beforeEnd is what a reservation goes back to if the clock was wrong to end it.
type beforeEnd struct {
	State    State     `json:"state"`
	End      time.Time `json:"end"`
	WhenIdle bool      `json:"when_idle,omitzero"`
}

// queue is the jobs, none of them running, for which a release waits.
type queue struct {
	Digest uint32    `json:"digest"` // of their ids
	Since  time.Time `json:"since"`  // when they were first seen so
}

// held is what the scheduler has confirmed. The record's own terms are what is
// wanted; where the two differ, a change is under way.
type held struct {
	Handle string    `json:"handle"`
	Count  int       `json:"count"`
	Names  []string  `json:"names"`
	End    time.Time `json:"end"`
	Users  []string  `json:"users"`
	// Cluster is the scheduler's ClusterName.
	Cluster string `json:"cluster,omitzero"`
}
