package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"perch/scheduler"
)

// carryOut makes the first of a plan's writes that this tick has not tried, and
// undoes the change behind one that is refused or has no effect.
func (t *tick) carryOut(ctx context.Context, p *plan) (did bool, err error) {
	r := p.record
	for _, w := range p.writes {
		if _, tried := t.tried[w.key(r)]; !tried && w.aspect == setTime && w.want.End.After(w.have.End) {
			if t.moved {
				return true, nil // the next round sees where the bookings are now
			}
			if err := t.moveAside(ctx, p, w); err != nil {
				return false, err
			}
		}
		if _, tried := t.tried[w.key(r)]; !tried && w.aspect == create {
			t.trimLingering(ctx, p.look, w.want)
		}
		if w.aspect == unpin && t.moved {
			continue
		}
		outcome, fresh := t.try(ctx, r, w)
		refusal, refused := errors.AsType[*scheduler.Refusal](outcome)
		if !fresh && outcome == nil && w.aspect != remove {
			refusal, refused = &scheduler.Refusal{Reason: "the scheduler accepted the change, but does not show it"}, true
		}
		// A duplicate is our own earlier create, and what is missing is dealt with as vanished.
		final := refused && refusal.Cause != scheduler.Duplicate && refusal.Cause != scheduler.Missing
		if final && p.recovering() {
			// A scheduler that has just restarted denies whatever needs nodes, until they report back.
			final = w.aspect != create && refusal.Cause != scheduler.Busy
		}
		if w.aspect == unpin && (outcome == nil || final) {
			return true, t.amend(ctx, r.ID, setPinned(false))
		}
		if final {
			if news, undone := r.refused(w.aspect, refusal, t.now()); undone {
				_, err := t.savePlan(ctx, &plan{record: r, news: []happening{news}})
				return true, err
			}
		}
		if fresh {
			return true, nil
		}
	}
	return false, nil
}

func (w write) key(r *record) string {
	return fmt.Sprint(w.aspect, w.have.Handle, w.want, jobIDs(w.jobs), r.Book.JobEnds)
}

// try makes a write unless this tick has made the same one, and returns its outcome.
func (t *tick) try(ctx context.Context, r *record, w write) (outcome error, fresh bool) {
	if outcome, done := t.tried[w.key(r)]; done {
		return outcome, false
	}
	outcome = t.perform(ctx, r, w)
	t.tried[w.key(r)] = outcome
	if name := cmp.Or(w.have.Name, r.SchedulerName); outcome != nil {
		t.log.Warn("the scheduler did not "+string(w.aspect), "name", name, "error", outcome)
	} else {
		t.log.Info("asked the scheduler to "+string(w.aspect), "name", name)
	}
	return outcome, true
}

func (t *tick) perform(ctx context.Context, r *record, w write) error {
	expiring, err := t.whileLeading(ctx)
	if err != nil {
		return err
	}
	switch w.aspect {
	case create:
		return t.scheduler.Create(ctx, w.want)
	case setJobEnds:
		if err := t.recordJobs(ctx, r.ID, "extended_jobs", w.jobs, "with the reservation, which now ends at "+t.policy.Moment(r.Book.Held.End)); err != nil {
			return err
		}
		return t.setJobEnds(ctx, w.jobs, func(j scheduler.Job) time.Time { return r.Book.JobEnds[j.ID] })
	case cutJobs, uncutJobs:
		action := map[aspect]string{cutJobs: "cut_job_limits", uncutJobs: "restored_job_limits"}[w.aspect]
		if err := t.recordJobs(ctx, r.ID, action, w.jobs, w.why); err != nil {
			return err
		}
		return t.setJobEnds(ctx, w.jobs, func(scheduler.Job) time.Time { return w.have.End })
	case trimJobs:
		if err := t.recordJobs(ctx, r.ID, "cut_job_limits", w.jobs, w.why); err != nil {
			return err
		}
		return t.setJobEnds(ctx, w.jobs, func(j scheduler.Job) time.Time { return lastLimitBefore(j, w.want.Start) })
	case dropJobs:
		return t.cancelRecorded(ctx, r.ID, w)
	case remove:
		if len(w.jobs) > 0 {
			if err := t.cancelRecorded(ctx, r.ID, w); err != nil {
				return err
			}
		}
		return t.scheduler.Delete(ctx, w.have)
	case setTime:
		return t.scheduler.Update(expiring, w.have, w.want)
	case moveNodes, unpin:
		return t.scheduler.Move(expiring, w.have, w.want.Keep)
	case mend:
		return t.scheduler.Mend(ctx, w.have, w.want)
	}
	return t.scheduler.Update(ctx, w.have, w.want)
}

// whileLeading checks the lease, and returns a context for a write that would do
// harm if it arrived after another leader's.
func (t *tick) whileLeading(ctx context.Context) (context.Context, error) {
	expiring := scheduler.WithExpiry(ctx, time.Now().Add(writeLife))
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

func (t *tick) cancelRecorded(ctx context.Context, id int64, w write) error {
	if err := t.recordJobs(ctx, id, "cancelled_jobs", w.jobs, w.why); err != nil {
		return err
	}
	return t.scheduler.CancelJobs(ctx, jobIDs(w.jobs))
}

// recordJobs puts in a reservation's history what is about to be done to jobs,
// and only once if that has to be repeated.
func (t *tick) recordJobs(ctx context.Context, id int64, action string, jobs []scheduler.Job, why string) error {
	_, err := t.change(ctx, perch, func(t *txn) (int64, error) {
		var r record
		if err := t.tx.Select("id", "project").Take(&r, id).Error; err != nil {
			return 0, err
		}
		for some := range slices.Chunk(jobIDs(jobs), 100) {
			var said int64
			detail := storable(english.PluralWord(len(some), "job", "") + " " + strings.Join(some, ", ") + ", " + why)
			err := t.tx.Model(&Event{}).Where("reservation_id = ? AND action = ? AND detail = ?", id, action, detail).Count(&said).Error
			if err == nil && said == 0 {
				err = t.audit(action, r.Project, id, detail)
			}
			if err != nil {
				return 0, err
			}
		}
		return 0, nil
	})
	return err
}
