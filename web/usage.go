package web

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"perch/accounting"
	"perch/broker/statements"
)

type usagePage struct {
	Project  string // empty for the whole site
	Calendar calendar
	Total    statements.Utilisation
	Chart    *chart // nil if nothing was paid for
	// Projects and Reservations are sorted most idle first.
	Projects, Reservations []usageRow
}

type usageRow struct {
	Project     string
	Reservation int64
	// Others, if set, is how many reservations the row sums up.
	Others int
	statements.Utilisation
	// Shown is Busy, Idle and Saved in node-hours, rounded so that each column adds up.
	Shown [3]accounting.Amount
}

func roundRows(rows []usageRow) {
	for column := range len(usageRow{}.Shown) {
		var seconds int64
		parts := make([]accounting.Amount, len(rows))
		for i, row := range rows {
			before := accounting.Cost(seconds, accounting.Unit)
			seconds += [...]int64{row.Busy, row.Idle, row.Saved}[column]
			parts[i] = accounting.Cost(seconds, accounting.Unit) - before
		}
		for i, part := range accounting.RoundTogether(parts) {
			rows[i].Shown[column] = part
		}
	}
}

func (v *visit) usage() error {
	f := v.fields()
	from, to := v.shownPeriod()
	all, err := v.Broker.Statements.Occupancies(v.ctx, v.who, f.text("project"), from, to)
	if err != nil {
		return err
	}
	page := usagePage{Project: f.text("project"), Calendar: newCalendar(from, to)}
	byProject := map[string]statements.Utilisation{}
	for _, o := range all {
		if u := o.Between(from, to); u != (statements.Utilisation{}) {
			page.Total, byProject[o.Project] = page.Total.Plus(u), byProject[o.Project].Plus(u)
			page.Reservations = append(page.Reservations, usageRow{Project: o.Project, Reservation: o.Reservation, Utilisation: u})
		}
	}
	for project, u := range byProject {
		page.Projects = append(page.Projects, usageRow{Project: project, Utilisation: u})
	}
	idlestFirst := func(a, b usageRow) int { return cmp.Or(cmp.Compare(b.Idle, a.Idle), cmp.Compare(a.Project, b.Project)) }
	slices.SortFunc(page.Projects, idlestFirst)
	slices.SortStableFunc(page.Reservations, idlestFirst)
	page.Reservations, page.Chart = foldRows(page.Reservations), plotUsage(all, page.Calendar)
	roundRows(page.Projects)
	roundRows(page.Reservations)
	return v.show("usage", view{Title: "Idle and saved", Section: "usage", Page: page})
}

// foldRows keeps the first few rows, and sums the rest into one.
func foldRows(rows []usageRow) []usageRow {
	const kept = 10
	if len(rows) <= kept+1 {
		return rows
	}
	rest := usageRow{Others: len(rows) - kept}
	for _, row := range rows[kept:] {
		rest.Utilisation = rest.Plus(row.Utilisation)
	}
	return append(rows[:kept], rest)
}

func plotUsage(all []statements.Occupancy, days calendar) *chart {
	sums := make([]statements.Utilisation, days.columns())
	var most int64
	for i := range sums {
		for _, o := range all {
			sums[i] = sums[i].Plus(o.Between(days.edges[i], days.edges[i+1]))
		}
		most = max(most, sums[i].Busy+sums[i].Idle+sums[i].Saved)
	}
	if most == 0 {
		return nil
	}
	hours := func(seconds int64) float64 { return float64(seconds) / time.Hour.Seconds() }
	c := newChart("Node-hours each "+days.Step, days.From, days.To, hours(most))
	for i, u := range sums {
		title := fmt.Sprintf("%s: %s used, %s idle, %s saved", days.name(i), nodeHours(u.Busy), nodeHours(u.Idle), nodeHours(u.Saved))
		c.column(days.edges[i], days.edges[i+1], title, layer{"busy", hours(u.Busy)}, layer{"idle", hours(u.Idle)}, layer{"saved", hours(u.Saved)})
	}
	return c
}
