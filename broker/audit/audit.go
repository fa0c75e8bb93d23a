// Package audit defines the events of the audit trail, and its filter. Each change
// writes its own events, with store.Tx.Audit.
package audit

import (
	"cmp"
	"strings"
	"time"

	"gorm.io/gorm"

	"perch/broker/input"
	"perch/broker/reservation"
)

// Event is one line of the audit trail. Events are append-only.
type Event struct {
	ID          int64
	At          time.Time `gorm:"serializer:epoch"`
	Actor       string    // empty for automatic changes
	Via         string
	Action      string
	Project     string
	Reservation int64 `gorm:"column:reservation_id"` // zero if there is none
	Detail      string
}

// Filter narrows the audit trail. Only an admin may leave out both the
// reservation and the project.
type Filter struct {
	Reservation int64
	Project     string
	// Actor is an account, or "Perch" for automatic changes.
	Actor string
	// Action ignores case, and may use spaces or underscores.
	Action string
	// From and To select events in [From, To).
	From, To time.Time
}

// Narrow adds the conditions on the actor, the action and the time to a query.
func (f Filter) Narrow(query *gorm.DB) *gorm.DB {
	switch f.Actor {
	case "":
	case "Perch", "(perch)": // as the pages and the CLI print it
		query = query.Where("actor = ''")
	case "perch": // an account may have this name
		query = query.Where("actor IN ('', 'perch')")
	default:
		query = query.Where("actor = ?", input.Storable(f.Actor))
	}
	if action := strings.Join(strings.Fields(strings.ToLower(input.Storable(f.Action))), "_"); action != "" {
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

// AddRequesters names the owner of each request made on someone else's behalf.
func AddRequesters(db *gorm.DB, events []Event) error {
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
	var records []reservation.Record
	var handOvers []Event
	err := cmp.Or(db.Select("id", "owner").Where("id IN ?", ids).Find(&records).Error,
		db.Where("reservation_id IN ? AND action = ?", ids, reservation.ActionHandedOver).Order("id DESC").Find(&handOvers).Error)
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

func (e Event) formerOwner() string {
	owner, _, _ := strings.Cut(strings.TrimPrefix(e.Detail, "from "), " ")
	return owner
}
