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
	// Longest is a job on the nodes that the coming maintenance leaves alone. It is
	// empty unless that can last longer than Place.
	Longest scheduler.Place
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
	book, nodes, until := &r.Book, r.Nodes, r.End
	if ready := r.Nodes - book.Outage.Nodes; ready > 0 {
		nodes = ready
	}
	if room := book.MaintenanceAt.Sub(later(now, r.Start)); room > 0 {
		if room < limitSlack && book.Spared > 0 {
			return r.jobOn(book.Spared, until, qos, now)
		}
		until = earlier(until, book.MaintenanceAt)
	}
	return r.jobOn(nodes, until, qos, now)
}

// jobOn is a job of at most so many nodes that ends by until, within the site's limits.
func (r *record) jobOn(nodes int, until time.Time, qos string, now time.Time) scheduler.Place {
	p, limits := r.place(), r.Book.Limits
	room := max(earlier(until, r.Book.Held.End).Sub(later(now, r.Start)), time.Second)
	p.QOS, p.Nodes, p.Room = qos, min(nodes, r.Nodes, cmp.Or(limits.Nodes, nodes)), min(room, cmp.Or(limits.Time, room))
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
	if longest := r.jobOn(r.Book.Spared, r.End, b.qos, now); longest.Nodes > 0 && longest.Room > u.Place.Room {
		u.Longest = longest
	}
	u.SubmitLine = b.scheduler.SubmitLine(u.Place, "job.sh")
	if u.Unusable, u.Waiting = r.Book.Outage.describe(r.Nodes), r.Book.Waiting.Jobs; r.Book.Unseen.lasts() {
		u.Unusable = schedulerIsSilent
	}
	return u
}
