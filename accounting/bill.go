package accounting

import "time"

// Bill is what a reservation owes. Settle brings the ledger into line with it.
type Bill struct {
	Project     string
	Reservation int64
	Rate        Amount
	Usage       Usage
	// Through is how far Usage is to be posted.
	Through time.Time
	// Forfeit is node-seconds that are paid for though they were given back.
	// It belongs on the last bill only.
	Forfeit int64
	// Committed is the most node-seconds that it can come to in all. What of
	// that is not yet charged is held.
	Committed int64
}

// Settle posts the difference between a bill and the ledger: a charge for each
// of zone's days, then the change in the hold. Each charge is the rounded total
// so far less what is already posted, so nothing rounds twice and settling the
// same bill again posts nothing.
func (l Ledger) Settle(b Bill, zone *time.Location, now time.Time) error {
	posted, err := l.Posted(b.Reservation)
	if err != nil {
		return err
	}
	post := func(e Entry) error {
		e.Project, e.Reservation, e.PostedAt = b.Project, b.Reservation, now
		return l.Post(&e)
	}
	chargeUpTo := func(nodeSeconds int64, from, to time.Time, reason string) error {
		e := Entry{Kind: Charge, Date: from, Until: to, Reason: reason,
			Amount: Cost(nodeSeconds, b.Rate) - posted.Charges, NodeSeconds: nodeSeconds - posted.NodeSeconds}
		if e.NodeSeconds == 0 {
			return nil
		}
		if e.NodeSeconds < 0 {
			e.Reason = "correction: less was had than was charged"
		}
		posted.Charges += e.Amount
		posted.NodeSeconds = nodeSeconds
		return post(e)
	}

	through := b.Through
	if through.Before(posted.Through) { // the clock was set back
		through = posted.Through
	}
	for _, day := range b.Usage.days(posted.Through, through, zone) {
		if err := chargeUpTo(b.Usage.NodeSeconds(day.To), day.From, day.To, ""); err != nil {
			return err
		}
	}
	if err := chargeUpTo(b.Usage.NodeSeconds(through)+b.Forfeit, now, time.Time{}, "given back, but charged under the site's policy"); err != nil {
		return err
	}
	if change := max(0, Cost(b.Committed, b.Rate)-posted.Charges) - posted.Held; change != 0 {
		return post(Entry{Kind: Hold, Amount: change})
	}
	return nil
}

// days cuts the part of u between from and to at zone's midnights.
func (u Usage) days(from, to time.Time, zone *time.Location) []Stretch {
	if len(u) == 0 {
		return nil
	}
	if first := u[0].From; from.Before(first) {
		from = first
	}
	if last := u[len(u)-1].To; to.After(last) {
		to = last
	}
	var days []Stretch
	for from.Before(to) {
		next := nextDay(from, zone)
		if next.After(to) {
			next = to
		}
		days = append(days, Stretch{From: from, To: next})
		from = next
	}
	return days
}

// nextDay is the first instant of the day after t's. Where clocks jump at
// midnight that instant is not 00:00, and time.Date can land an hour short.
func nextDay(t time.Time, zone *time.Location) time.Time {
	y, m, d := t.In(zone).Date()
	next := time.Date(y, m, d+1, 0, 0, 0, 0, zone)
	if next.Day() == d {
		_, next = next.ZoneBounds()
	}
	return next.UTC()
}
