package broker

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"gorm.io/gorm"

	"perch/accounting"
)

// Grant gives a project more to spend.
func (b *Broker) Grant(ctx context.Context, who Actor, project string, amount accounting.Amount, reason string) (accounting.Entry, error) {
	return b.post(ctx, who, func(t *txn) (accounting.Entry, error) {
		p, err := t.projectFor(t.tx, who, project, admin)
		if err == nil && amount <= 0 {
			err = invalid("a grant must be more than 0").hint("to take some back, make an adjustment")
		}
		return accounting.Entry{Project: p.Handle, Kind: accounting.Grant, Amount: amount, Reason: reason}, cmp.Or(err, checkText("reason", reason))
	})
}

// Adjust corrects what a project was granted, up or down.
func (b *Broker) Adjust(ctx context.Context, who Actor, project string, amount accounting.Amount, reason string) (accounting.Entry, error) {
	return b.post(ctx, who, func(t *txn) (accounting.Entry, error) {
		p, err := t.projectFor(t.tx, who, project, admin)
		if err == nil && amount == 0 {
			err = invalid("an adjustment of 0 changes nothing")
		}
		return accounting.Entry{Project: p.Handle, Kind: accounting.Adjustment, Amount: amount, Reason: reason},
			cmp.Or(err, needReason(reason, "it appears on the project's statement"))
	})
}

// Refund gives back part of what a reservation has been charged or, if amount
// is zero, all that has not been refunded yet. That may also be given as it is
// shown, rounded up. Its charge must have stopped.
func (b *Broker) Refund(ctx context.Context, who Actor, id int64, amount accounting.Amount, reason string) (accounting.Entry, error) {
	return b.post(ctx, who, func(t *txn) (e accounting.Entry, err error) {
		if err := cmp.Or(t.needAdmin(who, "refund"), needReason(reason, "it appears on the project's statement")); err != nil {
			return e, err
		}
		r, _, err := t.visible(t.tx, who, id)
		if err != nil {
			return e, err
		}
		if r.State.Live() {
			return e, r.wrongState("refunded").hint("its charge is not final: refund it once it is over")
		}
		posted, err := accounting.In(t.tx).Posted(id)
		if err != nil {
			return e, err
		}
		left := posted.Charges - posted.Refunds
		if left <= 0 {
			return e, invalid("nothing is left to refund of reservation %d: %s %s were charged, and %s refunded", id, posted.Charges, t.policy.Unit, posted.Refunds)
		}
		if amount == 0 || amount > left && amount == left.Rounded() {
			amount = left
		}
		if amount < 0 || amount > left {
			return e, invalid("a refund must be more than 0 and at most the %s %s of reservation %d that are charged and not yet refunded", left, t.policy.Unit, id)
		}
		return accounting.Entry{Project: r.Project, Kind: accounting.Refund, Amount: amount, Reservation: id, Reason: reason}, nil
	})
}

// post appends the entry that draft returns, and audits it.
func (b *Broker) post(ctx context.Context, who Actor, draft func(*txn) (accounting.Entry, error)) (accounting.Entry, error) {
	id, err := b.change(ctx, who, func(t *txn) (int64, error) {
		e, err := draft(t)
		if err != nil {
			return 0, err
		}
		e.Actor, e.PostedAt = who.Name, t.now
		if err := accounting.In(t.tx).Post(&e); err != nil {
			return 0, err
		}
		return e.ID, t.audit(string(e.Kind), e.Project, e.Reservation, t.describeEntry(e))
	})
	if err != nil {
		return accounting.Entry{}, err
	}
	return accounting.In(b.db.Read(ctx)).Entry(id)
}

// describeEntry words an entry for the audit trail. VerifyLedger needs the amount first.
func (b *Broker) describeEntry(e accounting.Entry) string {
	detail := fmt.Sprintf("%s %s", e.Amount, b.policy.Unit)
	if e.Reason != "" {
		detail += ": " + e.Reason
	}
	return detail
}

// liveBalance moves what running reservations have used since their last
// posting from held to charged. db must be a snapshot.
func (b *Broker) liveBalance(db *gorm.DB, project string) (balance accounting.Balance, burnRate accounting.Amount, err error) {
	ledger, now := accounting.In(db), b.now()
	if balance, err = ledger.Balance(project); err != nil {
		return balance, 0, err
	}
	running, err := b.running(db, project, now)
	if err != nil {
		return balance, 0, err
	}
	for _, r := range running {
		posted, err := ledger.Posted(r.ID)
		if err != nil {
			return balance, 0, err
		}
		v := r.charges(now)
		balance.Charged += v.Charged - posted.Charges
		balance.Held -= v.Charged - posted.Charges
		burnRate += v.BurnRate
	}
	return balance, burnRate, nil
}

// running lists a project's reservations that are being charged.
func (b *Broker) running(db *gorm.DB, project string, now time.Time) ([]*record, error) {
	var rows []*record
	// The concatenation keeps both databases from walking the project's whole history.
	err := db.Where("state IN ? AND start_at <= ? AND project || '' = ?", []State{Scheduled, Active}, now.Unix(), project).Find(&rows).Error
	return rows, err
}
