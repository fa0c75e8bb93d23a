// Package scheduler is the contract between Perch and a batch system. The back
// ends live beneath it and all pass the one suite in internal/contract. It
// knows nothing of the database or of charges.
package scheduler

import (
	"context"
	"time"
)

// Operator is a batch system as the server sees it, with the operator's role.
//
// A read that fails means "unknown", never "empty", and runs the same number of
// commands however much it lists. A write that returns a *Refusal changed
// nothing. After any other result, nil included, only a read tells what the
// batch system did: it may have granted less, or acted after a time-out.
type Operator interface {
	Limiter
	Mover
	JobHistorian

	// Abilities says what this kind of batch system can do. It does no I/O.
	Abilities() Abilities
	// ClusterName tells the cluster that answers now from a site's others, in
	// words for an admin. It is stored, so its form must not change.
	ClusterName(ctx context.Context) (string, error)

	// Reservations lists every reservation, whoever made it.
	Reservations(ctx context.Context) ([]Reservation, error)
	// Jobs lists every user's unfinished jobs. A pending one that names several
	// reservations is listed once for each.
	Jobs(ctx context.Context) ([]Job, error)
	// Nodes lists every node.
	Nodes(ctx context.Context) ([]Node, error)

	// Create reserves whole nodes. A start in the past means now. It is
	// refused as Duplicate if the name is taken.
	Create(ctx context.Context, want Spec) error
	// Update changes the users, end, node count and, before it begins, the
	// start of have to those of want. Repeating it is harmless.
	Update(ctx context.Context, have Reservation, want Spec) error
	// Delete removes a reservation, or is refused as InUse while any job,
	// even a pending one, names it. One that is already gone is no error.
	Delete(ctx context.Context, have Reservation) error

	// CancelJobs ends jobs. One that is already gone is no error.
	CancelJobs(ctx context.Context, ids []string) error
	// SetJobEnd moves a running job's time limit so that it lasts until end. An
	// Overlong job gets the limit with which it could start now and be over by then,
	// but no more than Overlong.
	SetJobEnd(ctx context.Context, job Job, end time.Time) error

	// SubmitLine is the command that a user types to submit script at place.
	// It does no I/O.
	SubmitLine(place Place, script string) []string
}

// Abilities are the differences between batch systems that users must be told
// of before anything changes.
type Abilities struct {
	// Grow: a reservation that exists can be given more nodes.
	Grow bool
	// ChooseNodes: a shrink keeps the nodes named in Spec.Keep. Without it the
	// batch system picks among the idle ones.
	ChooseNodes bool
}

// Spec is a reservation as Perch wants it.
type Spec struct {
	Name       string // matches [a-z0-9_-]+
	Partition  string // empty for the default one
	Account    string // empty if jobs need not name one
	Users      []string
	Start, End time.Time
	Nodes      int
	// Keep names the Nodes nodes that a shrink must leave in the reservation.
	Keep []string
}

// Reservation is a reservation as the batch system shows it.
type Reservation struct {
	Name string
	// Handle is what jobs and commands call it: the name, or the batch
	// system's own id where names are only labels and may repeat. An id changes if
	// the back end has to make the reservation again.
	Handle     string
	Partition  string
	Account    string
	Users      []string // sorted
	Start, End time.Time
	Nodes      []string // distinct hosts, including those that are down
	// Settling is set while a create, change or delete is undecided. The
	// other values are then not to be trusted.
	Settling bool

	// Maintenance: it may be laid over other reservations, and while it lasts
	// their jobs cannot start on its nodes.
	Maintenance bool
	// Repeat is how it recurs. Start and End are those of the present or next occurrence.
	Repeat Repeat
	// Stopped says why the batch system starts none of its jobs, such as "its
	// queue is stopped". It is empty if they can start.
	Stopped string
	// Damaged: it needs Mend, and may lack some of its nodes until then. If it is
	// Stopped too, its times are not to be trusted, and only its users can change.
	Damaged bool
}

// JobState is where an unfinished job is in its life.
type JobState string

// The states of an unfinished job.
const (
	Pending JobState = "pending"
	Running JobState = "running" // it holds nodes, also while starting or suspended
	Ending  JobState = "ending"  // it is over, and its nodes are being cleaned up
)

// Job is an unfinished job.
type Job struct {
	ID          string
	Name        string // the user's text
	User        string
	Account     string
	QOS         string
	Reservation string // the Handle of the reservation it names, if any
	Partition   string // several, with commas, while it may still run in any of them
	State       JobState
	Nodes       []string
	Size        int // how many nodes it holds or, if pending, asks for; zero if that is open
	// Start is when it began or, if pending, the estimate. End is when its
	// time limit runs out. Each is zero if there is none.
	Start, End time.Time
	// Reason is why a pending job has not started: plain words, with the batch
	// system's own term in brackets.
	Reason string
	// Blocked: it is pending for more than its turn or its owner's wish (a hold,
	// a dependency, a start time), so it will not start until something is changed.
	Blocked bool
	// Overlong is the time limit of a pending job that cannot start because that
	// limit reaches into another reservation of its nodes. It is zero for any other.
	Overlong time.Duration
	// Limit is a pending job's time limit, where a job can be Overlong.
	Limit time.Duration
	// Array is the id that the tasks of an array share. The ID of those that still
	// wait can change whenever one starts.
	Array string
	// NamesNodes: it is pending, and asks for certain nodes.
	NamesNodes bool
	// Lingers: it runs in a reservation, yet no new reservation is granted its nodes
	// before End. It is really stopped Overrun after its own reservation's end. Only
	// Operator.Jobs sets these.
	Lingers bool
	Overrun time.Duration
}

// Node is one host.
type Node struct {
	Name string
	// Partitions lists those it belongs to, and "" if one is the default.
	Partitions []string
	CPUs       int
	Down       bool // down, drained or otherwise unable to take a job
	// Closed lists those of its Partitions that start no jobs at present.
	Closed []string
}

// Place says where a job is to run.
type Place struct {
	Reservation string // a Handle; empty for the ordinary queue
	Partition   string
	Account     string
	Nodes       int
	Tasks       int // zero leaves it to the batch system
	QOS         string
	Limit       time.Duration // zero leaves it to the script, then to Room, then to the batch system
	// Room is the longest that a job which starts now can last here; zero if that
	// is open. A longer Limit, or a script's own, is cut to it, since the job
	// would otherwise never start.
	Room time.Duration
}
