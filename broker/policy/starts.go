package policy

import (
	"iter"
	"time"
)

// WithoutStarts yields the periods between from and to in which start_hours and
// start_on_business_days let no reservation start, though one may continue. Like
// those settings, it is exact to the minute.
func (p Policy) WithoutStarts(from, to time.Time) iter.Seq2[time.Time, time.Time] {
	p.Blackouts = nil
	return func(yield func(start, end time.Time) bool) {
		for t := from; t.Before(to); {
			next := t.Truncate(time.Minute).Add(time.Minute)
			// The hours include their last moment, so ask about the time just after t.
			if inside := t.Add(time.Second); p.NextStart(inside, 0).After(inside) {
				if next = p.NextStart(inside, 0); !yield(t, next) {
					return
				}
			}
			t = next
		}
	}
}
