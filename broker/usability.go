package broker

import (
	"time"

	"perch/scheduler"
)

// Usability is whether and how jobs can run in a reservation.
type Usability struct {
	// Place is the largest job that can start in it, and SubmitLine the command that sends
	// a batch script there. Both are empty unless the scheduler holds it.
	Place      scheduler.Place
	SubmitLine []string
	// Unusable says why some or all of its nodes can start no job at present.
	// Those are not charged meanwhile.
	Unusable string
	// Waiting are the jobs that pend in it while it is active.
	Waiting []WaitingJob
	// Warnings are the site's limits that keep one job from using all of it.
	Warnings []Violation
}

// WaitingJob is a job that pends in a reservation.
type WaitingJob struct {
	ID     string `json:"id"`
	User   string `json:"user"`
	Reason string `json:"reason,omitzero"`
	// Blocked: it will not start until something is changed.
	Blocked bool `json:"blocked,omitzero"`
}

func (r *record) place() scheduler.Place {
	return scheduler.Place{Reservation: r.Book.Held.Handle, Partition: r.Partition, Account: r.Book.Account, Nodes: r.Nodes}
}

func (b *Broker) usability(r *record, now time.Time) (u Usability) {
	if r.State == Scheduled || r.State == Active {
		u.Place = r.place()
		u.Place.QOS, u.Place.Room = b.qos, time.Duration(r.secondsLeft(now))*time.Second
		u.SubmitLine = b.scheduler.SubmitLine(u.Place, "job.sh")
	}
	if r.State.open() {
		u.Warnings = append(r.barred(), r.warnings()...)
	}
	return u
}
