package broker

import (
	"slices"
	"time"

	"perch/internal/database"
	"perch/scheduler"
)

// No scheduler lets a command be fenced, so one that a leader was about to send
// when it stalled could take effect after another has taken over. Most are
// harmless: a deleted name is never wanted again, a cancelled job stays so, and
// nodes or users that come back are removed again. But a late end would shorten
// a reservation or a job. Three things prevent that:
//
//   - The kernel ends such a command writeLife after the lease was checked.
//   - A new leader sends no other end until that time has passed.
//   - Each end is stored before it is sent, so one that is delayed on its way
//     is not taken for an admin's change, and is undone.

// writeLife is less than a lease lasts without a sign of life.
const writeLife = database.Silence - 2*time.Second

// sentEnd is an end that a leader sends to the scheduler.
type sentEnd struct {
	Term int64     `json:"term"`         // of that leader's lease
	Job  string    `json:"job,omitzero"` // empty for the reservation's own end
	End  time.Time `json:"end"`
	// Newest is the end that the job has been given since.
	Newest time.Time `json:"newest,omitzero"`
}

func (s sentEnd) isOfJob() bool { return s.Job != "" }

// sending notes an end that is about to be sent.
func (p *plan) sending(job string, end time.Time) {
	p.record.Book.Sent = append(p.record.Book.Sent, sentEnd{Term: p.term, Job: job, End: end})
}

// forgetAnswered drops this leader's own ends, whose commands returned before
// the look, and those of jobs that are over.
func (p *plan) forgetAnswered(jobs []scheduler.Job) {
	book := &p.record.Book
	book.Sent = slices.DeleteFunc(book.Sent, func(sent sentEnd) bool {
		over := sent.isOfJob() && !slices.ContainsFunc(jobs, func(j scheduler.Job) bool { return j.ID == sent.Job })
		return sent.Term == p.term || over
	})
	if len(book.Sent) == 0 {
		book.Sent = nil
	}
}

// awaitsEcho reports whether a former leader's command could still overwrite an end.
func (p *plan) awaitsEcho(job string, end time.Time) bool {
	return slices.ContainsFunc(p.record.Book.Sent, func(sent sentEnd) bool {
		return sent.Term != p.term && sent.Job == job && sent.End.Before(end)
	}) && !p.reached(p.look.leadingSince.Add(writeLife+time.Second))
}

// echoes reports whether the end that the scheduler shows can be a former leader's.
func (b *book) echoes(end time.Time) bool {
	return slices.ContainsFunc(b.Sent, func(sent sentEnd) bool { return !sent.isOfJob() && sent.End.Equal(end) })
}

// undoJobEchoes gives a job its newest end again if a former leader's has replaced it.
func (b *book) undoJobEchoes(jobs []scheduler.Job) {
	for _, sent := range b.Sent {
		for _, j := range jobs {
			if j.ID == sent.Job && j.End.Sub(sent.End).Abs() < limitSlack && sent.Newest.After(sent.End) {
				b.moveJobEnd(j.ID, sent.Newest)
			}
		}
	}
}

// moveJobEnd sets the time limit that a job is to be given.
func (b *book) moveJobEnd(job string, end time.Time) {
	if b.JobEnds == nil {
		b.JobEnds = map[string]time.Time{}
	}
	b.JobEnds[job] = end
	for i, sent := range b.Sent {
		if sent.Job == job {
			b.Sent[i].Newest = end
		}
	}
}
