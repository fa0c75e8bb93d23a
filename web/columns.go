package web

import (
	"slices"
	"time"

	"perch/internal/text/span"
)

// calendar is a period, cut into the columns of its plot.
type calendar struct {
	From, To time.Time
	// Step is "day" or "month".
	Step  string
	edges []time.Time
}

func newCalendar(from, to time.Time) calendar {
	c, months, days := calendar{From: from, To: to, Step: "day"}, 0, 1
	if to.Sub(from) > 100*span.Day {
		c.Step, months, days = "month", 1, 0
	}
	for i := 0; from.AddDate(0, i*months, i*days).Before(to); i++ {
		c.edges = append(c.edges, from.AddDate(0, i*months, i*days))
	}
	c.edges = append(c.edges, to)
	return c
}

func (c calendar) columns() int { return len(c.edges) - 1 }

func (c calendar) columnOf(t time.Time) int {
	i, exact := slices.BinarySearchFunc(c.edges, t, time.Time.Compare)
	if !exact {
		i--
	}
	return min(max(i, 0), c.columns()-1)
}

func (c calendar) name(column int) string {
	if c.Step == "month" {
		return c.edges[column].Format("January 2006")
	}
	return c.edges[column].Format("Mon 2006-01-02")
}

// Days names its first and last day.
func (c calendar) Days() string {
	return c.From.Format(time.DateOnly) + " to " + c.To.Add(-time.Second).Format(time.DateOnly+" MST")
}
