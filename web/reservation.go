package web

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"perch/accounting"
	"perch/broker"
	"perch/inspect"
)

func reservationPath(id int64) string { return fmt.Sprint("/reservations/", id) }

type reservationPage struct {
	offered
	Decision *decision // for an admin, while it is pending
	Use      broker.Utilisation
	Chart    *chart // nil until something has been paid for
	Kinds    []inspect.Kind

	Jobs                                 []jobRow
	Reports                              []broker.Inspection
	History                              []broker.Event
	OlderJobs, OlderReports, OlderEvents int64
}

type jobRow struct {
	broker.Job
	MayInspect bool
}

func (v *visit) reservation() error {
	r, err := v.offered()
	if err != nil {
		return err
	}
	page := reservationPage{offered: r, Kinds: offeredKinds()}
	if err := cmp.Or(v.addLists(&page), v.addUse(&page)); err != nil {
		return err
	}
	if v.admin() && r.State == broker.Pending {
		if page.Decision, err = v.weigh(r.Reservation); err != nil {
			return err
		}
	}
	shown := view{Title: fmt.Sprint("Reservation ", r.ID), Section: "home", Page: page}
	shown.State = fmt.Sprint(r.State, r.Nodes, r.Changing, r.WhenIdle, r.IdleSince.IsZero(), len(page.Jobs))
	switch {
	case r.Changing || slices.ContainsFunc(page.Reports, func(i broker.Inspection) bool { return i.State == broker.InspectionRunning }):
		shown.Refresh = soon
	case r.State.Live():
		shown.Refresh = seldom
	}
	return v.show("reservation", shown)
}

func (v *visit) addLists(page *reservationPage) (err error) {
	var jobs []broker.Job
	if jobs, page.OlderJobs, err = v.Broker.Jobs(v.ctx, v.who, page.ID, v.before("jobs")); err != nil {
		return err
	}
	for _, j := range jobs {
		page.Jobs = append(page.Jobs, jobRow{j, page.May.Inspect && v.Broker.MayInspect(v.who, j)})
	}
	if page.Reports, page.OlderReports, err = v.Broker.Inspections(v.ctx, v.who, page.ID, v.before("reports")); err != nil {
		return err
	}
	page.History, page.OlderEvents, err = v.Broker.Events(v.ctx, v.who, broker.EventFilter{Reservation: page.ID}, v.before("history"))
	return err
}

// addUse draws the nodes with jobs over the nodes that were paid for.
func (v *visit) addUse(page *reservationPage) error {
	o, err := v.Broker.Occupancy(v.ctx, v.who, page.ID)
	if err != nil || len(o.Paid) == 0 {
		return err
	}
	page.Use = o.Between(page.Start, page.End)
	most := slices.MaxFunc(o.Paid, func(a, b accounting.Stretch) int { return cmp.Compare(a.Nodes, b.Nodes) }).Nodes
	from, to := o.Paid[0].From, o.Paid[len(o.Paid)-1].To
	c := newChart("Nodes with a job, and idle nodes, over the time paid for", from.In(v.zone()), to, float64(most))
	const columns = 120
	step := (to.Sub(from)/columns + time.Second).Truncate(time.Second)
	for start := from; start.Before(to); start = start.Add(step) {
		end := slices.MinFunc([]time.Time{start.Add(step), to}, time.Time.Compare)
		u, seconds := o.Between(start, end), end.Sub(start).Seconds()
		c.stack(start, end, "", layer{"busy", float64(u.Busy) / seconds}, layer{"idle", float64(u.Idle) / seconds})
	}
	page.Chart = c
	return nil
}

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
		return v.changed(err, "withdrawn")
	}
	if f.ticked("force") { // only the jobs that the page listed
		_, err := v.Broker.ReleaseCancelling(v.ctx, v.who, v.id(), f.names("jobs"))
		return v.changed(err, "released")
	}
	r, err := v.Broker.Release(v.ctx, v.who, v.id(), how)
	if r.WhenIdle && how.WhenIdle {
		return v.changed(err, "waiting")
	}
	if how.Nodes > 0 {
		return v.changed(err, "shrunk")
	}
	return v.changed(err, "released")
}

// changed ends a form on the page of the reservation that the path names.
func (v *visit) changed(err error, c confirmation) error {
	return v.done(err, reservationPath(v.id()), c)
}

func (v *visit) extend() error {
	f := v.fields()
	extension := broker.Extension{By: f.length("duration"), Override: f.text("override")}
	if f.err != nil {
		return f.err
	}
	_, err := v.Broker.Extend(v.ctx, v.who, v.id(), extension)
	return v.changed(err, "extended")
}

func (v *visit) snooze() error {
	f := v.fields()
	length := f.length("duration")
	if f.err != nil {
		return f.err
	}
	_, err := v.Broker.Snooze(v.ctx, v.who, v.id(), length)
	return v.changed(err, "snoozed")
}

func (v *visit) share() error {
	f := v.fields()
	_, err := v.Broker.Share(v.ctx, v.who, v.id(), f.names("add"), f.names("remove"))
	return v.changed(err, "saved")
}

func (v *visit) changeTerms() error {
	f := v.fields()
	return v.edit(f, broker.Edit{Terms: f.terms()})
}

func (v *visit) changeSettings() error {
	f := v.fields()
	return v.edit(f, broker.Edit{
		Reason: new(f.text("reason")), Program: new(f.text("program")),
		WatchHangs: new(f.ticked("watch_hangs")), AutoRelease: new(f.length("auto_release")),
	})
}

func (v *visit) edit(f *fields, edit broker.Edit) error {
	if f.err != nil {
		return f.err
	}
	_, err := v.Broker.Edit(v.ctx, v.who, v.id(), edit)
	return v.changed(err, "saved")
}

func (v *visit) refund() error {
	f := v.fields()
	amount := f.amount("amount")
	if f.err != nil {
		return f.err
	}
	_, err := v.Broker.Refund(v.ctx, v.who, v.id(), amount, f.text("reason"))
	return v.changed(err, "posted")
}
