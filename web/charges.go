package web

import (
	"fmt"
	"time"

	"perch/accounting"
	"perch/broker/reservation"
)

// extent is a reservation's size and time: what was charged if it is over, and
// otherwise its present terms.
type extent struct {
	Fewest, Most int
	Start, End   time.Time
}

func extentOf(r reservation.Reservation) extent {
	e := extent{r.Nodes, r.Nodes, r.Start, r.End}
	if r.State == reservation.Active || len(r.Stretches) == 0 {
		return e
	}
	for _, s := range r.Stretches {
		e.Fewest, e.Most, e.End = min(e.Fewest, s.Nodes), max(e.Most, s.Nodes), s.To
	}
	return e
}

// Nodes is a number, or a range if the size changed.
func (e extent) Nodes() string {
	if e.Fewest == e.Most {
		return fmt.Sprint(e.Most)
	}
	return fmt.Sprintf("%d–%d", e.Fewest, e.Most)
}

func (e extent) Length() time.Duration { return e.End.Sub(e.Start) }

// chargeRow is a line of a reservation's bill: a stretch of time or, if What is set, a
// fee or a refund.
type chargeRow struct {
	accounting.Stretch
	What   string
	Amount accounting.Amount
}

// bill itemizes a reservation's charge.
type bill struct {
	Rows  []chargeRow
	Total accounting.Amount
}

// newBill rounds the running total and not each row, so that the rows as they
// are shown add up to the total as it is shown.
func newBill(r reservation.Reservation) (b bill) {
	step := accounting.Unit / 100 // as in Amount.Rounded, but the same for all rows
	if r.Charged < accounting.Unit {
		step /= 100
	}
	var exact accounting.Amount
	add := func(s accounting.Stretch, what string, a accounting.Amount) {
		exact += a
		total := (exact + step/2) / step * step
		b.Rows, b.Total = append(b.Rows, chargeRow{s, what, total - b.Total}), total
	}
	for _, s := range r.Stretches {
		add(s.Stretch, "", s.Amount)
	}
	switch {
	case r.Fee != 0 && r.State == reservation.Cancelled:
		add(accounting.Stretch{}, "Fee for a late withdrawal", r.Fee)
	case r.Fee != 0:
		add(accounting.Stretch{}, "Nodes given back, for which this site charges", r.Fee)
	}
	if r.Refunded != 0 {
		add(accounting.Stretch{}, "Refunded", -r.Refunded)
	}
	return b
}
