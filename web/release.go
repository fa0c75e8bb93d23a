package web

import (
	"cmp"
	"errors"
	"fmt"

	"perch/accounting"
	"perch/broker"
	"perch/broker/refusal"
	"perch/internal/text/table"
	"perch/scheduler"
)

type releasePage struct {
	reservationView
	// Jobs are the running and pending jobs, and Fee is the price of withdrawing now.
	Jobs []scheduler.Job
	Fee  accounting.Amount
	// Unseen is set if the scheduler does not answer, so that the waiting jobs are
	// unknown.
	Unseen bool
}

func (v *visit) release() error {
	r, err := v.reservationView()
	if err != nil {
		return err
	}
	if !r.May.Manage || !r.Begun() && !r.Ahead() {
		return v.reservation()
	}
	preview, err := v.Broker.Preview(v.ctx, v.who, r.ID, broker.Release{})
	refused, unseen := errors.AsType[*refusal.Refusal](err)
	if unseen = unseen && refused.Class == refusal.Unavailable; unseen {
		preview, err = v.Broker.Preview(v.ctx, v.who, r.ID, broker.Release{Force: true})
	}
	if err != nil {
		return err
	}
	return v.show("release", view{
		Title: fmt.Sprint("Release reservation ", r.ID), Section: "home", Page: releasePage{r, preview.Jobs, preview.Fee, unseen},
		Refresh: slowRefresh, Address: reservationPath(r.ID) + "/release",
	})
}

// sendRelease cancels only the jobs, and accepts only the fee, that the page showed.
func (v *visit) sendRelease() error {
	f := v.fields()
	var jobs []string
	if f.ticked("cancel") {
		jobs = f.names("jobs")
	}
	switch {
	case f.values.Has("nodes"):
		return v.releaseSome(f)
	case f.ticked("withdraw"):
		return v.apply(f, broker.Withdrawal{Jobs: jobs, Force: f.ticked("unseen"), Fee: f.amount("fee")}, "released")
	}
	return v.apply(f, broker.Release{Jobs: jobs, WhenIdle: f.ticked("when_idle")}, "released")
}

func (v *visit) releaseSome(f *fields) error {
	nodes := f.nodes()
	if nodes == 0 { // zero would release them all
		return cmp.Or[error](f.err, refuse(refusal.Invalid, "give the number of nodes to release"))
	}
	return v.propose(f, proposal{
		Question: fmt.Sprintf("Give back %s of reservation %d?", table.Count(nodes, "node"), v.id()), Button: "Give back",
		Fields: f.only("nodes"), change: broker.Release{Nodes: nodes}, done: "shrunk",
	})
}

func (v *visit) keep() error { return v.apply(v.fields(), broker.Keep{}, "kept") }
