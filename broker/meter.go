package broker

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"perch/accounting"
	"perch/scheduler"
)

// A node is charged while a job runs on it or could start on it.

// outage is the nodes of a reservation that can start no job.
type outage struct {
	Nodes int `json:"nodes"`
	// Free is how many of them have no job either, and so are not charged.
	Free int    `json:"free,omitzero"`
	Why  string `json:"why"`
	// Told is how many nodes its users have been told of.
	Told int `json:"told,omitzero"`
}

// meter sets the usage. What is missing now may have been missing since the
// last look, so it is not charged from then; what has returned is charged from
// now. Before the start, a node that is down has time to be mended.
func (p *plan) meter(have scheduler.Reservation, jobs []scheduler.Job) {
	r := p.record
	from, end := later(later(p.now, r.SeenAt), r.Start), r.Book.Held.End
	out, usable := outage{}, len(have.Nodes)
	if r.begun(p.now) {
		out, usable = p.outageOf(have, jobs)
		from = later(from, r.Book.GaveBackAt) // a clock set back does not move a release
	} else {
		r.Book.Usage = nil
	}
	if p.now.Before(end) {
		p.tellOfOutage(&out)
	}
	lost := r.SeenAt
	if out.Free > 0 {
		lost = earlier(lost, p.now) // the clock may have run ahead
	}
	r.Book.Outage, r.Book.Busy = out, plannedUse(jobs, r.Start, end)
	r.Book.Usage = r.Book.Usage.Cap(lost, usable).Cap(end, 0).Then(accounting.Stretch{From: from, To: end, Nodes: min(usable, r.Nodes)})
	p.watchMaintenance(have)
}

// outageOf counts the nodes that can start no job, and those that run one or
// could. Nodes that are on their way out of the reservation make up for others.
func (p *plan) outageOf(have scheduler.Reservation, jobs []scheduler.Job) (out outage, usable int) {
	r, busy := p.record, setOf(busyNodes(jobs))
	whole := have.Stopped
	if barred := r.Book.Limits.Barred; whole == "" && barred != "" {
		whole = "the site's limits allow its users no job: " + barred
	}
	causes := map[string]int{}
	var ready, working int
	for _, node := range have.Nodes {
		if why := cmp.Or(whole, p.look.hindrance(node, r.Partition, have.Handle, p.now)); why == "" {
			ready++
		} else if causes[why]++; busy[node] {
			working++
		}
	}
	if ready >= r.Nodes {
		return outage{}, ready + working
	}
	why := cmp.Or(whole, strings.Join(slices.Sorted(maps.Keys(causes)), ", or "), "the scheduler has taken nodes out of it")
	return outage{Nodes: r.Nodes - ready, Free: max(0, r.Nodes-ready-working), Why: storable(why)}, ready + working
}

// tellOfOutage tells of one when it first lowers the charge, when it spreads, and when it is over.
func (p *plan) tellOfOutage(out *outage) {
	r := p.record
	switch told := r.Book.Outage.Told; {
	case out.Free > 0 && out.Nodes > told:
		out.Told = out.Nodes
		p.tell(happened("unusable", NoticeUnusable, "%s", out.describe(r.Nodes)))
	case out.Nodes > 0:
		out.Told = min(told, out.Nodes)
	case told > 0:
		p.tell(happened("usable", NoticeUsable, "jobs can start on its %s again, and the charge runs", countOf(r.Nodes, "node")))
	}
}

func (o outage) describe(nodes int) string {
	if o.Nodes == 0 {
		return ""
	}
	which, charge := fmt.Sprintf("on %d of its %d nodes", o.Nodes, nodes), "Those are not charged meanwhile"
	if o.Nodes >= nodes {
		which, charge = "in it", "Nothing is charged meanwhile"
	}
	if o.Free < o.Nodes {
		charge = "A node is not charged meanwhile, unless a job still runs on it"
	}
	return fmt.Sprintf("no job can start %s: %s. %s", which, o.Why, charge)
}

// watchMaintenance notes when maintenance next takes some of the nodes, and asks
// to be woken when it begins or ends.
func (p *plan) watchMaintenance(have scheduler.Reservation) {
	book, from := &p.record.Book, later(p.now, p.record.Start)
	book.MaintenanceAt = time.Time{}
	for _, m := range p.look.maintenanceOn(have) {
		for start, end := range m.During(from, book.Held.End) {
			if p.reached(end); start.After(from) {
				p.reached(start)
				book.MaintenanceAt = earlier(cmp.Or(book.MaintenanceAt, start), start)
				break
			}
		}
	}
	if book.Spared = 0; book.MaintenanceAt.IsZero() {
		return
	}
	for _, node := range have.Nodes {
		if p.look.nextMaintenance([]string{node}, have.Handle, from, book.Held.End).IsZero() && p.look.hindrance(node, p.record.Partition, have.Handle, from) == "" {
			book.Spared++
		}
	}
}
