package web

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"perch/broker"
	"perch/internal/text/span"
)

// timelineDays are the lengths to choose from. The usual one reaches well past
// the usual lead time.
var timelineDays = []int64{1, 7, 14, 60}

const usualDays = 14

type timelinePage struct {
	Days             int64
	Choices          []int64
	Partitions       []string
	Nodes, UnusedNow int
	MaxNodes         int    // of one reservation; zero for no limit
	Chart            *chart // nil if no node is in service
	Rows             []timelineRow
	Gaps             []gap
}

// timelineRow is one reservation, with a bar for each time that it occurs. Known
// is nil if the reader may not see whose it is.
type timelineRow struct {
	broker.Use
	Known *broker.Reservation
	Bars  []bar
}

// gap is a time for the whole of which the nodes stand alike.
type gap struct {
	Start, End time.Time
	standing
}

// standing divides a pool's nodes. Those that are Closed are unused, but policy
// keeps them from a request that is made now, for that Reason.
type standing struct {
	Reserved, Busy, Closed, Free int
	Reason                       string
}

func standingOf(pool, reserved broker.Pool, from, to time.Time) standing {
	unused := pool.Free(from, to)
	s := standing{Reserved: pool.Nodes - reserved.Free(from, to), Free: pool.Reservable(from, to)}
	if s.Busy, s.Closed = pool.Nodes-s.Reserved-unused, unused-s.Free; s.Closed == 0 {
		return s
	}
	s.Reason = fmt.Sprintf("at most %s can be reserved at once", count(pool.Cap, "node"))
	for _, c := range pool.Closed {
		if c.Start.Before(to) && from.Before(c.End) {
			s.Reason = c.Reason
		}
	}
	return s
}

func (v *visit) timeline() error {
	pool, err := v.Broker.Pool(v.ctx, v.c.QueryParam("partition"))
	if err != nil {
		return err
	}
	policy := v.Broker.Policy()
	page := timelinePage{
		Days: number(v.c.QueryParam("days")), Choices: timelineDays, Partitions: slices.Sorted(maps.Keys(policy.PartitionRates)),
		Nodes: pool.Nodes, UnusedNow: pool.Free(v.now, v.now.Add(time.Second)), MaxNodes: policy.MaxNodes,
	}
	if !slices.Contains(timelineDays, page.Days) {
		page.Days = usualDays
	}
	if pool.Nodes > 0 {
		end := v.now.Add(time.Duration(page.Days) * span.Day)
		// The last closure gives the reason, and the lead time and blackouts say more.
		pool.Closed = append(withoutStarts(policy, v.now, end), pool.Closed...)
		listed := pool
		pool.Uses = pool.During(v.now, end)
		reserved := pool
		reserved.Uses = slices.DeleteFunc(slices.Clone(pool.Uses), func(u broker.Use) bool { return u.Job })
		page.Gaps = gaps(pool, reserved, v.now, end)
		page.Chart = v.plotPool(pool.Nodes, page.Gaps)
		if first := policy.AfterLeadTime(v.now); first.After(v.now) && first.Before(end) {
			page.Chart.Mark = &tick{page.Chart.x(first), "lead time ends"}
		}
		if page.Rows, err = v.timelineRows(listed, page.Chart); err != nil {
			return err
		}
	}
	return v.show("timeline", view{Title: "Timeline", Section: "timeline", Page: page})
}

func withoutStarts(policy broker.Policy, from, to time.Time) (closed []broker.Closure) {
	for start, end := range policy.WithoutStarts(from, to) {
		closed = append(closed, broker.Closure{Start: start, End: end, Reason: "none can start then, but an earlier one can run on"})
	}
	return closed
}

// gaps cuts a period wherever a reservation or a closure begins or ends. Jobs can be many
// thousands, so their ends are put off to the next of a few hundred moments.
func gaps(pool, reserved broker.Pool, from, to time.Time) []gap {
	grain := (to.Sub(from) / 288).Truncate(time.Minute)
	moments := []time.Time{from, to}
	for _, u := range pool.Uses {
		if u.Job {
			moments = append(moments, u.End.Add(grain-time.Second).Truncate(grain))
		} else {
			moments = append(moments, u.Start, u.End)
		}
	}
	for _, c := range pool.Closed {
		if c.Start.Sub(from) >= time.Minute { // the lead time's start is a moment after the page's
			moments = append(moments, c.Start)
		}
		moments = append(moments, c.End)
	}
	moments = slices.DeleteFunc(moments, func(t time.Time) bool { return t.Before(from) || t.After(to) })
	slices.SortFunc(moments, time.Time.Compare)
	moments = slices.CompactFunc(moments, time.Time.Equal)

	var all []gap
	for i, end := range moments[1:] {
		g := gap{moments[i], end, standingOf(pool, reserved, moments[i], end)}
		if last := len(all) - 1; last >= 0 && all[last].standing == g.standing {
			all[last].End = end
		} else {
			all = append(all, g)
		}
	}
	return all
}

func (v *visit) plotPool(nodes int, gaps []gap) *chart {
	c := newChart("Reserved and free nodes", v.now, gaps[len(gaps)-1].End, float64(nodes))
	for _, g := range gaps {
		title := fmt.Sprintf("%s: %d reserved, %d free", v.period(g.Start, g.End), g.Reserved, g.Free)
		c.stack(g.Start, g.End, title,
			layer{"reserved", float64(g.Reserved)}, layer{"jobs", float64(g.Busy)}, layer{"free", float64(g.Free)}, layer{"closed", float64(g.Closed)})
	}
	return c
}

func (v *visit) timelineRows(pool broker.Pool, c *chart) ([]timelineRow, error) {
	holding := broker.Filter{States: []broker.State{broker.Approved, broker.Scheduled, broker.Active}, To: c.to}
	visible, _, err := v.Broker.Reservations(v.ctx, v.who, holding, broker.Page{Limit: broker.MaxPage})
	known := map[int64]*broker.Reservation{}
	for i, r := range visible {
		known[r.ID] = &visible[i]
	}
	var rows []timelineRow
	for _, u := range pool.Uses {
		times := broker.Pool{Uses: []broker.Use{u}}.During(v.now, c.to)
		if u.Job || len(times) == 0 {
			continue
		}
		row := timelineRow{Use: times[0], Known: known[u.Reservation]}
		for _, once := range times {
			row.Bars = append(row.Bars, c.span(once.Start, once.End))
		}
		rows = append(rows, row)
	}
	slices.SortStableFunc(rows, func(a, b timelineRow) int { return a.Start.Compare(b.Start) })
	return rows, err
}
