package broker

import (
	"cmp"
	"slices"
	"time"

	"perch/accounting"
	"perch/scheduler"
)

// The scheduler can differ from a record because a change is under way, or
// because someone acted behind Perch's back. Where it shows less than it had
// confirmed, the record follows; where it shows anything else, it is put right.

func outOfOrder(have scheduler.Reservation) bool { return have.Damaged && have.Stopped != "" }

// follow records what the scheduler holds, and charges for no more than that.
func (p *plan) follow(have scheduler.Reservation) {
	r := p.record
	held, jobs := &r.Book.Held, p.look.inside[have.Handle]

	p.forgetAnswered(jobs)
	r.Book.undoJobEchoes(jobs)

	if have.Handle != held.Handle {
		p.tell(happened("remade", NoticeRemade, "the scheduler now calls it %s instead of %s", have.Handle, held.Handle))
		held.Handle = have.Handle
	}
	if slices.Equal(have.Users, r.Users) {
		held.Users = r.Users
	}
	if outOfOrder(have) {
		p.meter(have, jobs)
		return
	}
	r.Book.ChoseNodes = r.Book.ChoseNodes || len(r.Book.Drop) > 0
	if count := len(have.Nodes); count < r.Nodes && !have.Damaged {
		p.tell(happened("lost_nodes", NoticeLostNodes, "the scheduler now holds %d of its %d nodes; only those are charged", count, r.Nodes))
		r.Nodes = count
	}
	if len(have.Nodes) <= r.Nodes {
		held.Count, r.Book.Drop = r.Nodes, nil
	}
	held.Names, held.Cluster = have.Nodes, cmp.Or(p.look.cluster, held.Cluster)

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

// enforce lists the writes that bring the scheduler into line. Time comes first,
// since an extension can be urgent.
func (p *plan) enforce(have scheduler.Reservation) {
	r, jobs := p.record, p.look.inside[have.Handle]
	want := r.spec()
	if have.Damaged {
		whole := want
		whole.End = r.Book.Held.End
		p.ask(write{aspect: mend, have: have, want: whole})
	}
	want.Users, want.Start, want.End, want.Nodes = have.Users, have.Start, have.End, len(have.Nodes)
	if !outOfOrder(have) {
		p.enforceTerms(have, want, jobs)
	}
	if !slices.Equal(have.Users, r.Users) {
		want.Users = r.Users
		p.ask(write{aspect: setUsers, have: have, want: want})
	}
}

// enforceTerms changes time and size. want is the reservation as it is.
func (p *plan) enforceTerms(have scheduler.Reservation, want scheduler.Spec, jobs []scheduler.Job) {
	r := p.record
	if early := r.State == Scheduled && have.Start.Before(r.Start) && have.Start.After(p.now); (early || !have.End.Equal(r.End)) && !p.awaitsEcho("", r.End) {
		w := want
		if w.End = r.End; early {
			w.Start = r.Start
		}
		p.sending("", w.End)
		p.ask(write{aspect: setTime, have: have, want: w})
	}
	late := slices.DeleteFunc(p.jobsToStretch(jobs), func(j scheduler.Job) bool { return p.awaitsEcho(j.ID, r.Book.JobEnds[j.ID]) })
	if len(late) > 0 {
		for _, j := range late {
			p.sending(j.ID, r.Book.JobEnds[j.ID])
		}
		p.ask(write{aspect: setJobEnds, jobs: late})
	}
	p.fitQueuedJobs(have, jobs)
	if len(have.Nodes) > r.Nodes {
		w := want
		if w.Nodes, w.Keep = r.Nodes, p.keep(have, jobs); w.Keep != nil {
			p.ask(write{aspect: setNodes, have: have, want: w})
		} else if news, undone := r.refused(setNodes, &scheduler.Refusal{Reason: "a job runs on them"}, p.now); undone {
			p.tell(news)
			p.meter(have, jobs)
		}
	}
	// Choosing afresh while a node is down could leave it short.
	if r.Book.Pinned && p.look.movable(r, have, p.now) && !slices.ContainsFunc(have.Nodes, func(node string) bool { return p.look.down[node] }) {
		p.ask(write{aspect: unpin, have: have})
	}
}

// keep chooses the nodes that stay in a shrink: the busy ones, then those in
// service. It returns nil if a busy one would have to go.
func (p *plan) keep(have scheduler.Reservation, jobs []scheduler.Job) []string {
	r, busy := p.record, setOf(busyNodes(jobs))
	rank := func(node string) int {
		switch {
		case busy[node]:
			return 0
		case p.look.hindrance(node, r.Partition, have.Handle, p.now) != "":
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
