package broker

import (
	"time"

	"perch/accounting"
)

// Charges are what a reservation has cost, and will.
type Charges struct {
	ChargedNodeSeconds int64
	Charged            accounting.Amount // so far, before any refund
	BurnRate           accounting.Amount // the cost of each further hour
	// Cost is what it comes to if it runs to its end.
	Cost accounting.Amount
	// Saving is what a release now would take off Cost.
	Saving accounting.Amount
}

// secondsLeft is how long each node is still to be paid for.
func (r *record) secondsLeft(now time.Time) int64 {
	return max(0, r.End.Unix()-later(now, r.Start).Unix())
}

// owed is the node-seconds to be paid for so far.
func (r *record) owed(now time.Time) int64 {
	if !r.State.holds() {
		now = later(now, r.End) // all of it, even if the clock was set back
	}
	return r.Book.Usage.NodeSeconds(now) + r.Book.Forfeit
}

// committed is the node-seconds that it comes to if it runs to its end.
func (r *record) committed(now time.Time) int64 {
	if r.State.holds() {
		return r.owed(now) + int64(r.Nodes)*r.secondsLeft(now)
	}
	return r.owed(now)
}

func (r *record) charges(now time.Time) Charges {
	c := Charges{ChargedNodeSeconds: r.owed(now), Cost: accounting.Cost(r.committed(now), r.Rate)}
	c.Charged = accounting.Cost(c.ChargedNodeSeconds, r.Rate)
	if r.State == Pending {
		c.Cost = accounting.Cost(r.terms().NodeSeconds(), r.Rate)
	}
	if r.State == Scheduled || r.State == Active {
		c.BurnRate = accounting.Cost(int64(r.Book.Usage.At(now))*3600, r.Rate)
		if !r.FullBlock {
			c.Saving = c.Cost - c.Charged
		}
	}
	return c
}
