package broker

import (
	"context"
	"errors"
	"time"

	"gorm.io/gorm"

	"perch/accounting"
)

// Statement is a project's account for a period.
type Statement struct {
	accounting.Statement
	Unit string
	// Unposted is what running reservations have used in the period and the
	// ledger does not hold yet. It is posted at midnight, or when they stop.
	Unposted accounting.Amount
	// Coming is Unposted as the charges that it is to become, one for each day.
	Coming []accounting.Entry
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
			if err := s.addComing(ledger, r, b.policy.TimeZone.Location, now); err != nil {
				return err
			}
		}
		if b.policy.SiteBillsJobs {
			s.Overlaps, err = overlaps(db, p.Handle, from, to, now)
		}
		return err
	})
	return s, err
}

// addComing adds what would be posted in the period if a reservation stopped now.
func (s *Statement) addComing(ledger accounting.Ledger, r *record, zone *time.Location, now time.Time) error {
	posted, err := ledger.Posted(r.ID)
	bill := r.bill(now)
	bill.Through, bill.Forfeit = now, r.Book.Forfeit
	for _, e := range bill.Charges(posted, zone, now) {
		if !e.Date.Before(s.From) && e.Date.Before(s.To) {
			s.Coming, s.Unposted = append(s.Coming, e), s.Unposted+e.Amount
		}
	}
	return err
}

// overlaps counts a node once however many jobs share it, and only while it was paid for.
func overlaps(db *gorm.DB, project string, from, to, now time.Time) ([]Overlap, error) {
	const ranThen = "start_at < ? AND (end_at IS NULL OR end_at > ? OR start_at >= ?)"
	period := []any{to.Unix(), from.Unix(), from.Unix()}
	var all []Overlap
	var batch []*record
	withJobs := db.Model(&Job{}).Select("reservation_id").Where(ranThen, period...)
	err := db.Where("project = ? AND id IN (?)", project, withJobs).FindInBatches(&batch, MaxPage, func(*gorm.DB, int) error {
		jobs, err := jobsOf(db.Where(ranThen, period...), idsOf(batch))
		for _, r := range batch {
			used := busy(r.Book.Usage.Cap(now, 0), jobs[r.ID], now)
			all = append(all, Overlap{Reservation: r.ID, SchedulerName: r.SchedulerName, Jobs: len(jobs[r.ID]),
				NodeSeconds: used.NodeSeconds(to) - used.NodeSeconds(from), Amount: used.Cost(from, to, r.Rate)})
		}
		return err
	}).Error
	return all, err
}
