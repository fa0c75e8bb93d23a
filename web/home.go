package web

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"perch/broker"
)

// offered is a reservation with what its reader may do to it.
type offered struct {
	broker.Reservation
	May broker.Rights
	now time.Time
}

// Begun and Ahead are the reservation's, at the time of this visit.
func (r offered) Begun() bool { return r.Reservation.Begun(r.now) }
func (r offered) Ahead() bool { return r.Reservation.Ahead(r.now) }

// Blocked counts the jobs that wait in it and will not start by themselves.
func (r offered) Blocked() (n int) {
	for _, j := range r.Waiting {
		if j.Blocked {
			n++
		}
	}
	return n
}

func (v *visit) offer(r broker.Reservation) (offered, error) {
	may, err := v.Broker.Rights(v.ctx, v.who, r.ID)
	return offered{r, may, v.now}, err
}

// offered returns the reservation that the path names.
func (v *visit) offered() (offered, error) {
	r, err := v.Broker.Reservation(v.ctx, v.who, v.id())
	if err != nil {
		return offered{}, err
	}
	return v.offer(r)
}

func byStart(a, b broker.Reservation) int {
	return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.ID, b.ID))
}

type homePage struct {
	Running []offered
	Coming  []broker.Reservation
	// Crowded: there are more live reservations than are shown.
	Crowded bool
	All     []broker.Reservation
	Older   int64
	// Member: the reader has a project to ask for.
	Member bool
}

func (v *visit) home() error {
	filter := broker.Filter{Owner: v.c.QueryParam("owner"), Project: v.c.QueryParam("project")}
	var page homePage
	var err error
	if page.All, page.Older, err = v.Broker.Reservations(v.ctx, v.who, filter, v.before("all")); err != nil {
		return err
	}
	filter.States = broker.LiveStates()
	live, more, err := v.Broker.Reservations(v.ctx, v.who, filter, broker.Page{Limit: broker.MaxPage})
	if err != nil {
		return err
	}
	slices.SortFunc(live, byStart)
	shown := view{Title: "Reservations", Section: "home", Refresh: seldom, Page: &page}
	for _, r := range live {
		shown.State += fmt.Sprint(r.ID, r.State, r.Nodes, r.Unusable, " ")
		if r.Changing {
			shown.Refresh = soon
		}
		if r.Ahead(v.now) {
			page.Coming = append(page.Coming, r)
			continue
		}
		card, err := v.offer(r)
		if err != nil {
			return err
		}
		page.Running = append(page.Running, card)
	}
	projects, _, err := v.Broker.Projects(v.ctx, v.who, "", 1)
	if err != nil {
		return err
	}
	page.Member, page.Crowded = len(projects) > 0, more != 0
	return v.show("home", shown)
}
