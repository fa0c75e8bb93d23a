package broker

import (
	"cmp"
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

// largestJob is what can start now or, if nothing can, once something can.
func (r *record) largestJob(qos string, now time.Time) scheduler.Place {
	book, from := &r.Book, later(now, r.Start)
	p := r.place()
	p.QOS = qos
	if ready := r.Nodes - book.Outage.Nodes; ready > 0 {
		p.Nodes = ready
	}
	until := earlier(r.End, book.Held.End)
	if book.MaintenanceAt.After(from) {
		until = earlier(until, book.MaintenanceAt)
	}
	p.Room = max(until.Sub(from), time.Second)
	p.Nodes, p.Room = min(p.Nodes, cmp.Or(book.Limits.Nodes, p.Nodes)), min(p.Room, cmp.Or(book.Limits.Time, p.Room))
	return p
}

func (b *Broker) usability(r *record, now time.Time) (u Usability) {
	if r.State.open() {
		u.Warnings = append(r.barred(), r.warnings()...)
	}
	if r.State != Scheduled && r.State != Active {
		return u
	}
	u.Place = r.largestJob(b.qos, now)
	u.SubmitLine = b.scheduler.SubmitLine(u.Place, "job.sh")
	if u.Unusable, u.Waiting = r.Book.Outage.describe(r.Nodes), r.Book.Waiting.Jobs; r.Book.Unseen.lasts() {
		u.Unusable = schedulerIsSilent
	}
	return u
}
