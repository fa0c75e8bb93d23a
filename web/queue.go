package web

import (
	"fmt"
	"slices"

	"perch/broker"
	"perch/broker/availability"
	"perch/broker/refusal"
	"perch/broker/reservation"
	"perch/broker/store"
)

// decision is a request with what an admin needs to decide it.
type decision struct {
	reservation.Reservation
	Review availability.Review
	// Beside lists the other reservations that hold nodes during its time.
	Beside []availability.Use
}

func (v *visit) loadDecision(r reservation.Reservation) (*decision, error) {
	review, err := v.Broker.Review(v.ctx, v.who, r.ID)
	beside := slices.DeleteFunc(slices.Clone(review.Overlaps), func(u availability.Use) bool { return u.Job })
	return &decision{r, review, beside}, err
}

// queueLength is how many requests a page of the queue has.
const queueLength = 25

type queuePage struct {
	Requests []*decision
	// First and Last are this page's positions within Total.
	First, Last, Total int
	// Number counts pages from 1. Earlier and Later are zero if there is no such page.
	Number, Earlier, Later int
}

func newQueuePage(total int, wanted int64) queuePage {
	pages := max(1, (total+queueLength-1)/queueLength)
	n := int(min(max(wanted, 1), int64(pages)))
	page := queuePage{First: (n-1)*queueLength + 1, Last: min(n*queueLength, total), Total: total, Number: n, Earlier: n - 1}
	if n < pages {
		page.Later = n + 1
	}
	return page
}

// queue lists the pending requests, with the one that would lapse first at the top.
func (v *visit) queue() error {
	if !v.admin() {
		return refuse(refusal.Forbidden, "only an admin can decide requests, and %s is not one", v.who.Name)
	}
	var pending []reservation.Reservation
	for next := (store.Page{Limit: store.MaxPage}); ; {
		some, before, err := v.Broker.Reservations(v.ctx, v.who, store.Filter{States: []reservation.State{reservation.Pending}}, next)
		if err != nil {
			return err
		}
		if pending, next.Before = append(pending, some...), before; before == 0 {
			break
		}
	}
	slices.SortFunc(pending, byStart)
	page := newQueuePage(len(pending), number(v.c.QueryParam("page")))
	for _, r := range pending[page.First-1 : page.Last] {
		d := &decision{Reservation: r}
		// If the scheduler does not answer, wait for it once, and not for each request.
		if len(page.Requests) == 0 || page.Requests[0].Review.Known {
			var err error
			if d, err = v.loadDecision(r); err != nil {
				return err
			}
		} else if err := v.addFunds(d); err != nil {
			return err
		}
		page.Requests = append(page.Requests, d)
	}
	return v.show("queue", view{Title: "Approval queue", Section: "queue", Page: page})
}

// addFunds is the part of a review that needs no scheduler.
func (v *visit) addFunds(d *decision) error {
	p, err := v.Broker.Projects.Get(v.ctx, v.who, d.Project)
	d.Review = availability.Review{Start: d.Start, End: d.End, Cost: d.Cost, Available: p.Available(), Shortfall: d.Shortfall, Warnings: d.Warnings}
	return err
}

func (v *visit) approve() error {
	f := v.fields()
	approval := broker.Approval{Note: f.text("note"), Seen: read(f, "seen", reservation.ParseSeen)}
	if f.ticked("amend") {
		approval.Terms, approval.Override = f.terms(), f.text("override")
		if f.err == nil && approval.Terms == (reservation.Terms{}) && approval.Override == "" {
			return refuse(refusal.Invalid, "no other terms were given, so it was not approved")
		}
	}
	return v.decide(f, approval, "approved")
}

func (v *visit) deny() error {
	f := v.fields()
	return v.decide(f, broker.Denial{Reason: f.text("reason"), Seen: read(f, "seen", reservation.ParseSeen)}, "denied")
}

// decide applies a decision, and returns to the page on which it was made.
func (v *visit) decide(f *fields, decision broker.Change, c confirmation) error {
	if f.err != nil || f.text("from") != "queue" {
		return v.apply(f, decision, c)
	}
	if _, err := v.Broker.Apply(v.ctx, v.who, v.id(), decision); err != nil {
		return err
	}
	return v.redirect(fmt.Sprintf("/queue?page=%d&done=%s&of=%d", number(f.text("page")), c, v.id()))
}
