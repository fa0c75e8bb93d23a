package scheduler

import (
	"slices"
	"time"
)

// Repeat is how a reservation recurs. The zero value never does.
type Repeat struct {
	// Hours or else Days is the step from one start to the next. A step in days
	// keeps the time of day in Zone.
	Hours, Days int
	// Weekdays, if set, are the only days on which an occurrence starts.
	Weekdays []time.Weekday
	// Zone is the batch system's. Nil is this host's.
	Zone *time.Location
	// Last is the start of the last occurrence. Zero is never.
	Last time.Time
}

// Starts returns the start of each occurrence up to until, and always the first.
func (r Reservation) Starts(until time.Time) []time.Time {
	starts, repeat := []time.Time{r.Start}, r.Repeat
	if repeat.Hours <= 0 && repeat.Days <= 0 {
		return starts
	}
	first := r.Start.Local()
	if repeat.Zone != nil {
		first = r.Start.In(repeat.Zone)
	}
	for n := 1; ; n++ {
		start := first.AddDate(0, 0, n*repeat.Days).Add(time.Duration(n*repeat.Hours) * time.Hour)
		if start.After(until) || !repeat.Last.IsZero() && start.After(repeat.Last) {
			return starts
		}
		if repeat.Weekdays == nil || slices.Contains(repeat.Weekdays, start.Weekday()) {
			starts = append(starts, start.UTC())
		}
	}
}
