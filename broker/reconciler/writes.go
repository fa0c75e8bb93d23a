package reconciler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"perch/broker/access"
	"perch/broker/audit"
	"perch/broker/availability"
	"perch/broker/cluster"
	"perch/broker/input"
	"perch/broker/internal/times"
	"perch/broker/reservation"
	"perch/broker/reservation/plan"
	"perch/broker/store"
	"perch/scheduler"
)

// carryOut makes the first of a plan's writes that this tick has not tried, and
// undoes the change behind one that is refused or has no effect.
func (t *tick) carryOut(ctx context.Context, p *plan.Plan) (did bool, err error) {
	r := p.Record
	for _, w := range p.Writes {
		if _, tried := t.tried[key(w, r)]; !tried && w.Action == plan.SetTime && w.Want.End.After(w.Have.End) {
			if t.moved {
				return true, nil // the next round sees where the bookings are now
			}
			if err := t.moveAside(ctx, p, w); err != nil {
				return false, err
			}
		}
		if _, tried := t.tried[key(w, r)]; !tried && w.Action == plan.Create {
			t.trimLingering(ctx, p.Snapshot, w.Want)
		}
		if w.Action == plan.Unpin && t.moved {
			continue
		}
		outcome, fresh := t.try(ctx, r, w)
		refusal, refused := errors.AsType[*scheduler.Refusal](outcome)
		if !fresh && outcome == nil && w.Action != plan.Remove {
			refusal, refused = &scheduler.Refusal{Reason: "the scheduler accepted the change, but does not show it"}, true
		}
		// Duplicate means our earlier create succeeded. Missing is handled as a vanished
		// reservation.
		final := refused && refusal.Cause != scheduler.Duplicate && refusal.Cause != scheduler.Missing
		if final && p.Recovering() {
			// A scheduler that has just restarted denies whatever needs nodes, until they report back.
			final = w.Action != plan.Create && refusal.Cause != scheduler.Busy
		}
		if w.Action == plan.Unpin && (outcome == nil || final) {
			return true, t.amend(ctx, r.ID, setPinned(false))
		}
		if final {
			if event, undone := plan.Undo(r, w.Action, refusal, t.store.Now()); undone {
				_, err := t.savePlan(ctx, &plan.Plan{Record: r, Events: []reservation.Event{event}})
				return true, err
			}
		}
		if fresh {
			return true, nil
		}
	}
	return false, nil
}

func key(w plan.Write, r *reservation.Record) string {
	return fmt.Sprint(w.Action, w.Have.Handle, w.Want, cluster.JobIDs(w.Jobs), r.Tracking.JobEnds)
}

// try makes a write unless this tick has made the same one, and returns its outcome.
func (t *tick) try(ctx context.Context, r *reservation.Record, w plan.Write) (outcome error, fresh bool) {
	if outcome, done := t.tried[key(w, r)]; done {
		return outcome, false
	}
	outcome = t.perform(ctx, r, w)
	t.tried[key(w, r)] = outcome
	if name := cmp.Or(w.Have.Name, r.SchedulerName); outcome != nil {
		t.store.Log.Warn("the scheduler did not "+string(w.Action), "name", name, "error", outcome)
	} else {
		t.store.Log.Info("asked the scheduler to "+string(w.Action), "name", name)
	}
	return outcome, true
}

func (t *tick) perform(ctx context.Context, r *reservation.Record, w plan.Write) error {
	expiring, err := t.whileLeading(ctx)
	if err != nil {
		return err
	}
	switch w.Action {
	case plan.Create:
		return t.scheduler.Create(ctx, w.Want)
	case plan.SetJobEnds:
		if err := t.recordJobs(ctx, r.ID, "extended_jobs", w.Jobs, "with the reservation, which now ends at "+t.store.Policy.Moment(r.Tracking.Confirmed.End)); err != nil {
			return err
		}
		return t.setJobEnds(ctx, w.Jobs, func(j scheduler.Job) time.Time { return r.Tracking.JobEnds[j.ID] })
	case plan.CutJobs, plan.UncutJobs:
		action := map[plan.Action]string{plan.CutJobs: "cut_job_limits", plan.UncutJobs: "restored_job_limits"}[w.Action]
		if err := t.recordJobs(ctx, r.ID, action, w.Jobs, w.Why); err != nil {
			return err
		}
		return t.setJobEnds(ctx, w.Jobs, func(scheduler.Job) time.Time { return w.Have.End })
	case plan.TrimJobs:
		if err := t.recordJobs(ctx, r.ID, "cut_job_limits", w.Jobs, w.Why); err != nil {
			return err
		}
		return t.setJobEnds(ctx, w.Jobs, func(j scheduler.Job) time.Time { return availability.LastLimitBefore(j, w.Want.Start) })
	case plan.DropJobs:
		return t.cancelRecorded(ctx, r.ID, w)
	case plan.Remove:
		if len(w.Jobs) > 0 {
			if err := t.cancelRecorded(ctx, r.ID, w); err != nil {
				return err
			}
		}
		return t.scheduler.Delete(ctx, w.Have)
	case plan.SetTime:
		return t.scheduler.Update(expiring, w.Have, w.Want)
	case plan.MoveNodes, plan.Unpin:
		return t.scheduler.Move(expiring, w.Have, w.Want.Keep)
	case plan.Mend:
		return t.scheduler.Mend(ctx, w.Have, w.Want)
	}
	return t.scheduler.Update(ctx, w.Have, w.Want)
}

// whileLeading checks the lease, and returns a context for a write that would do
// harm if it arrived after another leader's.
func (t *tick) whileLeading(ctx context.Context) (context.Context, error) {
	expiring := scheduler.WithExpiry(ctx, time.Now().Add(plan.WriteLife))
	return expiring, t.lease.Check(ctx)
}

func (t *tick) setJobEnds(ctx context.Context, jobs []scheduler.Job, endOf func(scheduler.Job) time.Time) error {
	var failures []error
	for _, j := range jobs {
		expiring, err := t.whileLeading(ctx)
		if err != nil {
			return err
		}
		failures = append(failures, t.scheduler.SetJobEnd(expiring, j, endOf(j)))
	}
	return errors.Join(failures...)
}

func (t *tick) cancelRecorded(ctx context.Context, id int64, w plan.Write) error {
	if err := t.recordJobs(ctx, id, "cancelled_jobs", w.Jobs, w.Why); err != nil {
		return err
	}
	return t.scheduler.CancelJobs(ctx, cluster.JobIDs(w.Jobs))
}

// recordJobs adds a coming action on jobs to a reservation's history, only once
// even if it is retried.
func (t *tick) recordJobs(ctx context.Context, id int64, action string, jobs []scheduler.Job, why string) error {
	_, err := t.store.Change(ctx, access.Perch, func(t *store.Tx) (int64, error) {
		var r reservation.Record
		if err := t.DB.Select("id", "project").Take(&r, id).Error; err != nil {
			return 0, err
		}
		for some := range slices.Chunk(cluster.JobIDs(jobs), 100) {
			var said int64
			detail := input.Storable(english.PluralWord(len(some), "job", "") + " " + strings.Join(some, ", ") + ", " + why)
			err := t.DB.Model(&audit.Event{}).Where("reservation_id = ? AND action = ? AND detail = ?", id, action, detail).Count(&said).Error
			if err == nil && said == 0 {
				err = t.Audit(action, r.Project, id, detail)
			}
			if err != nil {
				return 0, err
			}
		}
		return 0, nil
	})
	return err
}

// moveAside makes room for an extension. If a move is refused, the scheduler
// refuses the extension too, and says why.
func (t *tick) moveAside(ctx context.Context, p *plan.Plan, w plan.Write) error {
	moves, _ := availability.MakeRoom(p.Snapshot, t.records, p.Record, w.Have, w.Want.End, p.Now)
	for _, m := range moves {
		t.moved = true
		if err := t.amend(ctx, m.Booking.ID, setPinned(true)); err != nil {
			return err
		}
		if outcome, _ := t.try(ctx, m.Booking, plan.Write{Action: plan.MoveNodes, Have: m.Have, Want: scheduler.Spec{Keep: m.To}}); outcome == nil {
			moved := reservation.NewEvent("moved", "", "to other nodes, so that reservation %d could be extended", p.Record.ID)
			if err := t.amend(ctx, m.Booking.ID, func(*reservation.Record) reservation.Event { return moved }); err != nil {
				return err
			}
		}
	}
	return nil
}

func setPinned(pinned bool) func(*reservation.Record) reservation.Event {
	return func(r *reservation.Record) reservation.Event {
		r.Tracking.Pinned = pinned
		return reservation.Event{}
	}
}

// trimLingering lowers the time limits of jobs that would block a new booking, although their
// own reservation ends before it. If that fails, the scheduler refuses the booking and says
// why.
func (t *tick) trimLingering(ctx context.Context, snap *cluster.Snapshot, want scheduler.Spec) {
	// With no records, the pool counts every job up to its limit.
	if availability.NewPool(snap, want.Partition, nil).Free(want.Start, want.End) >= want.Nodes {
		return
	}
	wanted := map[string]bool{}
	for _, n := range snap.Nodes {
		wanted[n.Name] = snap.InService(n, want.Partition)
	}
	why := "to before " + t.store.Policy.Moment(want.Start) + ", when the nodes are booked again and this reservation is over"
	for _, r := range t.records {
		jobs := slices.DeleteFunc(slices.Clone(snap.Inside[r.Tracking.Confirmed.Handle]), func(j scheduler.Job) bool {
			free := availability.FirstFreeLimit(j, times.Later(r.End, r.Tracking.Confirmed.End)).Before(want.Start)
			return !free || !availability.Outlasts(j, want.Start) || !slices.ContainsFunc(j.Nodes, func(node string) bool { return wanted[node] })
		})
		if r.State == reservation.Active && len(jobs) > 0 {
			_, _ = t.try(ctx, r, plan.Write{Action: plan.TrimJobs, Want: want, Jobs: jobs, Why: why}) // try logs a failure
		}
	}
}
