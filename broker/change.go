package broker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"gorm.io/gorm"

	"perch/accounting"
)

// keyLife is how long an Actor's Key is remembered.
const keyLife = 24 * time.Hour

// txn is one change: state, ledger entries, audit events and notices commit
// together or not at all.
type txn struct {
	*Broker
	tx  *gorm.DB
	who Actor
	now time.Time
	// urgent: the reconciler must look at once.
	urgent bool
	// preview is set if nothing is to be stored, and collects what would happen.
	preview *Preview
	// reviewed is set by a change that has weighed the request which it leaves.
	reviewed *Review
}

// change runs fn in a transaction and returns the id of what it made or
// changed. If who.Key has been seen, it returns that id instead.
func (b *Broker) change(ctx context.Context, who Actor, fn func(t *txn) (int64, error)) (subject int64, err error) {
	t := &txn{Broker: b, who: who}
	err = b.db.Write(ctx, func(tx *gorm.DB) (err error) {
		t.tx, t.now = tx, b.now()
		var repeated bool
		if subject, repeated, err = t.recallKey(); repeated || err != nil {
			return err
		}
		if subject, err = fn(t); err != nil {
			return err
		}
		if t.urgent {
			if err := tx.Exec("UPDATE wakeups SET count = count + 1").Error; err != nil {
				return err
			}
			if err := b.db.Notify(tx); err != nil {
				return err
			}
		}
		return t.rememberKey(subject)
	})
	if errors.Is(err, accounting.ErrTooLarge) {
		return 0, invalid("%v", err)
	}
	if err == nil && t.urgent {
		select {
		case b.wake <- struct{}{}:
		default: // it is to wake already
		}
	}
	return subject, err
}

// changeReservation is change for a function that leaves one reservation to be saved.
func (b *Broker) changeReservation(ctx context.Context, who Actor, do step) (Reservation, error) {
	var r *record
	var view Reservation
	var review *Review
	id, err := b.change(ctx, who, func(t *txn) (_ int64, err error) {
		if r, err = do(t); err != nil {
			return 0, err
		}
		view, review = b.view(r, t.now), t.reviewed
		return r.ID, nil
	})
	switch {
	case err != nil:
		return Reservation{}, err
	case view.ID == 0: // a repeat
		return b.Reservation(ctx, who, id)
	case view.State != Pending:
		return view, nil
	case review == nil:
		weighed, err := b.weigh(ctx, r)
		b.warn(ctx, "cannot review a request", err) // the change stands
		review = &weighed
	}
	return view.withReview(*review, member), nil
}

func (t *txn) recallKey() (subject int64, found bool, err error) {
	if t.who.Key == "" {
		return 0, false, nil
	}
	var rows []struct {
		Fingerprint string
		Subject     int64
	}
	err = t.tx.Raw("SELECT fingerprint, subject FROM idempotency_keys WHERE username = ? AND name = ?", t.who.Name, t.who.Key).Scan(&rows).Error
	if err != nil || len(rows) == 0 {
		return 0, false, err
	}
	if rows[0].Fingerprint != t.who.Fingerprint {
		return 0, true, refuse(Invalid, "idempotency_key_reused", "that idempotency key was already used for another request").
			hint("give each request a new key, and repeat a key only to retry")
	}
	return rows[0].Subject, true, nil
}

func (t *txn) rememberKey(subject int64) error {
	if t.who.Key == "" {
		return nil
	}
	return t.tx.Exec("INSERT INTO idempotency_keys (username, name, fingerprint, subject, created_at) VALUES (?, ?, ?, ?, ?)",
		t.who.Name, t.who.Key, t.who.Fingerprint, subject, t.now.Unix()).Error
}

// happening is something that befell a reservation: a line for the audit
// trail, a notice, or both.
type happening struct {
	action string // the audit event's; empty for a reminder
	notice NoticeKind
	detail string
}

func happened(action string, notice NoticeKind, format string, args ...any) happening {
	return happening{action, notice, fmt.Sprintf(format, args...)}
}

// save stores a reservation with what happened to it, and settles its bill.
func (t *txn) save(r *record, news ...happening) error {
	if t.preview != nil {
		return nil
	}
	r.Revision++
	r.Lapses, r.LapseReminded = time.Time{}, r.Book.Reminded.Lapse
	if r.State == Pending {
		r.Lapses = r.lapsesAt()
	}
	if err := t.tx.Save(r).Error; err != nil {
		return fmt.Errorf("save the reservation: %w", err)
	}
	// Only what was once approved has a bill, or needs the scheduler.
	if !r.Book.ApprovedEnd.IsZero() {
		if err := accounting.In(t.tx).Settle(r.bill(t.now), t.policy.TimeZone.Location, t.now); err != nil {
			return err
		}
		t.urgent = t.who != perch
	} else if r.State == Pending && r.Lapses.Sub(t.now) < t.poll {
		t.urgent = t.who != perch // so that it lapses on time
	}
	for _, h := range news {
		if h.action != "" {
			if err := t.audit(h.action, r.Project, r.ID, h.detail); err != nil {
				return err
			}
		}
		if h.notice != "" {
			if err := t.notify(r, h.notice, h.detail); err != nil {
				return err
			}
		}
	}
	return nil
}

// bill is posted up to the last midnight while it runs, and whole once it stops.
func (r *record) bill(now time.Time) accounting.Bill {
	bill := accounting.Bill{
		Project: r.Project, Reservation: r.ID, Rate: r.Rate,
		Usage: r.Book.Usage, Through: r.Book.PostedDay, Committed: r.committed(now),
	}
	if !r.State.holds() {
		bill.Through, bill.Forfeit = later(now, r.End), r.Book.Forfeit
	}
	return bill
}
