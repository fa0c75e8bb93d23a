package broker

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"time"

	"gorm.io/gorm"

	"perch/inspect"
)

// InspectionState is how far an inspection has come.
type InspectionState string

// The states of an inspection.
const (
	InspectionRunning InspectionState = "running"
	InspectionDone    InspectionState = "done"
	InspectionFailed  InspectionState = "failed"
)

// Inspection is a report that is kept with a reservation, or the work on one.
type Inspection struct {
	ID          int64
	Reservation int64 `gorm:"column:reservation_id"`
	Kind        string
	Job         string // empty if it ran on the reservation's nodes
	// Owner is the account as which it ran. Reports can hold secrets, so only
	// the owner and admins can read one, until it is Shared with all who see
	// the reservation: its project and its guests.
	Owner       string
	RequestedBy string // empty if Perch started it
	State       InspectionState
	Shared      bool
	Findings    bool            // the report found something wrong
	Summary     string          // its verdict in a line, or why it failed
	Report      json.RawMessage // left out of lists
	StartedAt   time.Time       `gorm:"serializer:epoch"`
	FinishedAt  time.Time       `gorm:"serializer:epoch"`
	// ReportDeletedAt is set once the report has outlived Reports.Keep.
	ReportDeletedAt time.Time `gorm:"serializer:epoch"`
}

// Inspection returns an inspection with its report, and refuses once that is deleted.
func (b *Broker) Inspection(ctx context.Context, who Actor, id int64) (Inspection, error) {
	i, err := b.readable(b.db.Read(ctx), who, id)
	return i, cmp.Or(err, b.checkKept(i))
}

func (b *Broker) readable(db *gorm.DB, who Actor, id int64) (Inspection, error) {
	var found []Inspection
	if err := db.Where("id = ?", id).Find(&found).Error; err != nil {
		return Inspection{}, err
	}
	missing := refuse(NotFound, "not_found", "there is no inspection %d that %s can read", id, who.Name).
		hint("a report is private until its owner shares it")
	if len(found) == 0 {
		return Inspection{}, missing
	}
	i := found[0]
	if i.Owner == who.Name || b.IsAdmin(who.Name) {
		return i, nil
	}
	if !i.Shared {
		return Inspection{}, missing
	}
	if _, _, err := b.visible(db.Session(&gorm.Session{NewDB: true}), who, i.Reservation); isRefusal(err) {
		return Inspection{}, missing
	} else if err != nil {
		return Inspection{}, err
	}
	return i, nil
}

// Inspections lists those of a reservation that the actor can read.
func (b *Broker) Inspections(ctx context.Context, who Actor, reservation int64, p Page) ([]Inspection, int64, error) {
	db := b.db.Read(ctx)
	if _, _, err := b.visible(db, who, reservation); err != nil {
		return nil, 0, err
	}
	query := p.of(db).Omit("report").Where("reservation_id = ?", reservation)
	if !b.IsAdmin(who.Name) {
		query = query.Where("shared OR owner = ?", who.Name)
	}
	var list []Inspection
	err := query.Find(&list).Error
	list, next := cut(p, list, func(i Inspection) int64 { return i.ID })
	return list, next, err
}

// ShareInspection opens a report to all who can see its reservation, or closes
// it again. Only its owner can.
func (b *Broker) ShareInspection(ctx context.Context, who Actor, id int64, shared bool) (Inspection, error) {
	return b.changeInspection(ctx, who, func(t *txn) (int64, error) {
		i, err := t.readable(t.tx.Omit("report"), who, id)
		if err := cmp.Or(err, t.checkKept(i)); err != nil {
			return 0, err
		}
		if i.Owner != who.Name {
			return 0, forbidden("only %s can share inspection %d", i.Owner, id)
		}
		if i.Shared == shared {
			return id, nil
		}
		if err := t.tx.Model(&i).Update("shared", shared).Error; err != nil {
			return 0, err
		}
		action := "report_shared"
		if !shared {
			action = "report_unshared"
		}
		return id, t.auditInspection(action, i)
	})
}

// Attach keeps a report that was made without the server with a reservation,
// and tells the actor that it is ready. It is for the reservation's users.
func (b *Broker) Attach(ctx context.Context, who Actor, reservation int64, saved io.Reader) (Inspection, error) {
	if _, err := b.usable(b.db.Read(ctx), who, reservation); err != nil {
		return Inspection{}, err
	}
	report, err := inspect.Load(saved)
	if err != nil {
		return Inspection{}, invalid("%v", err)
	}
	return b.changeInspection(ctx, who, func(t *txn) (int64, error) {
		i := Inspection{Reservation: reservation, Kind: report.Kind, Job: storable(report.Job), Owner: who.Name, RequestedBy: who.Name, StartedAt: t.now}
		if err := i.finish(report, t.now); err != nil {
			return 0, err
		}
		if err := t.checkQuota(i); err != nil {
			return 0, err
		}
		if err := t.tx.Create(&i).Error; err != nil {
			return 0, err
		}
		if err := t.auditInspection("report_attached", i); err != nil {
			return 0, err
		}
		return i.ID, t.announce(NoticeReport, i)
	})
}

func (i *Inspection) finish(report *inspect.Report, now time.Time) (err error) {
	i.State, i.Findings, i.Summary, i.FinishedAt = InspectionDone, report.Troubled, storable(report.Headline), now
	i.Report, err = json.Marshal(report)
	return err
}

func (b *Broker) changeInspection(ctx context.Context, who Actor, fn func(*txn) (int64, error)) (Inspection, error) {
	id, err := b.change(ctx, who, fn)
	if err != nil {
		return Inspection{}, err
	}
	return b.Inspection(ctx, who, id)
}

// announce tells an inspection's owner of its result.
func (t *txn) announce(kind NoticeKind, i Inspection) error {
	return t.send(message{Kind: kind, ReservationID: i.Reservation, InspectionID: i.ID, Detail: i.Summary}, i.Owner)
}
