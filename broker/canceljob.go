package broker

import (
	"context"
	"slices"

	"perch/broker/access"
	"perch/broker/input"
	"perch/broker/nextstep"
	"perch/broker/refusal"
	"perch/broker/reservation"
	"perch/scheduler"
)

// CancelJob queues the cancellation of one job in a reservation. The job's
// owner may call it, as may anyone who could force a release.
func (b *Broker) CancelJob(ctx context.Context, who access.Actor, id int64, job string) (reservation.Reservation, error) {
	inside := b.Observer.JobsIn(ctx, who, id)
	return b.changeReservation(ctx, who, func(t *command) (*reservation.Record, error) {
		r, role, err := t.Access.LoadToView(t.DB, who, id)
		if err != nil {
			return nil, err
		}
		if !inside.Known && (r.State == reservation.Scheduled || r.State == reservation.Active) {
			return nil, refusal.SchedulerSilent()
		}
		i := slices.IndexFunc(inside.Jobs, func(j scheduler.Job) bool { return j.ID == job })
		if i < 0 {
			return nil, refusal.New(refusal.NotFound, "not_found", "reservation %d has no unfinished job %.40q", id, job).Suggest(nextstep.Step{Action: nextstep.ShowJobs, Reservation: id})
		}
		owner := inside.Jobs[i].User
		if who.Name != owner && who.Name != r.Owner && role < access.Lead {
			return nil, refusal.Forbiddenf("job %s belongs to %s, and only they, the reservation's owner, a lead of %s or an admin can cancel it", job, owner, r.Project)
		}
		added := t.DB.Exec("INSERT INTO job_cancellations (reservation_id, job) VALUES (?, ?) ON CONFLICT DO NOTHING", id, job)
		if added.Error != nil || added.RowsAffected == 0 {
			return r, added.Error
		}
		return r, t.Audit("job_cancelled", r.Project, id, "job "+job+" of "+input.Storable(owner))
	})
}
