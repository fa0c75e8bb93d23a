package web

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"perch/broker"
	"perch/broker/policy"
	"perch/broker/projects"
	"perch/broker/refusal"
	"perch/broker/reservation"
	"perch/broker/store"
)

type requestPage struct {
	Projects   []projects.Project
	Partitions []string
	// Values prefill the form, from a refused submission or from a link's query.
	Values url.Values
	Offer  priceEstimate
}

// priceEstimate is the price and the earliest start for what has been entered so far.
type priceEstimate struct {
	// Quote is nil while too little has been typed, or if there is a Refusal.
	*broker.Quote
	Refusal *refusal.Refusal
	Project string
	// Wanted is the start that was entered, if any. Problems then lists what would stop
	// the request or its approval, and Fits is set if nothing would.
	Wanted   time.Time
	Problems []string
	Fits     bool
}

// QueueIsSooner reports whether an interactive allocation would start well before the reservation.
func (o priceEstimate) QueueIsSooner() bool {
	return !o.Queue.Start.IsZero() && cmp.Or(o.Start, o.PolicyStart).Sub(o.Queue.Start) > time.Minute
}

func (v *visit) request() error {
	projects, err := v.allProjects()
	if err != nil {
		return err
	}
	values := v.c.Request().Form
	if len(projects) > 0 && !values.Has("project") {
		values.Set("project", projects[0].Handle)
	}
	priced := v.price()
	if v.refusal != nil && !v.refusal.EarliestStart.IsZero() && priced.Quote != nil {
		v.refusal.EarliestStart = priced.Start // unlike the policy's, this start has free nodes and leaves time to resubmit
	}
	return v.show("request", view{Title: "Request nodes", Section: "request", Page: requestPage{
		Projects: projects, Partitions: slices.Sorted(maps.Keys(v.Broker.Policy().PartitionRates)), Values: values, Offer: priced,
	}})
}

func (v *visit) allProjects() (all []projects.Project, err error) {
	for after := ""; ; {
		var some []projects.Project
		some, after, err = v.Broker.Projects.List(v.ctx, v.who, after, store.MaxPage)
		if all = append(all, some...); after == "" || err != nil {
			return all, err
		}
	}
}

// quote renders the part of the request page that its script refreshes.
func (v *visit) quote() error { return v.showPart("request", "offer", view{Page: v.price()}) }

// wantsEarliest reports whether the start is the word "earliest". An empty start does
// not count: if a value was lost, the project would pay for the wrong day.
func (f *fields) wantsEarliest() bool { return strings.EqualFold(f.text("start"), "earliest") }

func (f *fields) question() broker.Question {
	question := broker.Question{Project: f.text("project"), Partition: f.text("partition"), Nodes: f.nodes(), Duration: f.length("duration")}
	if !f.wantsEarliest() {
		question.NotBefore = f.instant("start")
	}
	return question
}

func (v *visit) price() priceEstimate {
	f := v.fields()
	question := f.question()
	if f.err != nil {
		return priceEstimate{Refusal: v.explain(f.err)}
	}
	if question.Nodes == 0 || question.Duration == 0 {
		return priceEstimate{}
	}
	quote, err := v.Broker.Quote(v.ctx, v.who, question)
	if err != nil {
		return priceEstimate{Refusal: v.explain(err)}
	}
	o := priceEstimate{Quote: &quote, Project: question.Project, Wanted: question.NotBefore, Problems: messages(quote.Obstacles)}
	if !o.Wanted.IsZero() {
		v.previewWanted(f, &o)
	}
	return o
}

// previewWanted previews the request with exactly the start that was entered.
func (v *visit) previewWanted(f *fields, o *priceEstimate) {
	request := f.request()
	preview, err := v.Broker.PreviewRequest(v.ctx, v.who, request)
	o.Automatic = false
	if err := cmp.Or(f.err, err); err != nil {
		refused := v.explain(err)
		if o.Problems = messages(refused.Violations); o.Problems == nil {
			o.Problems = []string{refused.Message}
		}
		return
	}
	o.Problems, o.Automatic = messages(preview.Obstacles), preview.After.State != reservation.Pending
	if o.Fits = preview.Known && o.Problems == nil; o.Fits {
		o.Start = preview.After.Start
	}
}

func messages(violations []policy.Violation) (all []string) {
	for _, v := range violations {
		all = append(all, v.Message)
	}
	return all
}

func (f *fields) request() broker.Request {
	question := f.question()
	return broker.Request{
		Project: question.Project, Partition: question.Partition, Nodes: question.Nodes, Start: question.NotBefore, Duration: question.Duration,
		Users: f.names("users"), Reason: f.text("reason"), Program: f.text("program"),
		WatchHangs: f.ticked("watch_hangs"), AutoRelease: f.length("auto_release"),
		Owner: f.text("owner"), WaiveLeadTime: f.text("waiver"),
	}
}

func (v *visit) sendRequest() error {
	f := v.fields()
	if f.ticked("use_start") {
		f.values.Set("start", f.text("use_start"))
	}
	if f.ticked("check") || f.ticked("use_start") { // the buttons that need no script
		return v.request()
	}
	request := f.request()
	if f.err != nil {
		return f.err
	}
	send := v.Broker.Request
	if f.wantsEarliest() {
		send = v.Broker.RequestEarliest
	}
	r, err := send(v.ctx, v.who, request)
	if err == nil {
		v.Broker.Await(v.ctx, v.who, r)
	}
	return v.done(err, reservationPath(r.ID), "requested")
}
