package broker

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	"perch/scheduler"
)

const (
	// queueGrace is how long a release "when idle" waits for jobs that are
	// queued but do not start. Without it, one that never can would be paid for.
	queueGrace = 5 * time.Minute
	// waitGrace is how long a job may pend on idle nodes before its owner is told.
	waitGrace = 30 * time.Second
	// mostWaiting is how many waiting jobs a reservation shows.
	mostWaiting = 20
)

// queue is the jobs, none of them running, for which a release waits.
type queue struct {
	Digest uint32    `json:"digest"` // of their ids
	Since  time.Time `json:"since"`  // when they were first seen so
}

// waiting is the jobs that pend in an active reservation.
type waiting struct {
	Jobs []WaitingJob `json:"jobs,omitzero"`
	// StuckSince is when one was first seen to be blocked, or to leave all nodes idle.
	StuckSince time.Time `json:"stuck_since,omitzero"`
	// Told are the users who have had a notice since then.
	Told []string `json:"told,omitzero"`
}

// halted reports whether it can neither start a job nor runs one.
func (r *record) halted() bool { return r.Book.Outage.Free >= r.Nodes }

// trackIdleness sets IdleSince. Time in which no job could start is not idle,
// unless a release waits: its charge is to stop at the last job. Time for which a
// job with a planned start keeps that release waiting is not idle either, or
// cancelling the job would make the wait free.
func (p *plan) trackIdleness(jobs []scheduler.Job, lastBusy time.Time) {
	r := p.record
	was := r.IdleSince
	if anyRunning(jobs) || r.halted() && !r.WhenIdle || r.WhenIdle && p.mayYetStart(jobs) {
		r.IdleSince, r.Book.Queue = time.Time{}, queue{}
		return
	}
	r.IdleSince = cmp.Or(was, lastBusy)
	for _, j := range p.look.ran[r.Book.Held.Handle] {
		r.IdleSince = later(r.IdleSince, endOf(j, p.now))
	}
	if !was.IsZero() && r.IdleSince.After(was) { // a job ran between two looks
		sent := &r.Book.Reminded
		sent.Idle, sent.IdleAt, sent.WarnedAt = 0, time.Time{}, time.Time{}
	}
}

// mayYetStart reports whether a queued job has a planned start, or may only wait
// for nodes to come back. A release then waits for it, and the charge runs.
func (p *plan) mayYetStart(jobs []scheduler.Job) bool {
	return slices.ContainsFunc(jobs, func(j scheduler.Job) bool {
		return p.record.Book.Outage.Nodes > 0 || !j.Blocked && j.Start.After(p.now) && j.Start.Before(p.record.End)
	})
}

// idleRelease is when a release "when idle" stops the charge.
func (r *record) idleRelease() time.Time { return later(r.IdleSince, r.Book.WhenIdleAt) }

// queueStuck reports whether the same jobs have been seen to wait for the whole
// grace. A queue that has moved since the last
// look had a job between the two.
func (p *plan) queueStuck(jobs []scheduler.Job, lastLook time.Time) bool {
	r := p.record
	book := &r.Book
	var digest uint32
	for _, j := range jobs {
		digest += crc32.ChecksumIEEE([]byte(j.ID)) // a sum, since their order varies
	}
	switch {
	case book.Queue.Since.IsZero():
		book.Queue = queue{digest, p.now}
	case book.Queue.Digest != digest:
		book.Queue, r.IdleSince = queue{digest, p.now}, later(r.IdleSince, lastLook)
	}
	return p.reached(book.Queue.Since.Add(queueGrace)) && !p.look.recovering
}

// trackWaiting lists the pending jobs, and tells the owners of those that leave
// paid nodes idle.
func (p *plan) trackWaiting(jobs []scheduler.Job) {
	r := p.record
	var stuck, inTurn []WaitingJob
	idle := !anyRunning(jobs)
	for _, j := range jobs {
		w := WaitingJob{ID: j.ID, User: storable(j.User), Reason: storable(j.Reason), Blocked: j.Blocked}
		if j.State == scheduler.Pending && (j.Blocked || idle) {
			stuck = append(stuck, w)
		} else if j.State == scheduler.Pending {
			inTurn = append(inTurn, w)
		}
	}
	all, was := slices.Concat(stuck, inTurn), r.Book.Waiting
	w := &r.Book.Waiting
	*w = waiting{Jobs: all[:min(len(all), mostWaiting)]}
	if len(stuck) == 0 || r.halted() {
		return
	}
	if w.StuckSince, w.Told = cmp.Or(was.StuckSince, p.now), was.Told; !p.reached(w.StuckSince.Add(waitGrace)) {
		return
	}
	var lines []string
	for _, j := range stuck[:min(len(stuck), mostWaiting)] {
		if !slices.Contains(w.Told, j.User) {
			w.Told = append(slices.Clip(w.Told), j.User)
			lines = append(lines, fmt.Sprintf("job %s of %s has not started: %s", j.ID, j.User, cmp.Or(j.Reason, "the scheduler gives no reason")))
		}
	}
	if lines != nil {
		p.tell(happened("job_waiting", NoticeJobWaiting, "%s", strings.Join(lines, "; ")))
	}
}

func jobIDs(jobs []scheduler.Job) []string {
	ids := make([]string, len(jobs))
	for i, j := range jobs {
		ids[i] = j.ID
	}
	return ids
}
