package web

import (
	"perch/broker"
)

type auditPage struct {
	Events []broker.Event
	Older  int64
}

func (v *visit) audit() (err error) {
	f := v.fields()
	filter := broker.EventFilter{Reservation: int64(f.count("reservation")), Project: f.text("project"), Actor: f.text("actor")}
	var page auditPage
	if err = f.err; err == nil {
		page.Events, page.Older, err = v.Broker.Events(v.ctx, v.who, filter, broker.Page{Before: v.before("events").Before})
	}
	if err != nil {
		v.refusal = v.explain(err)
	}
	return v.show("audit", view{Title: "Audit trail", Section: "audit", Page: page})
}
