package broker

import (
	"context"
	"time"
)

// Event is one line of the audit trail. None is ever changed or removed.
type Event struct {
	ID          int64
	At          time.Time `gorm:"serializer:epoch"`
	Actor       string    // empty for what Perch did by itself
	Via         string
	Action      string
	Project     string
	Reservation int64 `gorm:"column:reservation_id"` // zero if there is none
	Detail      string
}

const eventColumns = "at, actor, via, action, project, reservation_id, detail"

func (t *txn) eventRow(action, project string, reservation int64, detail string) []any {
	return []any{t.now.Unix(), t.who.Name, t.who.Via, action, project, reservation, detail}
}

func (t *txn) audit(action, project string, reservation int64, detail string) error {
	return t.tx.Exec("INSERT INTO events ("+eventColumns+") VALUES (?, ?, ?, ?, ?, ?, ?)", t.eventRow(action, project, reservation, detail)...).Error
}

// EventFilter narrows the audit trail. Only an admin may leave out both the
// reservation and the project.
type EventFilter struct {
	Reservation    int64
	Project, Actor string
}

// Events lists the audit trail of what the actor can see.
func (b *Broker) Events(ctx context.Context, who Actor, f EventFilter, p Page) ([]Event, int64, error) {
	db := b.db.Read(ctx)
	query := p.of(db)
	if f.Reservation != 0 {
		if _, _, err := b.visible(db, who, f.Reservation); err != nil {
			return nil, 0, err
		}
		query = query.Where("reservation_id = ?", f.Reservation)
	}
	if f.Project != "" {
		project, err := b.projectFor(db, who, f.Project, member)
		if err != nil {
			return nil, 0, err
		}
		query = query.Where("project = ?", project.Handle)
	}
	if f.Reservation == 0 && f.Project == "" && !b.IsAdmin(who.Name) {
		return nil, 0, forbidden("only an admin can read the whole audit trail").hint("name a reservation, or one of your projects")
	}
	if f.Actor != "" {
		query = query.Where("actor = ?", storable(f.Actor))
	}
	var events []Event
	err := query.Find(&events).Error
	events, next := cut(p, events, func(e Event) int64 { return e.ID })
	return events, next, err
}
