package web

import (
	"cmp"
	"fmt"
	"slices"

	"perch/broker"
)

type releasePage struct {
	offered
	// Jobs are those that were last seen running in it.
	Jobs []broker.Job
}

func (v *visit) release() error {
	r, err := v.offered()
	if err != nil {
		return err
	}
	if !r.May.Manage || !r.Begun() && !r.Ahead() {
		return v.reservation()
	}
	jobs, _, err := v.Broker.Jobs(v.ctx, v.who, r.ID, broker.Page{Limit: broker.MaxPage})
	if err != nil {
		return err
	}
	jobs = slices.DeleteFunc(jobs, func(j broker.Job) bool { return !j.End.IsZero() })
	if v.refusal != nil && len(v.refusal.Jobs) > 0 { // newer, and with those that wait
		jobs = nil
		for _, j := range v.refusal.Jobs {
			jobs = append(jobs, broker.Job{ID: j.ID, Name: j.Name, User: j.User})
		}
	}
	return v.show("release", view{Title: fmt.Sprint("Release reservation ", r.ID), Section: "home", Page: releasePage{r, jobs}})
}

func (v *visit) sendRelease() error {
	f := v.fields()
	how := broker.Release{WhenIdle: f.ticked("when_idle"), Nodes: f.count("nodes")}
	if f.values.Has("nodes") && how.Nodes == 0 { // or all of them would go
		return cmp.Or[error](f.err, refusal(broker.Invalid, "give the number of nodes to release"))
	}
	if f.ticked("withdraw") {
		_, err := v.Broker.Withdraw(v.ctx, v.who, v.id(), f.ticked("force"))
		return v.changed(err, "released")
	}
	if f.ticked("force") { // only the jobs that the page listed
		_, err := v.Broker.ReleaseCancelling(v.ctx, v.who, v.id(), f.names("jobs"))
		return v.changed(err, "released")
	}
	_, err := v.Broker.Release(v.ctx, v.who, v.id(), how)
	if how.Nodes > 0 {
		return v.changed(err, "shrunk")
	}
	return v.changed(err, "released")
}
