package web

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/labstack/echo/v4"

	"perch/accounting"
	"perch/broker"
	"perch/internal/span"
)

// posting is a method of the broker that adds to a project's ledger.
type posting func(ctx context.Context, who broker.Actor, project string, amount accounting.Amount, reason string) (accounting.Entry, error)

func (v *visit) post(entry posting) error {
	f := v.fields()
	amount := f.amount("amount")
	if f.err != nil {
		return f.err
	}
	_, err := entry(v.ctx, v.who, v.handle(), amount, f.text("reason"))
	return v.done(err, projectPath(v.handle()), "posted")
}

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

// statementRows is how many entries a page lists. The CSV has them all.
const statementRows = 1000

type statementPage struct {
	broker.Statement
	Calendar calendar
	Chart    *chart // nil if nothing was charged
	Omitted  int
}

func (v *visit) statement() error {
	from, to, err := v.fields().period()
	if err != nil {
		return err
	}
	s, err := v.Broker.Statement(v.ctx, v.who, v.handle(), from, to)
	if err != nil {
		return err
	}
	page := statementPage{Statement: s, Calendar: newCalendar(from, to), Omitted: max(0, len(s.Entries)-statementRows)}
	page.Chart = plotCharges(s, page.Calendar, v.now)
	page.Entries = s.Entries[page.Omitted:]
	return v.show("statement", view{Title: "Statement of " + s.Project, Section: "projects", Page: page})
}

func plotCharges(s broker.Statement, days calendar, now time.Time) *chart {
	posted, unposted := make([]accounting.Amount, days.columns()), make([]accounting.Amount, days.columns())
	for _, e := range s.Entries {
		if e.Kind == accounting.Charge {
			posted[days.columnOf(e.Date)] += e.Amount
		}
	}
	today := days.columnOf(now)
	unposted[today] = s.Unposted
	most := max(slices.Max(posted), posted[today]+s.Unposted)
	if most <= 0 {
		return nil
	}
	height := func(a accounting.Amount) float64 { return float64(a) / float64(accounting.Unit) }
	c := newChart(fmt.Sprintf("Charges each %s, in %s", days.Step, s.Unit), days.From, days.To, height(most))
	for i := range posted {
		title := fmt.Sprintf("%s: %s %s", days.name(i), amount(posted[i]+unposted[i]), s.Unit)
		c.column(days.edges[i], days.edges[i+1], title, layer{"reserved", height(posted[i])}, layer{"unposted", height(unposted[i])})
	}
	return c
}

// statementCSV asks the API in the visitor's name, so that there is one CSV.
func (v *visit) statementCSV() error {
	from, _, err := v.fields().period()
	if err != nil {
		return err
	}
	p, err := v.Broker.Project(v.ctx, v.who, v.handle())
	if err != nil {
		return err
	}
	query := url.Values{"period": {cmp.Or(v.fields().text("period"), usualPeriod)}}
	request, err := http.NewRequestWithContext(v.ctx, http.MethodGet, "/api/v1"+projectPath(p.Handle)+"/statement.csv?"+query.Encode(), http.NoBody)
	if err != nil {
		return err
	}
	request.Header.Set(echo.HeaderAuthorization, "Bearer "+v.session)
	v.attach(p.Handle + from.Format("-2006-01-02.csv"))
	v.router.ServeHTTP(v.c.Response(), request)
	return nil
}

type usagePage struct {
	Project  string // empty for the whole site
	Calendar calendar
	Total    broker.Utilisation
	Chart    *chart // nil if nothing was paid for
	// Projects and Reservations have the most idle first.
	Projects, Reservations []usageRow
}

type usageRow struct {
	Project     string
	Reservation int64
	broker.Utilisation
}

func (v *visit) usage() error {
	f := v.fields()
	from, to, err := f.period()
	if err != nil {
		return err
	}
	all, err := v.Broker.Occupancies(v.ctx, v.who, f.text("project"), from, to)
	if err != nil {
		return err
	}
	page := usagePage{Project: f.text("project"), Calendar: newCalendar(from, to)}
	byProject := map[string]broker.Utilisation{}
	for _, o := range all {
		if u := o.Between(from, to); u != (broker.Utilisation{}) {
			page.Total, byProject[o.Project] = page.Total.Plus(u), byProject[o.Project].Plus(u)
			page.Reservations = append(page.Reservations, usageRow{o.Project, o.Reservation, u})
		}
	}
	for project, u := range byProject {
		page.Projects = append(page.Projects, usageRow{Project: project, Utilisation: u})
	}
	idlestFirst := func(a, b usageRow) int { return cmp.Or(cmp.Compare(b.Idle, a.Idle), cmp.Compare(a.Project, b.Project)) }
	slices.SortFunc(page.Projects, idlestFirst)
	slices.SortStableFunc(page.Reservations, idlestFirst)
	const idlest = 10
	page.Reservations, page.Chart = page.Reservations[:min(idlest, len(page.Reservations))], plotUsage(all, page.Calendar)
	return v.show("usage", view{Title: "Idle and saved", Section: "usage", Page: page})
}

func plotUsage(all []broker.Occupancy, days calendar) *chart {
	sums := make([]broker.Utilisation, days.columns())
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
