package broker

import (
	"context"
	"slices"
	"strings"
	"time"

	"perch/scheduler"
)

// namesake is a name that this installation gave, and the record for which it did.
type namesake struct {
	ID                  int64
	Name, SchedulerName string
	State               State
	Nodes               int
	End                 time.Time `gorm:"column:end_at;serializer:epoch"`
	Book                book      `gorm:"serializer:json"`
}

// standsFor reports whether have is the record's present reservation.
func (n namesake) standsFor(have scheduler.Reservation, l *look) bool {
	present, _ := l.findNamed(n.SchedulerName, n.Book.Held.Handle)
	return present.Handle == have.Handle
}

// endedInError reports whether the record was ended by a clock that ran ahead, or
// because the scheduler did not show what it now shows again.
func (n namesake) endedInError(have scheduler.Reservation, now time.Time) bool {
	lost := n.State == Ended || n.State == Failed && len(have.Nodes) >= n.Nodes
	return lost && n.Book.BeforeEnd.State.holds() && n.End.After(now)
}

// removeLeftovers deals with reservations that this installation named and no
// live record stands for: cancelled ones, short grants, a create that took effect
// late or twice. One whose time is up is left for the scheduler to end, since a
// site may let its jobs overrun.
func (t *tick) removeLeftovers(ctx context.Context, l *look) (did bool, err error) {
	ours, err := t.namesakes(ctx, l)
	if err != nil {
		return false, err
	}
	for _, n := range ours {
		for _, have := range l.named[n.Name] {
			current := n.standsFor(have, l)
			if n.State.Live() && current || !have.End.After(t.now()) {
				continue
			}
			acted, err := t.removeLeftover(ctx, n, current, have, l.inside[have.Handle])
			if did = did || acted; err != nil {
				return did, err
			}
		}
	}
	return did, nil
}

func (t *tick) removeLeftover(ctx context.Context, n namesake, current bool, have scheduler.Reservation, jobs []scheduler.Job) (did bool, err error) {
	w := write{aspect: remove, have: have, jobs: jobs, why: n.Book.whyCancel()}
	switch {
	case current && n.endedInError(have, t.now()):
		return true, t.amend(ctx, n.ID, (*record).resume)
	case current && n.Book.mayCancel(jobs):
	case current && n.State == Released:
		return true, t.amend(ctx, n.ID, func(r *record) happening { return r.putOffRelease(jobs, t.now()) })
	case anyRunning(jobs):
		return false, nil
	default:
		// The scheduler would have refused them a moment later.
		w.why = "which named " + have.Handle + " after it had been given up"
	}
	_, fresh := t.try(ctx, &record{Reservation: Reservation{ID: n.ID}}, w)
	return fresh, nil
}

// resume takes back an end that was recorded in error. The ledger follows.
func (r *record) resume() happening {
	was := r.Book.BeforeEnd
	r.State, r.End, r.WhenIdle, r.Note, r.Book.BeforeEnd = was.State, was.End, was.WhenIdle, "", beforeEnd{}
	if r.State == Approved {
		return happened("resumed", NoticeApproved, "since the scheduler still holds it")
	}
	if from := later(r.SeenAt, r.Start); r.Book.Usage.At(from) == 0 {
		r.Book.Unseen = unseen{From: from}
	}
	return happened("resumed", NoticeStarted, "it was taken to be over, but the scheduler still holds it")
}

func (t *tick) namesakes(ctx context.Context, l *look) (ours []namesake, err error) {
	var names []string
	for name := range l.named {
		if strings.HasPrefix(name, namePrefix) {
			names = append(names, storable(name))
		}
	}
	for some := range slices.Chunk(names, 5000) {
		var rows []namesake
		err := t.db.Read(ctx).Table("scheduler_names n").Select("r.id, n.name, r.scheduler_name, r.state, r.nodes, r.end_at, r.book").
			Joins("JOIN reservations r ON r.id = n.reservation_id").Where("n.name IN ?", some).Find(&rows).Error
		if err != nil {
			return nil, err
		}
		ours = append(ours, rows...)
	}
	return ours, nil
}
