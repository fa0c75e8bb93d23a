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
	// CutLimits are the pending jobs whose limits Perch has cut, by job or array.
	CutLimits   map[string]cutLimit `json:"cut_limits,omitzero"`
	NotExtended notExtended         `json:"not_extended,omitzero"`
	// Sent are the ends that may still be on their way to the scheduler.
	Sent []sentEnd `json:"sent,omitzero"`
	// SilentAt is when the scheduler last did not answer while it waited to be made.
	SilentAt time.Time `json:"silent_at,omitzero"`
	// AskAgain is when to repeat a create that a recovering scheduler granted short.
	AskAgain time.Time `json:"ask_again,omitzero"`
	// BeforeEnd is set if only the clock, or its absence from the scheduler, ended it.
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
	// CancelOnly, if set, are the only jobs that it asked for.
	CancelOnly []string `json:"cancel_only,omitzero"`
	// SpareRunning: it asked only for jobs that have not started.
	SpareRunning bool `json:"spare_running,omitzero"`

	// Savings are what each partial release took off the charge, up to the end that it had then.
	Savings []accounting.Stretch `json:"savings,omitzero"`
	// Leavers have left the project, and are being shut out of the scheduler's reservation.
	Leavers []leaver `json:"leavers,omitzero"`

	Outage outage `json:"outage,omitzero"`
	Unseen unseen `json:"unseen,omitzero"`
	// Busy is the nodes that the jobs of the last look would use, up to their time limits.
	Busy accounting.Usage `json:"busy,omitzero"`
	// MaintenanceAt is when maintenance is next to take some of its nodes.
	MaintenanceAt time.Time `json:"maintenance_at,omitzero"`
	// Spared is how many of the nodes that can start a job now it leaves alone until the end.
	Spared  int     `json:"spared,omitzero"`
	Waiting waiting `json:"waiting,omitzero"`
	// ChoseNodes: its owner has named nodes, so others would not do.
	ChoseNodes bool `json:"chose_nodes,omitzero"`
	// Pinned: it was moved to named nodes, which the scheduler may not replace.
	Pinned bool `json:"pinned,omitzero"`
	// Limits are the site's on the owner's jobs, as last read.
	Limits scheduler.Limits `json:"limits,omitzero"`
}

// beforeEnd is what a reservation goes back to if the scheduler still has it.
type beforeEnd struct {
	State    State     `json:"state"`
	End      time.Time `json:"end"`
	WhenIdle bool      `json:"when_idle,omitzero"`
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
