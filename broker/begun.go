package broker

import "time"

// Begun reports whether it is being charged: from its start on, even before the
// reconciler has noticed.
func (r Reservation) Begun(now time.Time) bool {
	return r.State == Active || r.State == Scheduled && !now.Before(r.Start)
}

// Ahead reports whether it has yet to begin, and so can be withdrawn.
func (r Reservation) Ahead(now time.Time) bool { return r.State.open() && !r.Begun(now) }
