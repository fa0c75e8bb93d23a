package broker

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"perch/accounting"
	"perch/scheduler"
)

// The scheduler can differ from a record because a change is under way, or
// because someone acted behind Perch's back. Where it shows less than it had
// confirmed, the record follows; where it shows anything else, it is put right.

// follow records what the scheduler holds, and charges for no more than that.
func (p *plan) follow(have scheduler.Reservation) {
	r := p.record
	held, jobs := &r.Book.Held, p.look.inside[have.Handle]

	p.forgetAnswered(jobs)
	r.Book.undoJobEchoes(jobs)

	if count := len(have.Nodes); count < r.Nodes {
		p.tell(happened("lost_nodes", NoticeLostNodes, "the scheduler now holds %d of its %d nodes; only those are charged", count, r.Nodes))
		r.Nodes = count
	}
	if len(have.Nodes) == r.Nodes {
		held.Count, r.Book.Drop = r.Nodes, nil
	}
	held.Names, held.Cluster = have.Nodes, cmp.Or(p.look.cluster, held.Cluster)
	if slices.Equal(have.Users, r.Users) {
		held.Users = r.Users
	}

	switch end := earlier(have.End, r.End); {
	case end.Before(held.End) && !r.Book.echoes(end):
		r.End, held.End = end, end
		p.tell(happened("shortened", NoticeLostNodes, "its end was moved to %s in the scheduler", p.policy.Moment(end)))
	case end.After(held.End):
		p.stretchJobs(jobs, end.Sub(held.End), end)
		// An extension is written right after a look. It counts from then,
		// however late it is read back.
		paid := r.Book.Usage.At(held.End.Add(-time.Second))
		r.Book.Usage = r.Book.Usage.Then(accounting.Stretch{From: later(held.End, r.SeenAt), To: end, Nodes: paid})
		held.End = end
	}
	if r.State == Scheduled && have.Start.After(r.Start) && have.Start.Before(r.End) {
		r.Start = have.Start
		r.Book.Usage = accounting.Usage{{From: r.Start, To: held.End, Nodes: r.Nodes}}
		p.tell(happened("shortened", NoticeLostNodes, "its start was moved to %s in the scheduler", p.policy.Moment(r.Start)))
	}
	p.meter(have, jobs)
}

// meter sets the usage. What is missing now may have been missing since the
// last look, so it is not charged from then; what has returned is charged from
// now. Before the start, a node that is down has time to be mended.
func (p *plan) meter(have scheduler.Reservation, jobs []scheduler.Job) {
	r := p.record
	usable := len(have.Nodes)
	if r.begun(p.now) {
		busy := setOf(busyNodes(jobs))
		for _, node := range have.Nodes {
			if p.look.down[node] && !busy[node] {
				usable--
			}
		}
	}
	from, end := later(later(p.now, r.SeenAt), r.Start), r.Book.Held.End
	if was := r.Book.Usage.At(from); usable < min(was, r.Nodes) {
		p.tell(happened("lost_nodes", NoticeLostNodes, "%d of its %d nodes are down, and are not charged while they are", r.Nodes-usable, r.Nodes))
	}
	if !r.begun(p.now) {
		r.Book.Usage = nil
	} else {
		from = later(from, r.Book.GaveBackAt) // a clock set back does not move a release
	}
	r.Book.Usage = r.Book.Usage.Cap(r.SeenAt, usable).Cap(end, 0).Then(accounting.Stretch{From: from, To: end, Nodes: min(usable, r.Nodes)})
}

// stretchJobs notes that running jobs' limits are to move by as much as the end
// did, though not past it. The targets are stored, so a repeat does no harm.
func (p *plan) stretchJobs(jobs []scheduler.Job, by time.Duration, end time.Time) {
	book := &p.record.Book
	for _, j := range jobs {
		if j.State != scheduler.Running || j.End.IsZero() || !j.End.Before(end) {
			continue
		}
		book.moveJobEnd(j.ID, earlier(later(wholeSecond(j.End), book.JobEnds[j.ID]).Add(by), end))
	}
}

// enforce lists the writes that bring the scheduler into line. Time comes first,
// since an extension can be urgent.
func (p *plan) enforce(have scheduler.Reservation) {
	r, jobs := p.record, p.look.inside[have.Handle]
	want := r.spec()
	want.Users, want.Start, want.End, want.Nodes = have.Users, have.Start, have.End, len(have.Nodes)

	if early := r.State == Scheduled && have.Start.Before(r.Start) && have.Start.After(p.now); early || !have.End.Equal(r.End) {
		w := want
		if w.End = r.End; early {
			w.Start = r.Start
		}
		p.sending("", w.End)
		p.ask(write{aspect: setTime, have: have, want: w})
	}
	if late := p.jobsToStretch(jobs); len(late) > 0 {
		for _, j := range late {
			p.sending(j.ID, r.Book.JobEnds[j.ID])
		}
		p.ask(write{aspect: setJobEnds, jobs: late})
	}
	if len(have.Nodes) > r.Nodes {
		w := want
		if w.Nodes, w.Keep = r.Nodes, p.keep(have, jobs); w.Keep != nil {
			p.ask(write{aspect: setNodes, have: have, want: w})
		} else if news, undone := r.refused(setNodes, &scheduler.Refusal{Reason: "a job runs on them"}, p.now); undone {
			p.tell(news)
			p.meter(have, jobs)
		}
	}
	if !slices.Equal(have.Users, r.Users) {
		w := want
		w.Users = r.Users
		p.ask(write{aspect: setUsers, have: have, want: w})
	}
}

// jobsToStretch returns the jobs that are short of their targets, and forgets
// the targets of the others.
func (p *plan) jobsToStretch(jobs []scheduler.Job) []scheduler.Job {
	book := &p.record.Book
	var late []scheduler.Job
	left := map[string]bool{}
	for _, j := range jobs {
		if target, due := book.JobEnds[j.ID]; due && !j.End.IsZero() && target.Sub(j.End) >= limitSlack {
			left[j.ID] = true
			late = append(late, j)
		}
	}
	maps.DeleteFunc(book.JobEnds, func(id string, _ time.Time) bool { return !left[id] })
	if len(book.JobEnds) == 0 {
		book.JobEnds = nil
	}
	return late
}

// keep chooses the nodes that stay in a shrink: the busy ones, then those in
// service. It returns nil if a busy one would have to go.
func (p *plan) keep(have scheduler.Reservation, jobs []scheduler.Job) []string {
	r, busy := p.record, setOf(busyNodes(jobs))
	rank := func(node string) int {
		switch {
		case busy[node]:
			return 0
		case p.look.down[node]:
			return 2
		}
		return 1
	}
	nodes := without(have.Nodes, r.Book.Drop)
	slices.SortStableFunc(nodes, func(a, b string) int { return rank(a) - rank(b) })
	if len(nodes) < r.Nodes || slices.ContainsFunc(without(have.Nodes, nodes[:r.Nodes]), func(node string) bool { return busy[node] }) {
		return nil
	}
	return nodes[:r.Nodes]
}
