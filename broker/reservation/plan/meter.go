package plan

import (
	"perch/accounting"
	"perch/broker/internal/times"
	"perch/broker/reservation"
	"perch/scheduler"
)

// A node is charged while a job runs on it or could start on it. outage.go has the nodes
// on which none can, as during maintenance, and unseen.go the times when Perch cannot tell.

// meter updates the usage. A node that is unusable now may have been so since the last
// snapshot, so it is free from then. One that has come back is charged from now. Before the
// start, nodes that are down are ignored, since they may yet be repaired.
func (p *Plan) meter(have scheduler.Reservation, jobs []scheduler.Job) {
	r := p.Record
	from, end := times.Later(times.Later(p.Now, r.SeenAt), r.Start), r.Tracking.Confirmed.End
	out, usable := reservation.Outage{}, len(have.Nodes)
	if r.Begun(p.Now) {
		out, usable = p.outageOf(have, jobs)
		from = times.Later(from, r.Tracking.GaveBackAt) // a clock set back does not move a release
	} else {
		r.Tracking.Usage = nil
	}
	if p.Now.Before(end) {
		p.reportOutage(&out)
	}
	lost := r.SeenAt
	if out.Free > 0 {
		lost = times.Earlier(lost, p.Now) // the clock may have run ahead
	}
	r.Tracking.Outage, r.Tracking.Busy = out, plannedUse(jobs, r.Start, end)
	r.Tracking.Usage = r.Tracking.Usage.Cap(lost, usable).Cap(end, 0).Then(accounting.Stretch{From: from, To: end, Nodes: min(usable, r.Nodes)})
	p.watchMaintenance(have)
}
