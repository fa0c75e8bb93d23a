package broker

import (
	"cmp"
	"time"

	"perch/scheduler"
)

// Slurm starts no job whose time limit reaches into the next reservation of its
// nodes. Perch cuts such a limit to the time that is left, at which the job would
// have been stopped anyway, and gives it back if an extension comes first.

// cutLimit is a pending job's own time limit, and about what Perch has left of it.
type cutLimit struct {
	Own  time.Duration `json:"own"`
	Left time.Duration `json:"left"`
}

// cutSlack allows for a cut limit being rounded down, with time for the job to start.
const cutSlack = 2 * limitSlack

func (p *plan) fitQueuedJobs(have scheduler.Reservation, jobs []scheduler.Job) {
	r := p.record
	left, was := have.End.Sub(p.now), r.Book.CutLimits
	steady := r.State == Active && r.End.Equal(have.End) && !r.halted()
	var cut, restore []scheduler.Job
	r.Book.CutLimits = nil
	for _, j := range jobs {
		key := cmp.Or(j.Array, j.ID)
		c, known := was[key]
		// A limit that is lower than Perch left it is its owner's choice.
		known = known && j.State == scheduler.Pending && j.Limit >= c.Left-cutSlack && j.Limit < c.Own
		limits, read := p.look.jobLimits[j.ID]
		allowed := min(c.Own, cmp.Or(limits.Time, c.Own))
		switch {
		case steady && j.Overlong > max(left, limitSlack):
			if c.Left = left; !known {
				c.Own = j.Overlong
			}
			cut = append(cut, j)
		case !known:
			continue
		case steady && read && min(allowed, left-cutSlack) > j.Limit:
			j.Overlong = allowed
			restore = append(restore, j)
		default:
			c.Left = j.Limit
		}
		if r.Book.CutLimits == nil {
			r.Book.CutLimits = map[string]cutLimit{}
		}
		r.Book.CutLimits[key] = c
	}
	if cut != nil {
		p.ask(write{aspect: cutJobs, have: have, jobs: cut, why: "to the time that is left, since a later reservation has the same nodes"})
	}
	if restore != nil {
		p.ask(write{aspect: uncutJobs, have: have, jobs: restore, why: "as far as the new end, " + p.policy.Moment(have.End) + ", and the site's limits allow"})
	}
}
