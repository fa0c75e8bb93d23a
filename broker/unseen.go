package broker

import (
	"cmp"
	"slices"
	"time"

	"perch/accounting"
	"perch/scheduler"
)

// While Perch cannot see the scheduler, it does not know whether a job could
// start. So only the nodes that have jobs are charged: at first by those jobs'
// time limits, and afterwards by the scheduler's records.

const (
	// restartGrace is how long no server may run before that time counts as unseen.
	restartGrace = 5 * time.Minute
	// briefSilence is how long the scheduler may not answer before users are told.
	briefSilence = time.Minute
)

// unseen is a time in which Perch could not see the scheduler. It is kept until
// the jobs' records have told what ran meanwhile.
type unseen struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to,omitzero"` // zero while it lasts
	Told bool      `json:"told,omitzero"`
}

func (u unseen) lasts() bool { return !u.From.IsZero() && u.To.IsZero() }

// plannedUse is the nodes that the running jobs keep busy if each reaches its time limit.
func plannedUse(jobs []scheduler.Job, from, to time.Time) accounting.Usage {
	var runs []scheduler.Job
	for _, j := range jobs {
		if j.State == scheduler.Running {
			runs = append(runs, scheduler.Job{Nodes: j.Nodes, Start: from, End: cmp.Or(wholeSecond(j.End), to)})
		}
	}
	return nodesInUse(runs, from, to)
}

func runningUntil(jobs []scheduler.Job, end time.Time) (runs []scheduler.Job) {
	for _, j := range jobs {
		if j.State == scheduler.Running {
			runs = append(runs, scheduler.Job{Nodes: j.Nodes, Start: wholeSecond(j.Start), End: end})
		}
	}
	return runs
}

// nodesInUse counts the distinct nodes that have jobs, through a period.
func nodesInUse(runs []scheduler.Job, from, to time.Time) (use accounting.Usage) {
	type step struct {
		at    time.Time
		nodes []string
		by    int
	}
	var steps []step
	for _, j := range runs {
		if start, end := later(j.Start, from), earlier(j.End, to); start.Before(end) {
			steps = append(steps, step{start, j.Nodes, 1}, step{end, j.Nodes, -1})
		}
	}
	slices.SortFunc(steps, func(a, b step) int { return a.at.Compare(b.at) })
	jobsOn := map[string]int{}
	for i, s := range steps {
		for _, node := range s.nodes {
			if jobsOn[node] += s.by; jobsOn[node] == 0 {
				delete(jobsOn, node)
			}
		}
		if i+1 < len(steps) && steps[i+1].at.After(s.at) {
			use = use.Then(accounting.Stretch{From: s.at, To: steps[i+1].at, Nodes: len(jobsOn)})
		}
	}
	return use
}

// loseSight lowers the usage to the nodes that had jobs at the last look, if the
// scheduler does not answer or no server has run for long.
func (p *plan) loseSight() {
	r := p.record
	from, gap := later(earlier(r.SeenAt, p.now), r.Start), &r.Book.Unseen
	why := "the scheduler does not answer"
	if p.look != nil {
		if why = "no Perch server ran"; p.look.leadingSince.Sub(from) <= restartGrace {
			return
		}
	}
	if p.now.Before(from) || !from.Before(cmp.Or(r.ReleasedAt, r.Book.Held.End)) {
		return
	}
	if !gap.lasts() {
		*gap = unseen{From: earlier(cmp.Or(gap.From, from), from)}
		usage := r.Book.Usage
		r.Book.Usage = usage.Cap(from, 0)
		for _, s := range usage {
			for _, busy := range r.Book.Busy {
				both := accounting.Stretch{From: later(from, later(s.From, busy.From)), To: earlier(s.To, busy.To), Nodes: min(s.Nodes, busy.Nodes)}
				if both.From.Before(both.To) {
					r.Book.Usage = r.Book.Usage.Then(both)
				}
			}
		}
		p.tell(happened("unseen", "", "%s; from %s, only nodes that have jobs are charged", why, p.policy.Moment(from)))
	}
	if p.look == nil && !gap.Told && p.reached(from.Add(briefSilence)) && p.now.Before(r.End) && r.State != Releasing {
		gap.Told = true
		p.tell(happened("", NoticeUnusable, schedulerIsSilent))
	}
}

const schedulerIsSilent = "the scheduler does not answer. Meanwhile a node is not charged, unless a job runs on it"

// chargedUntil is the latest moment that can have been charged by now.
func (r *record) chargedUntil(now time.Time) time.Time {
	return earlier(cmp.Or(r.ReleasedAt, now), earlier(now, r.Book.Held.End))
}

// regainSight charges the time that was unseen by the jobs that ran in it.
func (p *plan) regainSight() {
	r := p.record
	gap := &r.Book.Unseen
	if gap.lasts() {
		if gap.To = p.now; gap.Told && r.State == Active && p.now.Before(r.End) && r.Book.Outage.Nodes == 0 {
			p.tell(happened("", NoticeUsable, "the scheduler answers again, and the charge runs"))
		}
	}
	if gap.From.IsZero() || p.look.ran == nil {
		return
	}
	from, to, was := gap.From, r.chargedUntil(gap.To), r.Book.Usage
	if *gap = (unseen{}); !from.Before(to) {
		return
	}
	runs := runningUntil(p.look.inside[r.Book.Held.Handle], p.now)
	for _, j := range p.look.ran[r.Book.Held.Handle] {
		runs = append(runs, scheduler.Job{Nodes: j.Nodes, Start: j.Start, End: cmp.Or(endOf(j, p.now), p.now)})
	}
	usage := was.Cap(from, 0)
	for _, s := range nodesInUse(runs, from, to).Cap(from, r.Nodes) {
		usage = usage.Then(s)
	}
	if usage.NodeSeconds(to) == was.NodeSeconds(to) {
		return
	}
	used := usage.NodeSeconds(to) - usage.NodeSeconds(from)
	for _, s := range was {
		if s.To.After(to) {
			usage = usage.Then(accounting.Stretch{From: later(s.From, to), To: s.To, Nodes: s.Nodes})
		}
	}
	r.Book.Usage = usage
	p.tell(happened("seen_again", "", "by the records of its jobs, the time from %s to %s costs %s %s",
		p.policy.Moment(from), p.policy.Moment(to), accounting.Cost(used, r.Rate), p.policy.Unit))
}
