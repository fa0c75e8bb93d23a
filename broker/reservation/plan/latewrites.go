package plan

import (
	"slices"
	"time"

	"perch/broker/reservation"
	"perch/internal/database"
	"perch/scheduler"
)

// No scheduler lets a command be fenced, so one that a leader was about to send
// when it stalled could take effect after another has taken over. Most are
// harmless: a deleted name is never wanted again, a cancelled job stays so, and
// nodes or users that come back are removed again. But a late end would shorten
// a reservation or a job. Three things prevent that:
//
//   - The kernel ends such a command WriteLife after the lease was checked.
//   - A new leader sends no other end until that time has passed.
//   - Each end is stored before it is sent, so one that is delayed on its way
//     is not taken for an admin's change, and is undone.

// WriteLife is shorter than the time for which a silent leader keeps its lease.
const WriteLife = database.StallTimeout - 2*time.Second

// noteSentEnd records an end that is about to be sent.
func (p *Plan) noteSentEnd(job string, end time.Time) {
	p.Record.Tracking.Sent = append(p.Record.Tracking.Sent, reservation.SentEnd{Term: p.term, Job: job, End: end})
}

// forgetAnswered drops the ends that this leader sent, whose commands returned before the
// snapshot, and the ends of jobs that are over.
func (p *Plan) forgetAnswered(jobs []scheduler.Job) {
	tracking := &p.Record.Tracking
	tracking.Sent = slices.DeleteFunc(tracking.Sent, func(sent reservation.SentEnd) bool {
		over := sent.IsOfJob() && !slices.ContainsFunc(jobs, func(j scheduler.Job) bool { return j.ID == sent.Job })
		return sent.Term == p.term || over
	})
	if len(tracking.Sent) == 0 {
		tracking.Sent = nil
	}
}

// awaitsLateWrite reports whether a former leader's command could still overwrite an end.
func (p *Plan) awaitsLateWrite(job string, end time.Time) bool {
	return slices.ContainsFunc(p.Record.Tracking.Sent, func(sent reservation.SentEnd) bool {
		return sent.Term != p.term && sent.Job == job && sent.End.Before(end)
	}) && !p.reached(p.Snapshot.LeadingSince.Add(WriteLife+time.Second))
}

// isLateEnd reports whether the end that the scheduler shows can be a former leader's.
func isLateEnd(tracking *reservation.Tracking, end time.Time) bool {
	return slices.ContainsFunc(tracking.Sent, func(sent reservation.SentEnd) bool { return !sent.IsOfJob() && sent.End.Equal(end) })
}

// undoLateJobEnds gives a job its newest end again if a former leader's has replaced it.
func undoLateJobEnds(tracking *reservation.Tracking, jobs []scheduler.Job) {
	for _, sent := range tracking.Sent {
		for _, j := range jobs {
			if j.ID == sent.Job && j.End.Sub(sent.End).Abs() < reservation.LimitSlack && sent.Newest.After(sent.End) {
				moveJobEnd(tracking, j.ID, sent.Newest)
			}
		}
	}
}

// moveJobEnd sets the time limit that a job is to be given.
func moveJobEnd(tracking *reservation.Tracking, job string, end time.Time) {
	if tracking.JobEnds == nil {
		tracking.JobEnds = map[string]time.Time{}
	}
	tracking.JobEnds[job] = end
	for i, sent := range tracking.Sent {
		if sent.Job == job {
			tracking.Sent[i].Newest = end
		}
	}
}
