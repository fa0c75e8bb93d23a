// Package times compares and rounds instants.
package times

import "time"

func WholeSecond(t time.Time) time.Time { return t.UTC().Truncate(time.Second) }

func Later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func Earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
