package broker

import (
	"fmt"
	"slices"
	"strings"

	"perch/scheduler"
)

// leaver is a user who was taken out of a reservation on leaving its project,
// and whom the scheduler may still admit. Slurm 25.11 drops no user who has a
// job in the reservation, so the user list alone does not stop their spending.
type leaver struct {
	User string `json:"user"`
	By   string `json:"by"` // who removed them
	// Seen is set at the first look after the removal. Spared are the jobs that
	// were running then, which run on.
	Seen   bool     `json:"seen,omitzero"`
	Spared []string `json:"spared,omitzero"`
	// Stuck: the scheduler has refused to drop the user.
	Stuck bool `json:"stuck,omitzero"`
}

// shutOut cancels the jobs of leavers that were not running when they left. It
// follows enforce, whose change of the users it holds back while that would be refused.
func (p *plan) shutOut(have scheduler.Reservation) {
	r := p.record
	var remaining []leaver
	var stuck []string
	for _, l := range r.Book.Leavers {
		if slices.Contains(r.Users, l.User) { // it was shared with them again
			continue
		}
		spared, others := l.sortJobs(p.look.inside[have.Handle])
		if len(others) > 0 {
			why := fmt.Sprintf("since %s took %s out of %s", l.By, l.User, r.Project)
			p.writes = slices.Insert(p.writes, 0, write{aspect: dropJobs, have: have, jobs: others, why: why})
		}
		admitted := slices.Contains(have.Users, l.User)
		if admitted || len(spared)+len(others) > 0 {
			remaining = append(remaining, l)
		}
		if admitted && l.Stuck && len(spared) > 0 {
			stuck = append(stuck, l.User)
		}
	}
	r.Book.Leavers = remaining

	if i := slices.IndexFunc(p.writes, func(w write) bool { return w.aspect == setUsers }); i >= 0 && len(stuck) > 0 {
		// Those who join need not wait for the leavers' jobs.
		users := slices.Sorted(slices.Values(slices.Concat(r.Users, stuck)))
		if p.writes[i].want.Users = users; slices.Equal(users, have.Users) {
			p.writes = slices.Delete(p.writes, i, i+1)
		}
	}
}

// sortJobs parts the leaver's jobs into those that may run on, and the others.
func (l *leaver) sortJobs(jobs []scheduler.Job) (spared, others []scheduler.Job) {
	for _, j := range jobs {
		switch {
		case j.User != l.User || j.State == scheduler.Ending:
		case slices.Contains(l.Spared, j.ID):
			spared = append(spared, j)
		case !l.Seen && j.State == scheduler.Running:
			spared, l.Spared = append(spared, j), append(l.Spared, j.ID)
		default:
			others = append(others, j)
		}
	}
	l.Seen = true
	return spared, others
}

// isLeaver reports whether a user has left the project, and still has access or jobs.
func (r *record) isLeaver(user string) bool {
	return slices.ContainsFunc(r.Book.Leavers, func(l leaver) bool { return l.User == user })
}

// dropsLeavers reports whether the scheduler has yet to confirm that a leaver is out.
func (r *record) dropsLeavers() bool { return slices.ContainsFunc(r.Book.Held.Users, r.isLeaver) }

// leaversRefused is refused for a change of the users that drops leavers, which
// is never taken back.
func (r *record) leaversRefused(no *scheduler.Refusal) (_ happening, changed bool) {
	var users []string
	r.Book.Leavers = slices.Clone(r.Book.Leavers)
	for i, l := range r.Book.Leavers {
		users, changed = append(users, l.User), changed || !l.Stuck
		r.Book.Leavers[i].Stuck = true
	}
	still := "the scheduler still admits " + strings.Join(users, ", ")
	if no.Cause == scheduler.InUse {
		return happened("removal_delayed", "", "%s until their running jobs end, and Perch cancels any new ones", still), changed
	}
	if rest := without(r.Book.Held.Users, users); len(rest) > 0 && !slices.Equal(rest, r.Users) {
		r.Users, r.Book.Problem = rest, storable("the users are only "+strings.Join(rest, ", ")+": "+no.Reason)
		return happened("undone", NoticeUndone, "%s", r.Book.Problem), true
	}
	if changed {
		r.Book.Problem = storable(still + ", whose new jobs Perch cancels, and refuses " + strings.Join(r.Users, ", ") + ": " + no.Reason)
	}
	return happened("removal_delayed", NoticeUndone, "%s", r.Book.Problem), changed
}
