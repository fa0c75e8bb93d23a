package broker

import (
	"cmp"
	"context"
	"errors"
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
// is zero, all that has not been refunded yet. Its charge must have stopped.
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
		if amount = cmp.Or(amount, left); amount <= 0 || amount > left {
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
		v := b.view(r, now)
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

// Statement is a project's account for a period.
type Statement struct {
	accounting.Statement
	Unit string
	// Unposted is what running reservations have used in the period and the
	// ledger does not hold yet. It is posted at midnight, or when they stop.
	Unposted accounting.Amount
	// Overlaps is set if the site bills jobs too: it is what not to bill twice.
	Overlaps []Overlap
}

// Overlap is the jobs of a period that ran on nodes which Perch has charged for.
type Overlap struct {
	Reservation int64 `gorm:"column:reservation_id"`
	// SchedulerName is the reservation by which the scheduler's accounting knows them.
	SchedulerName string
	Jobs          int
	NodeSeconds   int64
	// Amount is the part of the reservation's charge that they account for.
	Amount accounting.Amount
}

// Statement covers from until just before to.
func (b *Broker) Statement(ctx context.Context, who Actor, project string, from, to time.Time) (Statement, error) {
	s := Statement{Unit: b.policy.Unit}
	err := b.db.Snapshot(ctx, func(db *gorm.DB) error {
		p, err := b.projectFor(db, who, project, member)
		if err != nil {
			return err
		}
		if !to.After(from) {
			return invalid("the period must end after it begins")
		}
		ledger, now := accounting.In(db), b.now()
		if s.Statement, err = ledger.Statement(p.Handle, from, to); errors.Is(err, accounting.ErrTooLong) {
			return invalid("%v", err).hint("choose a shorter period")
		} else if err != nil {
			return err
		}
		running, err := b.running(db, p.Handle, now)
		if err != nil {
			return err
		}
		for _, r := range running {
			usage := r.Book.Usage
			s.Unposted += accounting.Cost(max(0, usage.NodeSeconds(earlier(to, now))-usage.NodeSeconds(later(from, r.Book.PostedDay))), r.Rate)
		}
		if b.policy.SiteBillsJobs {
			s.Overlaps, err = overlaps(db, p.Handle, from, to, now)
		}
		return err
	})
	return s, err
}

func overlaps(db *gorm.DB, project string, from, to, now time.Time) ([]Overlap, error) {
	var rows []struct {
		Job
		SchedulerName string
		Rate          accounting.Amount
	}
	err := db.Table("jobs").Select("jobs.*, r.scheduler_name, r.rate").Joins("JOIN reservations r ON r.id = jobs.reservation_id").
		Where("r.project = ? AND jobs.start_at < ? AND (jobs.end_at IS NULL OR jobs.end_at >= ?)", project, to.Unix(), from.Unix()).
		Order("r.id").Find(&rows).Error
	var all []Overlap
	for _, row := range rows {
		if len(all) == 0 || all[len(all)-1].Reservation != row.Reservation {
			all = append(all, Overlap{Reservation: row.Reservation, SchedulerName: row.SchedulerName})
		}
		o := &all[len(all)-1]
		o.Jobs++
		o.NodeSeconds += int64(row.Nodes) * max(0, earlier(cmp.Or(row.End, now), to).Unix()-later(row.Start, from).Unix())
		o.Amount = accounting.Cost(o.NodeSeconds, row.Rate)
	}
	return all, err
}
