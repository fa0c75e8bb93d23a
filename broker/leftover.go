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
	End                 time.Time `gorm:"column:end_at;serializer:epoch"`
	Book                book      `gorm:"serializer:json"`
}

// standsFor reports whether the record's present name and handle are those of have.
func (n namesake) standsFor(have scheduler.Reservation) bool {
	handle := n.Book.Held.Handle
	return n.Name == n.SchedulerName && (handle == "" || handle == have.Handle)
}

// removeLeftovers deletes reservations that this installation named and no live
// record stands for: cancelled ones, short grants, a create that took effect
// late or twice. One whose time is up is left for the scheduler to end, since a
// site may let its jobs overrun.
func (t *tick) removeLeftovers(ctx context.Context, l *look) (did bool, err error) {
	ours, err := t.namesakes(ctx, l)
	if err != nil {
		return false, err
	}
	for _, n := range ours {
		for _, have := range l.named[n.Name] {
			switch now := t.now(); {
			case n.State.Live() && n.standsFor(have), !have.End.After(now):
			case n.Book.BeforeEnd.State.holds() && n.standsFor(have) && n.End.After(now):
				if err := t.resume(ctx, n.ID); err != nil {
					return did, err
				}
				did = true
			default:
				_, fresh := t.try(ctx, &record{}, write{aspect: remove, have: have, jobs: l.inside[have.Handle]})
				did = did || fresh
			}
		}
	}
	return did, nil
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
		err := t.db.Read(ctx).Table("scheduler_names n").Select("r.id, n.name, r.scheduler_name, r.state, r.end_at, r.book").
			Joins("JOIN reservations r ON r.id = n.reservation_id").Where("n.name IN ?", some).Find(&rows).Error
		if err != nil {
			return nil, err
		}
		ours = append(ours, rows...)
	}
	return ours, nil
}

func (t *tick) resume(ctx context.Context, id int64) error {
	_, err := t.change(ctx, perch, func(t *txn) (int64, error) {
		var r record
		if err := t.tx.Take(&r, id).Error; err != nil {
			return 0, err
		}
		return 0, t.save(&r, r.resume())
	})
	return err
}
