package broker

import (
	"context"
	"errors"
	"slices"

	"perch/broker/nextstep"
	"perch/internal/database"
	"perch/scheduler"
)

// jobCancellation is a job that the leader is still to cancel.
type jobCancellation struct {
	ReservationID int64  `gorm:"primaryKey;autoIncrement:false"`
	Job           string `gorm:"primaryKey"`
}

// CancelJob has one job of a reservation cancelled. It is for the job's owner,
// and for those who could release the reservation by force.
func (b *Broker) CancelJob(ctx context.Context, who Actor, id int64, job string) (Reservation, error) {
	inside := b.jobsInside(ctx, who, id)
	return b.changeReservation(ctx, who, func(t *txn) (*record, error) {
		r, role, err := t.visible(t.tx, who, id)
		if err != nil {
			return nil, err
		}
		if !inside.known && (r.State == Scheduled || r.State == Active) {
			return nil, silentScheduler()
		}
		i := slices.IndexFunc(inside.jobs, func(j scheduler.Job) bool { return j.ID == job })
		if i < 0 {
			return nil, refuse(NotFound, "not_found", "reservation %d has no unfinished job %.40q", id, job).suggest(nextstep.Step{Action: nextstep.ShowJobs, Reservation: id})
		}
		owner := inside.jobs[i].User
		if who.Name != owner && who.Name != r.Owner && role < lead {
			return nil, forbidden("job %s belongs to %s, and only they, the reservation's owner, a lead of %s or an admin can cancel it", job, owner, r.Project)
		}
		added := t.tx.Exec("INSERT INTO job_cancellations (reservation_id, job) VALUES (?, ?) ON CONFLICT DO NOTHING", id, job)
		if added.Error != nil || added.RowsAffected == 0 {
			return r, added.Error
		}
		return r, t.audit("job_cancelled", r.Project, id, "job "+job+" of "+storable(owner))
	})
}

// cancelJobs carries out what CancelJob stored.
func (b *Broker) cancelJobs(ctx context.Context, lease *database.Lease) error {
	var wanted []jobCancellation
	if err := b.db.Read(ctx).Find(&wanted).Error; err != nil || len(wanted) == 0 {
		return err
	}
	jobs, err := b.scheduler.Jobs(ctx)
	if err != nil {
		return err
	}
	var failures []error
	for _, c := range wanted {
		failures = append(failures, b.cancelJob(ctx, lease, c, jobs))
	}
	return errors.Join(failures...)
}

func (b *Broker) cancelJob(ctx context.Context, lease *database.Lease, c jobCancellation, jobs []scheduler.Job) error {
	var r record
	if err := errors.Join(b.db.Read(ctx).Take(&r, c.ReservationID).Error, lease.Check(ctx)); err != nil {
		return err
	}
	// By now the id could be that of a job elsewhere.
	handle := r.Book.Held.Handle
	if handle != "" && slices.ContainsFunc(jobs, func(j scheduler.Job) bool { return j.ID == c.Job && j.Reservation == handle }) {
		if err := b.scheduler.CancelJobs(ctx, []string{c.Job}); err != nil {
			return err
		}
	}
	_, err := b.change(ctx, perch, func(t *txn) (int64, error) {
		t.urgent = true // the reservation may be idle now
		return 0, t.tx.Delete(&c).Error
	})
	return err
}
