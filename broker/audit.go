package broker

import (
	"cmp"
	"context"
	"strings"
	"time"

	"gorm.io/gorm"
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

func (t *txn) auditEvent(action, project string, reservation int64, detail string) Event {
	return Event{At: t.now, Actor: t.who.Name, Via: t.who.Via, Action: action, Project: project, Reservation: reservation, Detail: detail}
}

func (t *txn) audit(action, project string, reservation int64, detail string) error {
	return t.tx.Create(new(t.auditEvent(action, project, reservation, detail))).Error
}

// EventFilter narrows the audit trail. Only an admin may leave out both the
// reservation and the project.
type EventFilter struct {
	Reservation int64
	Project     string
	// Actor is an account, or Perch for what Perch did by itself.
	Actor string
	// Action is in any case, with spaces or underscores.
	Action string
	// From and To keep what happened from From until just before To.
	From, To time.Time
}

func (f EventFilter) of(query *gorm.DB) *gorm.DB {
	switch f.Actor {
	case "":
	case "Perch", "(perch)": // as the pages and the CLI print it
		query = query.Where("actor = ''")
	case "perch": // an account may have this name
		query = query.Where("actor IN ('', 'perch')")
	default:
		query = query.Where("actor = ?", storable(f.Actor))
	}
	if action := strings.Join(strings.Fields(strings.ToLower(storable(f.Action))), "_"); action != "" {
		query = query.Where("action = ?", action)
	}
	if !f.From.IsZero() {
		query = query.Where("at >= ?", f.From.Unix())
	}
	if !f.To.IsZero() {
		query = query.Where("at < ?", f.To.Unix())
	}
	return query
}

// Events lists the audit trail of what the actor can see.
func (b *Broker) Events(ctx context.Context, who Actor, f EventFilter, p Page) ([]Event, int64, error) {
	db := b.db.Read(ctx)
	query := p.of(f.of(db))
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
	if !f.To.IsZero() && !f.To.After(f.From) {
		return nil, 0, invalid("the period must end after it begins")
	}
	var events []Event
	if err := query.Find(&events).Error; err != nil {
		return nil, 0, err
	}
	events, next := cut(p, events, func(e Event) int64 { return e.ID })
	return events, next, addRequesters(db, events)
}

// addRequesters says for whom each request was made, where that is not its actor.
func addRequesters(db *gorm.DB, events []Event) error {
	const requested = "requested"
	var ids []int64
	for _, e := range events {
		if e.Action == requested {
			ids = append(ids, e.Reservation)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	var records []record
	var handOvers []Event
	err := cmp.Or(db.Select("id", "owner").Where("id IN ?", ids).Find(&records).Error,
		db.Where("reservation_id IN ? AND action = ?", ids, actionHandedOver).Order("id DESC").Find(&handOvers).Error)
	firstOwner := map[int64]string{}
	for _, r := range records {
		firstOwner[r.ID] = r.Owner
	}
	for _, e := range handOvers {
		firstOwner[e.Reservation] = e.formerOwner()
	}
	for i, e := range events {
		if owner := firstOwner[e.Reservation]; e.Action == requested && owner != e.Actor {
			events[i].Detail = "for " + owner + ", " + e.Detail
		}
	}
	return err
}
