package broker

import (
	"cmp"
	"time"

	"gorm.io/gorm"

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

	// Stretches run without a gap from its start until the charge stopped, or
	// until now. Their amounts and Fee add up to Charged.
	Stretches []ChargedStretch
	// Fee is for nodes that were given back: a late withdrawal, or the rest of a full block.
	Fee      accounting.Amount
	Refunded accounting.Amount
}

// Net is what the project has paid for it so far, and so what can still be refunded.
func (c Charges) Net() accounting.Amount { return c.Charged - c.Refunded }

// ChargedStretch is a time during which so many nodes were paid for. None are
// while no job can start.
type ChargedStretch struct {
	accounting.Stretch
	Amount accounting.Amount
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
	c.Stretches, c.Fee = r.stretches(now), c.Charged
	for _, s := range c.Stretches {
		c.Fee -= s.Amount
	}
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

// stretches prices each as the rounded total so far less the total before it,
// as the ledger does, so that they add up.
func (r *record) stretches(now time.Time) []ChargedStretch {
	if !r.begun(now) && r.State != Releasing && r.State != Released && r.State != Ended {
		return nil
	}
	usage, stop := r.Book.Usage, cmp.Or(r.ReleasedAt, r.End)
	if r.State.holds() {
		usage, stop = usage.Cap(now, 0), earlier(now, r.End)
	}
	var all []ChargedStretch
	for _, s := range usage.Filled(r.Start, stop) {
		all = append(all, ChargedStretch{s, usage.Cost(s.From, s.To, r.Rate)})
	}
	return all
}

// addRefunds completes the Charges of some views from the ledger.
func addRefunds(db *gorm.DB, views []Reservation) error {
	var charged []int64
	for _, v := range views {
		if v.Charged != 0 {
			charged = append(charged, v.ID)
		}
	}
	refunds, err := accounting.In(db).Refunds(charged)
	for i, v := range views {
		views[i].Refunded = refunds[v.ID]
	}
	return err
}
